import { pipeline } from "node:stream";
import { unreadable } from "../errors/errors.ts";
import type { ApiRequest } from "../types.ts";
import type { Attempt, ResponseStream } from "./attempt.ts";
import type { RequestLifetime } from "./request-lifetime.ts";
import type { Transport } from "./transport.ts";
import type { HttpConnection } from "./undici.ts";

/** With this many bytes waiting for the reader, the server is held back. */
const highWaterMark = 2 ** 17;

/**
 * The body of one reply, which the server sends only as fast as it is read. The server writes a list item by item, so
 * the reader gets all that a turn of the event loop has brought as one chunk.
 */
export class StreamedBody implements ResponseStream {
  readonly #transport: Transport;
  readonly #sent: { readonly request: ApiRequest; readonly inDoubt: true };
  readonly #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #ended = false;
  #wake: (() => void) | undefined;
  #scope!: RequestLifetime;
  #attempt!: Attempt;
  #timeout = 0;
  #failure: { readonly error: unknown } | undefined;

  constructor(transport: Transport, request: ApiRequest) {
    this.#transport = transport;
    this.#sent = { request, inDoubt: true };
  }

  prepare(scope: RequestLifetime, _connection: HttpConnection, path: string): string {
    this.#scope = scope;
    this.#timeout = scope.remaining;
    return path;
  }

  open(attempt: Attempt): void {
    this.#attempt = attempt;
    this.#scope.onCancel = (cancellation) =>
      this.#fail(this.#transport.errorOfCancellation(cancellation, this.#sent, this.#timeout));
  }

  data(chunk: Buffer): void {
    // On HTTP/1.1 each resume brings an empty chunk. Pausing for those would keep the thread from ever reading again.
    if (chunk.length === 0) return;
    this.#waiting.push(chunk);
    if ((this.#waitingBytes += chunk.length) >= highWaterMark) this.#attempt.pause();
    this.#wakeReader();
  }

  close(error: Error | undefined): void {
    if (error) return this.#fail(this.#transport.connectionError(this.#sent, error));
    this.#scope.end();
    this.#ended = true;
    this.#wakeReader();
  }

  /** The call's deadline still holds. */
  onRetired(): void {}

  /** The body, without its gzip encoding. A chunk is valid until the next is asked for. */
  async *chunks(): AsyncGenerator<Buffer, void> {
    try {
      if (this.#attempt.headers["content-encoding"] === "gzip") {
        return yield* pipeline(this.#arrivals(), (await import("node:zlib")).createGunzip(), () => {});
      }
      for await (const chunk of this.#arrivals()) {
        yield chunk;
        // Frees it now, rather than at the next collection. A smaller one is part of Node's pool.
        if (chunk.length > Buffer.poolSize) (chunk.buffer as ArrayBuffer).transfer(0);
      }
    } catch {
      throw this.#failure
        ? this.#failure.error
        : unreadable(this.#sent.request, `the reply is not a list in ${this.#attempt.codec.name}`);
    } finally {
      this.#fail(undefined);
    }
  }

  async *#arrivals(): AsyncGenerator<Buffer, void> {
    for (;;) {
      if (this.#failure) throw new Error("the reply was cut short");
      if (this.#waitingBytes > 0) {
        const chunk = Buffer.concat(this.#waiting.splice(0), this.#waitingBytes);
        this.#waitingBytes = 0;
        this.#attempt.resume();
        yield chunk;
      } else if (this.#ended) return;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  #wakeReader(): void {
    if (this.#wake) setImmediate(this.#wake);
    this.#wake = undefined;
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#scope.end();
    this.#attempt.cancel();
    this.#waiting.length = 0;
    this.#wakeReader();
  }
}
