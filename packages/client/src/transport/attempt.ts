import type { Dispatcher } from "undici";
import { Body } from "./body.ts";
import type { Link, Passenger } from "./pool.ts";

const refusedStream = 7;
const largestErrorBody = 2 ** 23;

/** Reply headers, by lower-case name. */
export type ReplyHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** Takes the body of a successful reply as it arrives. */
export interface Sink {
  /** The server has accepted the request. */
  open(exchange: Exchange): void;
  data(chunk: Buffer): void;
  /** The body has ended, cleanly unless there is an error. */
  close(error: Error | undefined): void;
  /** The connection is being given up. */
  retire(): void;
}

/** What an exchange needs from its sender. */
export interface ExchangeHooks {
  /** Runs as the request is about to be written, and refuses it by throwing. */
  readonly fence: () => void;
  readonly onHeard: () => void;
  readonly sink: Sink | undefined;
}

/** One attempt: a request on one link, and its reply. */
export class Exchange implements Passenger {
  readonly link: Link;
  readonly bodyBytes: number;
  /** Resolves when the reply is whole, is flowing into the sink, or has failed. Never rejects. */
  readonly settled: Promise<void>;
  /** Whether the server may have acted on the request. */
  sent = false;
  /** 0 until the reply begins. */
  code = 0;
  headers: ReplyHeaders = {};
  readonly body: Body = new Body();
  /** Why the reply is missing or cut short. */
  error: Error | undefined;
  /** What the fence threw. */
  refusal: { readonly thrown: unknown } | undefined;
  readonly #hooks: ExchangeHooks;
  readonly #heardBefore: number;
  #settle!: () => void;
  #controller: Dispatcher.DispatchController | undefined;
  #sink: Sink | undefined;
  #over = false;

  constructor(link: Link, options: Dispatcher.DispatchOptions & { body: Buffer | undefined }, hooks: ExchangeHooks) {
    this.link = link;
    this.bodyBytes = options.body?.length ?? 0;
    this.#hooks = hooks;
    this.#heardBefore = link.heard;
    this.settled = new Promise((resolve) => (this.#settle = resolve));
    link.send(options, this);
  }

  /** Whether nothing at all has come over the link since this began. */
  get unanswered(): boolean {
    return this.link.heard === this.#heardBefore;
  }

  pause(): void {
    this.#controller?.pause();
  }

  resume(): void {
    if (!this.#over) this.#controller?.resume();
  }

  /** Gives up. The sink is not told. */
  cancel(): void {
    if (this.#over) return;
    this.#sink = undefined;
    const error = new Error("the request was cancelled");
    // The link may never tell what it has room for.
    if (this.link.probing) this.link.retire();
    this.#finish(error);
    this.#controller?.abort(error);
  }

  /** undici calls this again when it resends a request that the server refused unread. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#over) return controller.abort(this.error!);
    try {
      this.#hooks.fence();
      this.sent = true;
    } catch (thrown) {
      this.refusal = { thrown };
      this.cancel();
    }
  }

  onResponseStart(_controller: unknown, code: number, headers: ReplyHeaders): void {
    if (code < 200 || this.#over) return;
    this.#hear();
    this.code = code;
    this.headers = headers;
    if (code !== 200 || !this.#hooks.sink) return;
    this.#sink = this.#hooks.sink;
    this.#sink.open(this);
    if (this.link.retired) this.onRetired();
    this.#settle();
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.#hear();
    if (this.#sink) return this.#sink.data(chunk);
    if (this.code < 300 || this.body.size < largestErrorBody) this.body.add(chunk);
  }

  onResponseEnd(): void {
    this.#finish(undefined);
  }

  onResponseError(_controller: unknown, error: Error & { http2ErrorCode?: number }): void {
    if (this.#over) return;
    const unread =
      error.http2ErrorCode === refusedStream || error.message.endsWith('"GOAWAY" frame received with code 0');
    if (unread && this.code === 0) this.sent = false;
    if (this.link.probing) this.link.retire();
    this.#finish(error);
  }

  onRetired(): void {
    this.#sink?.retire();
  }

  #hear(): void {
    this.link.hear();
    this.#hooks.onHeard();
  }

  #finish(error: Error | undefined): void {
    if (this.#over) return;
    this.#over = true;
    this.link.leave(this);
    if (this.#sink) this.#sink.close(error);
    else this.error = error;
    this.#settle();
  }
}
