import type { Dispatcher } from "undici";
import type { Codec } from "../codec/codec.ts";
import { codecOfReply } from "../codec/negotiate.ts";
import { BufferedBody } from "./body.ts";
import type { RequestLifetime } from "./request-lifetime.ts";
import { wasUnprocessed, type HttpConnection, type InFlightRequest } from "./undici.ts";

const maxErrorBodySize = 2 ** 23;

/** Reply headers, by lower-case name. */
export type ReplyHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** Takes the body of a successful reply as it arrives, as a watch does. Once open it owns the scope, and ends it. */
export interface ResponseStream {
  /** Prepares for an attempt on this connection, and gives the path for it. */
  prepare(scope: RequestLifetime, connection: HttpConnection, path: string): string;
  /** The server has accepted the request. */
  open(attempt: Attempt): void;
  data(chunk: Buffer): void;
  /** The body has ended, cleanly unless there is an error. */
  close(error: Error | undefined): void;
  /** The connection is being given up. */
  onRetired(): void;
}

/** What an attempt needs from the transport. */
export interface AttemptHooks {
  /** Runs as the request is about to be written, and refuses it by throwing. */
  readonly beforeSend: () => void;
  readonly onAlive: () => void;
  readonly stream: ResponseStream | undefined;
}

/** One attempt: a request on one connection, and its reply. */
export class Attempt implements InFlightRequest {
  readonly connection: HttpConnection;
  readonly bodyBytes: number;
  /** Resolves when the reply is whole, is flowing into the stream, or has failed. Never rejects. */
  readonly settled: Promise<void>;
  /** Whether the server may have acted on the request. */
  sent = false;
  /** 0 until the reply begins. */
  code = 0;
  headers: ReplyHeaders = {};
  readonly body: BufferedBody = new BufferedBody();
  /** Why the reply is missing or cut short. */
  error: Error | undefined;
  /** What `beforeSend` threw. */
  refusal: { readonly thrown: unknown } | undefined;
  readonly #hooks: AttemptHooks;
  readonly #signsOfLifeBefore: number;
  #settle!: () => void;
  #controller: Dispatcher.DispatchController | undefined;
  #stream: ResponseStream | undefined;
  #finished = false;

  constructor(
    connection: HttpConnection,
    options: Dispatcher.DispatchOptions & { body: Buffer | undefined },
    hooks: AttemptHooks,
  ) {
    this.connection = connection;
    this.bodyBytes = options.body?.length ?? 0;
    this.#hooks = hooks;
    this.#signsOfLifeBefore = connection.signsOfLife;
    this.settled = new Promise((resolve) => (this.#settle = resolve));
    connection.send(options, this);
  }

  /** Whether nothing at all has come over the connection since this began. */
  get unanswered(): boolean {
    return this.connection.signsOfLife === this.#signsOfLifeBefore;
  }

  /** The codec that the reply's `Content-Type` names. */
  get codec(): Codec {
    return codecOfReply(this.headers["content-type"]);
  }

  /** The value in the reply's body, or `undefined` if that is malformed. */
  decode(): unknown {
    return this.codec.decode(this.body.bytes());
  }

  pause(): void {
    this.#controller?.pause();
  }

  resume(): void {
    if (!this.#finished) this.#controller?.resume();
  }

  /** Gives up. The stream is not told. */
  cancel(): void {
    if (this.#finished) return;
    this.#stream = undefined;
    const error = new Error("the request was cancelled");
    // The connection may never tell what it has room for.
    if (this.connection.probing) this.connection.retire();
    this.#finish(error);
    this.#controller?.abort(error);
  }

  /** undici calls this again when it resends a request that the server refused unread. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#finished) return controller.abort(this.error!);
    try {
      this.#hooks.beforeSend();
      this.sent = true;
    } catch (thrown) {
      this.refusal = { thrown };
      this.cancel();
    }
  }

  onResponseStart(_controller: unknown, code: number, headers: ReplyHeaders): void {
    if (code < 200 || this.#finished) return;
    this.#markAlive();
    this.code = code;
    this.headers = headers;
    if (code !== 200 || !this.#hooks.stream) return;
    this.#stream = this.#hooks.stream;
    this.#stream.open(this);
    if (this.connection.retired) this.onRetired();
    this.#settle();
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.#markAlive();
    if (this.#stream) return this.#stream.data(chunk);
    if (this.code < 300 || this.body.size < maxErrorBodySize) this.body.add(chunk);
  }

  onResponseEnd(): void {
    this.#finish(undefined);
  }

  onResponseError(_controller: unknown, error: Error): void {
    if (this.#finished) return;
    if (this.code === 0 && wasUnprocessed(error)) this.sent = false;
    if (this.connection.probing) this.connection.retire();
    this.#finish(error);
  }

  onRetired(): void {
    this.#stream?.onRetired();
  }

  #markAlive(): void {
    this.connection.markAlive();
    this.#hooks.onAlive();
  }

  #finish(error: Error | undefined): void {
    if (this.#finished) return;
    this.#finished = true;
    this.connection.release(this);
    if (this.#stream) this.#stream.close(error);
    else this.error = error;
    this.#settle();
  }
}
