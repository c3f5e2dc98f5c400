import { pipeline, Readable } from "node:stream";
import { unreadable } from "../errors/errors.ts";
import type { ApiRequest } from "../types.ts";
import type { Attempt, ResponseStream } from "./attempt.ts";
import type { RequestLifetime } from "./request-lifetime.ts";
import type { Transport } from "./transport.ts";
import type { HttpConnection } from "./undici.ts";

/** The body of one reply, which the server sends only as fast as it is read. */
export class StreamedBody implements ResponseStream {
  readonly #transport: Transport;
  readonly #sent: { readonly request: ApiRequest; readonly inDoubt: true };
  readonly #body = new Readable({ objectMode: true, highWaterMark: 8, read: () => this.#attempt.resume() });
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
    if (chunk.length > 0 && !this.#body.push(chunk)) this.#attempt.pause();
  }

  close(error: Error | undefined): void {
    if (error) return this.#fail(this.#transport.connectionError(this.#sent, error));
    this.#scope.end();
    this.#body.push(null);
  }

  /** The call's deadline still holds. */
  onRetired(): void {}

  /** The body, without its gzip encoding. */
  async *chunks(): AsyncGenerator<Buffer, void> {
    try {
      if (this.#attempt.headers["content-encoding"] !== "gzip") yield* this.#body;
      else yield* pipeline(this.#body, (await import("node:zlib")).createGunzip(), () => {});
    } catch {
      throw this.#failure
        ? this.#failure.error
        : unreadable(this.#sent.request, `the reply is not a list in ${this.#attempt.codec.name}`);
    } finally {
      this.#fail(undefined);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#scope.end();
    this.#attempt.cancel();
    this.#body.destroy();
  }
}
