import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Client as HttpClient, Dispatcher, buildConnector } from "undici";
import { sameTls, type Credential } from "../config/credentials.ts";
import type { Dialer } from "./dialer.ts";

// Node refuses new streams on an HTTP/2 session that holds 10 MB of unsent bodies.
const bodyBytesPerLink = 4 * 2 ** 20;

/** Loads undici's client alone, which takes half the time and memory of the whole package. */
export async function loadHttpClient(): Promise<typeof HttpClient> {
  // @ts-expect-error Only the package's root has types.
  return ((await import("undici/lib/dispatcher/client.js")) as { default: typeof HttpClient }).default;
}

/** What all pools of a connection share. */
export interface PoolSettings {
  readonly HttpClient: typeof HttpClient;
  readonly origin: string;
  readonly dialer: Dialer;
  /** The longest that a dead connection may go unnoticed, in milliseconds. */
  readonly silence: number;
}

/** A request on a link. */
export interface Passenger extends Dispatcher.DispatchHandler {
  readonly bodyBytes: number;
  /** The link takes no more requests, and may no longer be checked for silence. */
  onRetired(): void;
}

/** One TCP connection. Once it has broken or been told to go away it is never used for a new request. */
export class Link {
  readonly multiplexed: boolean;
  /** Resolves once it is known whether the link has room for more than its first request. */
  readonly probed: Promise<void>;
  /** Counts signs of life. */
  heard = 0;
  retired = false;
  readonly #client: HttpClient;
  readonly #passengers = new Set<Passenger>();
  readonly #onRetired: () => void;
  #unused: Socket | undefined;
  #endProbe: (() => void) | undefined;
  #busy = false;
  #bodyBytes = 0;

  constructor(socket: Socket, settings: PoolSettings, options: LinkOptions) {
    this.multiplexed = (socket as TLSSocket).alpnProtocol === "h2";
    this.#unused = socket;
    this.#onRetired = options.onRetired;
    this.probed = new Promise((resolve) => (this.#endProbe = resolve));
    // HTTP/1.1 has no ping, so there silence is a limit on each request.
    const quiet = this.multiplexed ? 0 : Math.ceil(settings.silence);
    const third = Math.ceil(settings.silence / 3);
    const h2Options = { pingInterval: third, connectionWindowSize: 2 ** 23, initialWindowSize: options.window };
    this.#client = new settings.HttpClient(settings.origin, {
      connect: (_options, callback) => this.#connect(options.redial, callback),
      headersTimeout: quiet,
      bodyTimeout: quiet,
      keepAliveTimeout: this.multiplexed ? 90_000 : third,
      maxHeaderSize: 2 ** 19,
      h2Options,
    });
    this.#client.on("drain", () => {
      this.#busy = false;
      this.#probeEnded();
    });
    this.#client.on("disconnect", () => this.retire());
    // Those who waited for it take it before this runs, unless they have given up.
    setImmediate(() => this.#unused && this.retire());
  }

  get probing(): boolean {
    return this.multiplexed && this.#endProbe !== undefined;
  }

  get idle(): boolean {
    return this.#passengers.size === 0;
  }

  get hasRoom(): boolean {
    return this.idle || (this.multiplexed && !this.#busy && this.#bodyBytes < bodyBytesPerLink);
  }

  /** Sends a request, which must later `leave`. */
  send(options: Dispatcher.DispatchOptions, passenger: Passenger): void {
    this.#passengers.add(passenger);
    this.#bodyBytes += passenger.bodyBytes;
    this.#busy = !this.#client.dispatch(options, passenger);
  }

  /** Notes a sign of life. */
  hear(): void {
    this.heard++;
    this.#probeEnded();
  }

  leave(passenger: Passenger): void {
    if (!this.#passengers.delete(passenger)) return;
    this.#bodyBytes -= passenger.bodyBytes;
    this.#destroyIfDone();
  }

  /** Lets the requests under way finish, then closes. */
  retire(): void {
    if (this.retired) return;
    this.retired = true;
    this.#onRetired();
    this.#probeEnded();
    for (const passenger of this.#passengers) passenger.onRetired();
    this.#destroyIfDone();
  }

  #probeEnded(): void {
    this.#endProbe?.();
    this.#endProbe = undefined;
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

interface LinkOptions {
  readonly window: number;
  readonly redial: () => Promise<Socket>;
  readonly onRetired: () => void;
}

/** What a pool's connections carry. Each use has its own, so that none can hold up another. */
export type Lane = "call" | "watch" | "urgent";

/**
 * As many links as the requests need, and no more. undici's own pool opens a connection for every request of a burst,
 * and does not tell the protocol before a request is made, which a watch must know.
 */
export class Pool {
  readonly #settings: PoolSettings;
  readonly #lane: Lane;
  readonly #links = new Set<Link>();
  #credential: Credential | undefined;
  #dialing: Promise<void> | undefined;
  #multiplexed = true;

  constructor(settings: PoolSettings, lane: Lane) {
    this.#settings = settings;
    this.#lane = lane;
  }

  /** Links that were made with another certificate or authority are retired. */
  use(credential: Credential): void {
    if (this.#credential && sameTls(credential, this.#credential)) return;
    this.#credential = credential;
    for (const link of this.#links) link.retire();
  }

  /** A link with room for one more request. Use it at once. */
  take(): Link | undefined {
    for (const link of this.#links) if (link.hasRoom) return link;
    return undefined;
  }

  /** Resolves when `take` is worth trying again. */
  grow(): Promise<void> {
    // An urgent request does not wait on an earlier attempt, which may be stuck.
    if (!this.#multiplexed || this.#lane === "urgent") return this.#dial();
    for (const link of this.#links) if (link.probing) return link.probed;
    return (this.#dialing ??= this.#dial().finally(() => (this.#dialing = undefined)));
  }

  /** One link seems dead, so the idle ones probably are too. */
  distrust(suspect: Link): void {
    for (const link of this.#links) if (link === suspect || link.idle) link.retire();
  }

  close(): void {
    for (const link of this.#links) link.retire();
  }

  async #dial(): Promise<void> {
    const { dialer } = this.#settings;
    const credential = this.#credential!;
    const socket = await dialer.dial(credential);
    if (credential !== this.#credential) return void socket.destroy();
    const link: Link = new Link(socket, this.#settings, {
      // A whole page may arrive while the one before it is handled.
      window: this.#lane === "call" ? 2 ** 22 : 2 ** 18,
      redial: () => dialer.dial(this.#credential!),
      onRetired: () => this.#links.delete(link),
    });
    this.#multiplexed = link.multiplexed;
    this.#links.add(link);
  }
}
