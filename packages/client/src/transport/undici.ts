// Everything that relies on what undici does not document. package.json therefore allows only its patch releases:
// check all of this file before widening that range.
import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Client, Dispatcher, buildConnector } from "undici";

const refusedStream = 7;

// Node refuses new streams on an HTTP/2 session that holds 10 MB of unsent bodies.
const bodyBytesPerConnection = 4 * 2 ** 20;

/** Loads undici's client alone, which takes half the time and memory of the whole package. */
export async function loadHttpClient(): Promise<typeof Client> {
  // @ts-expect-error Only the package's root has types.
  return ((await import("undici/lib/dispatcher/client.js")) as { default: typeof Client }).default;
}

/** What all connections to one server share. */
export interface HttpSettings {
  readonly HttpClient: typeof Client;
  readonly origin: string;
  /** The longest that a dead connection may go unnoticed, in milliseconds. */
  readonly silence: number;
}

/** A request on a connection. */
export interface InFlightRequest extends Dispatcher.DispatchHandler {
  readonly bodyBytes: number;
  /** The connection takes no more requests, and may no longer be checked for silence. */
  onRetired(): void;
}

/** One TCP connection. Once it has broken or been told to go away it is never used for a new request. */
export class HttpConnection {
  readonly multiplexed: boolean;
  /** Resolves once it is known whether the connection has room for more than its first request. */
  readonly probed: Promise<void>;
  /** Counts signs of life. */
  signsOfLife = 0;
  retired = false;
  readonly #client: Client;
  readonly #requests = new Set<InFlightRequest>();
  readonly #onRetired: () => void;
  #unused: Socket | undefined;
  #resolveProbed: (() => void) | undefined;
  #busy = false;
  #bodyBytes = 0;

  constructor(socket: Socket, settings: HttpSettings, options: HttpConnectionOptions) {
    this.multiplexed = (socket as TLSSocket).alpnProtocol === "h2";
    this.#unused = socket;
    this.#onRetired = options.onRetired;
    this.probed = new Promise((resolve) => (this.#resolveProbed = resolve));
    // HTTP/1.1 has no ping, so there silence is a limit on each request.
    const timeout = this.multiplexed ? 0 : Math.ceil(settings.silence);
    const third = Math.ceil(settings.silence / 3);
    const h2Options = { pingInterval: third, connectionWindowSize: 2 ** 23, initialWindowSize: options.window };
    this.#client = new settings.HttpClient(settings.origin, {
      connect: (_options, callback) => this.#connect(options.redial, callback),
      headersTimeout: timeout,
      bodyTimeout: timeout,
      keepAliveTimeout: this.multiplexed ? 90_000 : third,
      maxHeaderSize: 2 ** 19,
      h2Options,
    });
    this.#client.on("drain", () => {
      this.#busy = false;
      this.#endProbing();
    });
    this.#client.on("disconnect", () => this.retire());
    // Those who waited for it take it before this runs, unless they have given up.
    setImmediate(() => this.#unused && this.retire());
  }

  get probing(): boolean {
    return this.multiplexed && this.#resolveProbed !== undefined;
  }

  get idle(): boolean {
    return this.#requests.size === 0;
  }

  get hasRoom(): boolean {
    return this.idle || (this.multiplexed && !this.#busy && this.#bodyBytes < bodyBytesPerConnection);
  }

  /** Sends a request, which must later be passed to `release`. */
  send(options: Dispatcher.DispatchOptions, request: InFlightRequest): void {
    this.#requests.add(request);
    this.#bodyBytes += request.bodyBytes;
    this.#busy = !this.#client.dispatch(options, request);
  }

  /** Notes a sign of life. */
  markAlive(): void {
    this.signsOfLife++;
    this.#endProbing();
  }

  release(request: InFlightRequest): void {
    if (!this.#requests.delete(request)) return;
    this.#bodyBytes -= request.bodyBytes;
    this.#destroyIfDone();
  }

  /** Lets the requests under way finish, then closes. */
  retire(): void {
    if (this.retired) return;
    this.retired = true;
    this.#onRetired();
    this.#endProbing();
    for (const request of this.#requests) request.onRetired();
    this.#destroyIfDone();
  }

  #endProbing(): void {
    this.#resolveProbed?.();
    this.#resolveProbed = undefined;
  }

  #destroyIfDone(): void {
    if (!this.retired || !this.idle) return;
    this.#unused?.destroy();
    // Not from inside one of undici's own callbacks.
    queueMicrotask(() => this.#client.destroy(null, () => {}));
  }

  #connect(redial: () => Promise<Socket>, callback: buildConnector.Callback): void {
    const socket = this.#unused;
    this.#unused = undefined;
    if (socket && !socket.destroyed) return queueMicrotask(() => callback(null, socket));
    // undici wants to resend what a GOAWAY refused, unless those requests fail in this turn of the loop.
    this.retire();
    setImmediate(() => {
      if (this.idle) return;
      redial().then(
        (next) => callback(null, next),
        (error: Error) => setTimeout(callback, 50, error, null),
      );
    });
  }
}

interface HttpConnectionOptions {
  /** The HTTP/2 flow-control window of each stream, in bytes. */
  readonly window: number;
  readonly redial: () => Promise<Socket>;
  readonly onRetired: () => void;
}

/** Whether the server refused a request unread, so that even a write may be sent again. */
export function wasUnprocessed(error: Error & { http2ErrorCode?: number }): boolean {
  return error.http2ErrorCode === refusedStream || error.message.endsWith('"GOAWAY" frame received with code 0');
}

/** Whether an HTTP/1.1 reply paused for too long. */
export function isSilence(error: NodeJS.ErrnoException): boolean {
  return error.code === "UND_ERR_HEADERS_TIMEOUT" || error.code === "UND_ERR_BODY_TIMEOUT";
}

/** Whether an error is the HTTP parser's, which holds the bytes that it could not read. */
export function isParserError(error: Error): boolean {
  return "data" in error;
}

/**
 * A header's name in a mix of cases that differs for each index. On HTTP/2 undici joins the values of equal names with
 * commas, which the server would take for one value. Names that differ in case stay apart, and are equal on the wire.
 */
export function caseVariant(name: string, index: number): string {
  let bit = 0;
  return name.replace(/[a-z]/g, (letter) => ((index >> bit++) & 1 ? letter.toUpperCase() : letter));
}
