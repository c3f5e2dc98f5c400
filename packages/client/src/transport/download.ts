import { pipeline, Readable } from "node:stream";
import type { Call } from "./request-scope.ts";
import { unreadable } from "../errors/errors.ts";
import type { Exchange } from "./attempt.ts";
import type { Link } from "./pool.ts";
import type { Message, Stream, Transport } from "./transport.ts";
import type { ApiRequest } from "../types.ts";

/** The body of one reply, which the server sends only as fast as it is read. */
export class Download implements Stream {
  readonly #transport: Transport;
  readonly #message: Message & { readonly request: ApiRequest };
  readonly #body = new Readable({ objectMode: true, highWaterMark: 8, read: () => this.#exchange.resume() });
  #call!: Call;
  #exchange!: Exchange;
  #timeout = 0;
  #failure: { readonly error: unknown } | undefined;

  constructor(transport: Transport, request: ApiRequest) {
    this.#transport = transport;
    this.#message = { request, method: "GET", path: "", inDoubt: true };
  }

  prepare(call: Call, _link: Link, path: string): string {
    this.#call = call;
    this.#timeout = call.remaining;
    return path;
  }

  open(exchange: Exchange): void {
    this.#exchange = exchange;
    this.#call.onStop = (stop) => this.#fail(this.#transport.errorOfStop(stop, this.#message, this.#timeout));
  }

  data(chunk: Buffer): void {
    if (!this.#body.push(chunk)) this.#exchange.pause();
  }

  close(error: Error | undefined): void {
    if (error) return this.#fail(this.#transport.connectionError(this.#message, error));
    this.#call.end();
    this.#body.push(null);
  }

  /** The call's deadline still holds. */
  retire(): void {}

  /** The body, without its gzip encoding. */
  async *chunks(): AsyncGenerator<Buffer, void> {
    try {
      if (this.#exchange.headers["content-encoding"] !== "gzip") yield* this.#body;
      else yield* pipeline(this.#body, (await import("node:zlib")).createGunzip(), () => {});
    } catch {
      throw this.#failure ? this.#failure.error : unreadable(this.#message.request, "the reply is not a list in JSON");
    } finally {
      this.#fail(undefined);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#call.end();
    this.#exchange.cancel();
    this.#body.destroy();
  }
}
