import { isFields, jittered, type KubeObject } from "@keelson/api";
import { maxEventSize, type DecodedEvent, type EventDecoder } from "../codec/codec.ts";
import { unreadable } from "../errors/errors.ts";
import { errorOfStatus } from "../errors/status.ts";
import type { Attempt, ResponseStream } from "../transport/attempt.ts";
import type { RequestLifetime, Cancellation } from "../transport/request-lifetime.ts";
import type { Transport } from "../transport/transport.ts";
import type { HttpConnection } from "../transport/undici.ts";
import type { ApiRequest, WatchEvent, WatchOptions } from "../types.ts";
import { asObject } from "./objects.ts";
import { withQuery } from "./paths.ts";

/** With this many bytes waiting for the consumer, the server is held back. */
const highWaterMark = 2 ** 19;

type Result = IteratorResult<WatchEvent<KubeObject>, undefined>;

/** The events of one watch request. Each is parsed when it is asked for. */
export class Watch implements ResponseStream, AsyncIterableIterator<WatchEvent<KubeObject>, undefined> {
  readonly #transport: Transport;
  readonly #request: ApiRequest;
  readonly #options: Pick<WatchOptions, "metadataOnly" | "abridged">;
  readonly #waiters: { resolve(result: Result): void; reject(error: unknown): void }[] = [];
  #decoder!: EventDecoder;
  #backlog = 0;
  #scope!: RequestLifetime;
  #attempt!: Attempt;
  #lifetime = 0;
  #retiring = false;
  #ended = false;
  /** Thrown once the events before it have been taken. */
  #failure: { readonly error: unknown } | undefined;

  constructor(transport: Transport, request: ApiRequest, { metadataOnly, abridged }: WatchOptions) {
    this.#transport = transport;
    this.#request = request;
    this.#options = { metadataOnly, abridged };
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
    this.#decoder = attempt.codec.decodeEvents(this.#options);
    this.#scope.onCancel = (cancellation) => this.#onCancelled(cancellation);
    this.#scope.setDeadline(this.#lifetime);
  }

  data(chunk: Buffer): void {
    const fits = this.#decoder.push(chunk);
    if (!fits) return this.#end({ error: unreadable(this.#request, `an event is over ${maxEventSize / 2 ** 20} MiB`) });
    this.#deliver();
    if (this.#decoder.pending && (this.#backlog += chunk.length) > highWaterMark) this.#attempt.pause();
  }

  close(error: Error | undefined): void {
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
    return Promise.resolve({ done: true, value: undefined });
  }

  #onCancelled(cancellation: Cancellation): void {
    const error = this.#transport.errorOfCancellation(
      cancellation,
      { request: this.#request, inDoubt: true },
      this.#lifetime,
    );
    if (cancellation.why !== "deadline") this.#abandon({ error });
    else this.#end(this.#retiring ? undefined : { error });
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
      if (this.#decoder.pending) {
        const value = this.#eventOf(this.#decoder.shift());
        if (value instanceof Error) return this.#abandon({ error: value });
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
