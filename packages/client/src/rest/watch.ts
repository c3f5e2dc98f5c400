import { isFields, jittered, type KubeObject } from "@keelson/api";
import { maxEventSize, type DecodedEvent, type EventDecoder } from "../codec/codec.ts";
import { unreadable } from "../errors/errors.ts";
import { errorOfStatus } from "../errors/status.ts";
import type { Attempt, ResponseStream } from "../transport/attempt.ts";
import type { RequestLifetime, Cancellation } from "../transport/request-lifetime.ts";
import type { Transport } from "../transport/transport.ts";
import type { HttpConnection } from "../transport/undici.ts";
import type { ApiRequest, WatchEvent, WatchOptions } from "../types.ts";
import { codecFor, type Offer } from "./encodings.ts";
import { asObject } from "./objects.ts";
import { withQuery } from "./paths.ts";

/** With this many bytes waiting for the consumer, the server is held back. */
const highWaterMark = 2 ** 19;

type Result = IteratorResult<WatchEvent<KubeObject>, undefined>;

/** How a watch is encoded, and what it does about that. */
export interface WatchEncoding {
  readonly offer: Offer | undefined;
  /** Opens the same watch in JSON, from this version. */
  reopen(resourceVersion: string): Promise<Watch>;
  /** The watch has ended before its time, as it does when the server restarts. */
  onBroken(): void;
}

/** The events of one watch request. Each is parsed when it is asked for. */
export class Watch implements ResponseStream, AsyncIterableIterator<WatchEvent<KubeObject>, undefined> {
  readonly #transport: Transport;
  readonly #request: ApiRequest;
  readonly #options: Pick<WatchOptions, "metadataOnly" | "lean" | "abridged">;
  readonly #encoding: WatchEncoding;
  /** The version of the last event that was given. */
  #resourceVersion: string;
  /** Gives the events from the first that could not be read in the offered encoding. */
  #successor: Promise<Watch | undefined> | undefined;
  readonly #waiters: { resolve: (result: Result) => void; reject: (error: unknown) => void }[] = [];
  #decoder!: EventDecoder;
  #backlog = 0;
  #scope!: RequestLifetime;
  #attempt!: Attempt;
  #lifetime = 0;
  #retiring = false;
  #ended = false;
  /** Thrown once the events before it have been taken. */
  #failure: { readonly error: unknown } | undefined;

  constructor(transport: Transport, request: ApiRequest, options: WatchOptions, encoding: WatchEncoding) {
    const { metadataOnly, lean, abridged, resourceVersion } = options;
    this.#transport = transport;
    this.#request = request;
    this.#options = { metadataOnly, lean, abridged };
    this.#resourceVersion = resourceVersion;
    this.#encoding = encoding;
  }

  prepare(scope: RequestLifetime, connection: HttpConnection, path: string): string {
    const { silence, direct } = this.#transport.settings;
    // Without pings, or where a proxy may answer them, the only sign of life that a quiet watch can give is its end.
    const seconds = connection.multiplexed && direct ? jittered(300, [1, 2]) : (silence * 0.7) / 1000;
    const timeoutSeconds = Math.max(1, Math.floor(seconds));
    this.#scope = scope;
    this.#lifetime = timeoutSeconds * 1000 + silence / 2;
    return withQuery(path, { timeoutSeconds });
  }

  open(attempt: Attempt): void {
    this.#attempt = attempt;
    this.#decoder = codecFor(attempt.codec, this.#encoding.offer).decodeEvents(this.#options);
    this.#scope.onCancel = (cancellation) => this.#onCancelled(cancellation);
    this.#scope.setDeadline(this.#lifetime);
  }

  data(chunk: Buffer): void {
    const fits = this.#decoder.push(chunk);
    if (!fits && this.#encoding.offer) return this.#goOnInJson();
    if (!fits) return this.#end({ error: unreadable(this.#request, `an event is over ${maxEventSize / 2 ** 20} MiB`) });
    this.#deliver();
    if (this.#decoder.pending && (this.#backlog += chunk.length) > highWaterMark) this.#attempt.pause();
  }

  close(error: Error | undefined): void {
    if (error || this.#scope.remaining > this.#transport.settings.silence / 2 + 1000) this.#encoding.onBroken();
    if (error)
      return this.#end({ error: this.#transport.connectionError({ request: this.#request, inDoubt: true }, error) });
    this.#decoder.end();
    this.#end(undefined);
  }

  /** A retired connection is not pinged, so the watch ends soon, as if the server had ended it. */
  onRetired(): void {
    if (this.#ended || this.#retiring) return;
    this.#retiring = true;
    this.#scope.setDeadline(this.#transport.settings.silence / 10);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
      this.#deliver();
    });
  }

  return(): Promise<Result> {
    this.#abandon(undefined);
    void this.#successor?.then((watch) => watch?.return());
    return Promise.resolve({ done: true, value: undefined });
  }

  #onCancelled(cancellation: Cancellation): void {
    const error = this.#transport.errorOfCancellation(
      cancellation,
      { request: this.#request, inDoubt: true },
      this.#lifetime,
    );
    if (cancellation.why !== "deadline") return this.#abandon({ error });
    this.#encoding.onBroken();
    this.#end(this.#retiring ? undefined : { error });
  }

  #goOnInJson(): void {
    this.#encoding.offer!.withdraw();
    this.#successor = this.#encoding.reopen(this.#resourceVersion).catch((error: unknown) => {
      this.#failure = { error };
      return undefined;
    });
    this.#abandon(undefined);
  }

  async #nextOfSuccessor(): Promise<Result> {
    const watch = await this.#successor;
    if (watch) return watch.next();
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
    return { done: true, value: undefined };
  }

  /** Ends without giving the events that wait. */
  #abandon(failure: { error: unknown } | undefined): void {
    this.#decoder.clear();
    this.#failure = failure;
    this.#end(failure);
  }

  #end(failure: { error: unknown } | undefined): void {
    if (!this.#ended) {
      this.#ended = true;
      this.#failure = failure;
      this.#scope.end();
      this.#attempt.cancel();
    }
    this.#deliver();
  }

  #deliver(): void {
    while (this.#waiters.length > 0) {
      if (this.#successor) {
        const { resolve, reject } = this.#waiters.shift()!;
        this.#nextOfSuccessor().then(resolve, reject);
      } else if (this.#decoder.pending) {
        const decoded = this.#decoder.shift();
        if (decoded.value === undefined && !decoded.torn && this.#encoding.offer) return this.#goOnInJson();
        const value = this.#eventOf(decoded);
        if (value instanceof Error) return this.#abandon({ error: value });
        this.#resourceVersion =
          value.type === "BOOKMARK" ? value.resourceVersion : value.object.metadata.resourceVersion;
        this.#waiters.shift()!.resolve({ done: false, value });
      } else if (this.#failure) {
        this.#waiters.shift()!.reject(this.#failure.error);
        this.#failure = undefined;
      } else if (this.#ended) {
        this.#waiters.shift()!.resolve({ done: true, value: undefined });
      } else {
        this.#backlog = 0;
        return this.#attempt.resume();
      }
    }
  }

  #eventOf({ value, whole: decodeWhole }: DecodedEvent): WatchEvent<KubeObject> | Error {
    const event = this.#validated(value);
    if (!decodeWhole || event instanceof Error || event.type === "BOOKMARK") return event;
    const whole = (): KubeObject => {
      const full = this.#validated(decodeWhole());
      if (full instanceof Error) throw full;
      return (full as typeof event).object;
    };
    return { ...event, whole };
  }

  #validated(event: unknown): WatchEvent<KubeObject> | Error {
    if (isFields(event) && isFields(event.object)) {
      const { type } = event;
      if (type === "ERROR") return errorOfStatus(event.object, this.#request);
      const object = asObject(event.object, this.#request.kind, this.#options.metadataOnly);
      if (object && (type === "ADDED" || type === "MODIFIED" || type === "DELETED")) return { type, object };
      const resourceVersion = object?.metadata.resourceVersion;
      if (resourceVersion && type === "BOOKMARK") return { type, resourceVersion };
    }
    return unreadable(this.#request, "an event is torn or malformed");
  }
}
