import { isFields } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { abridge } from "../codec/json/abridge.ts";
import type { Call, Stop } from "../transport/request-scope.ts";
import { unreadable } from "../errors/errors.ts";
import type { Exchange } from "../transport/attempt.ts";
import { tryParse } from "../codec/json/encode.ts";
import { LineSplitter, longestLine, type Line } from "../codec/json/events.ts";
import { asObject } from "./objects.ts";
import { withQuery } from "./paths.ts";
import type { Link } from "../transport/pool.ts";
import { errorOfStatus } from "../errors/status.ts";
import type { Message, Stream, Transport } from "../transport/transport.ts";
import type { ApiRequest, WatchEvent } from "../types.ts";

/** With this much text waiting for the consumer, the server is held back. */
const highWaterMark = 2 ** 19;
/** Above this an event is worth abridging. */
const largeEvent = 2 ** 16;

type Result = IteratorResult<WatchEvent<KubeObject>, undefined>;

/** The events of one watch request. Each is parsed when it is asked for. */
export class Watch implements Stream, AsyncIterableIterator<WatchEvent<KubeObject>, undefined> {
  readonly #transport: Transport;
  readonly #request: ApiRequest;
  readonly #metadataOnly: boolean;
  readonly #splitter: LineSplitter;
  readonly #waiters: { resolve(result: Result): void; reject(error: unknown): void }[] = [];
  #lines: Line[] = [];
  #next = 0;
  #backlog = 0;
  #call!: Call;
  #exchange!: Exchange;
  #lifetime = 0;
  #retiring = false;
  #ended = false;
  /** Thrown once the lines before it have been taken. */
  #failure: { readonly error: unknown } | undefined;

  constructor(transport: Transport, request: ApiRequest, metadataOnly: boolean, abridged = false) {
    this.#splitter = new LineSplitter(longestLine, abridged ? largeEvent : Infinity);
    this.#transport = transport;
    this.#request = request;
    this.#metadataOnly = metadataOnly;
  }

  prepare(call: Call, link: Link, path: string): string {
    const { silence, direct } = this.#transport.settings;
    // Without pings, or where a proxy may answer them, the only sign of life that a quiet watch can give is its end.
    const seconds = link.multiplexed && direct ? 300 + Math.random() * 300 : (silence * 0.7) / 1000;
    const timeoutSeconds = Math.max(1, Math.floor(seconds));
    this.#call = call;
    this.#lifetime = timeoutSeconds * 1000 + silence / 2;
    return withQuery(path, { timeoutSeconds });
  }

  open(exchange: Exchange): void {
    this.#exchange = exchange;
    this.#call.onStop = (stop) => this.#stopped(stop);
    this.#call.limit(this.#lifetime);
  }

  data(chunk: Buffer): void {
    const fits = this.#splitter.push(chunk, this.#lines);
    if (!fits) return this.#end({ error: unreadable(this.#request, `an event is over ${longestLine / 2 ** 20} MiB`) });
    this.#serve();
    if (this.#next < this.#lines.length && (this.#backlog += chunk.length) > highWaterMark) this.#exchange.pause();
  }

  close(error: Error | undefined): void {
    if (error) return this.#end({ error: this.#transport.connectionError(this.#message(), error) });
    this.#lines.push(this.#splitter.rest());
    this.#end(undefined);
  }

  /** A retired connection is not pinged, so the watch ends soon, as if the server had ended it. */
  retire(): void {
    if (this.#ended || this.#retiring) return;
    this.#retiring = true;
    this.#call.limit(this.#transport.settings.silence / 10);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
      this.#serve();
    });
  }

  return(): Promise<Result> {
    this.#abandon(undefined);
    return Promise.resolve({ done: true, value: undefined });
  }

  #message(): Message {
    return { request: this.#request, method: "GET", path: "", inDoubt: true };
  }

  #stopped(stop: Stop): void {
    const error = this.#transport.errorOfStop(stop, this.#message(), this.#lifetime);
    if (stop.why !== "deadline") this.#abandon({ error });
    else this.#end(this.#retiring ? undefined : { error });
  }

  /** Ends without giving the lines that wait. */
  #abandon(failure: { error: unknown } | undefined): void {
    this.#lines = [];
    this.#next = 0;
    this.#failure = failure;
    this.#end(failure);
  }

  #end(failure: { error: unknown } | undefined): void {
    if (!this.#ended) {
      this.#ended = true;
      this.#failure = failure;
      this.#call.end();
      this.#exchange.cancel();
    }
    this.#serve();
  }

  #serve(): void {
    while (this.#waiters.length > 0) {
      if (this.#next < this.#lines.length) {
        const line = this.#take();
        if (typeof line === "string" && line.length < 3 && line.trim() === "") continue;
        const value = typeof line === "string" ? this.#decode(line) : this.#skim(line);
        if (value instanceof Error) return this.#abandon({ error: value });
        this.#waiters.shift()!.resolve({ done: false, value });
      } else if (this.#failure) {
        this.#waiters.shift()!.reject(this.#failure.error);
        this.#failure = undefined;
      } else if (this.#ended) {
        this.#waiters.shift()!.resolve({ done: true, value: undefined });
      } else {
        this.#backlog = 0;
        return this.#exchange.resume();
      }
    }
  }

  #take(): Line {
    const line = this.#lines[this.#next++]!;
    if (this.#next === this.#lines.length) this.#next = this.#lines.length = 0;
    return line;
  }

  #skim(parts: Buffer[]): WatchEvent<KubeObject> | Error {
    const event = this.#decode(Buffer.concat(parts.map(abridge)).toString());
    if (event instanceof Error || event.type === "BOOKMARK") return event;
    const whole = (): KubeObject => {
      const full = this.#decode(Buffer.concat(parts).toString());
      if (full instanceof Error) throw full;
      return (full as typeof event).object;
    };
    return { ...event, whole };
  }

  #decode(line: string): WatchEvent<KubeObject> | Error {
    const event = tryParse(line);
    if (isFields(event) && isFields(event.object)) {
      const { type } = event;
      if (type === "ERROR") return errorOfStatus(event.object, this.#request);
      const object = asObject(event.object, this.#request.kind, this.#metadataOnly);
      if (object && (type === "ADDED" || type === "MODIFIED" || type === "DELETED")) return { type, object };
      const resourceVersion = object?.metadata.resourceVersion;
      if (resourceVersion && type === "BOOKMARK") return { type, resourceVersion };
    }
    return unreadable(this.#request, "an event is torn or malformed");
  }
}
