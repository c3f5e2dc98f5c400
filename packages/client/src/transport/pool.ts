import type { Credential } from "../config/config.ts";
import { sameTls } from "../config/credentials.ts";
import type { Dialer } from "./dialer.ts";
import { HttpConnection, type HttpSettings } from "./undici.ts";

/** What all pools of a connection share. */
export interface PoolSettings extends HttpSettings {
  readonly dialer: Dialer;
}

/** What a pool's connections carry. Each use has its own, so that none can hold up another. */
export type PoolKind = "call" | "watch" | "urgent";

/**
 * As many connections as the requests need, and no more. undici's own pool opens a connection for every request of a burst,
 * and does not tell the protocol before a request is made, which a watch must know.
 */
export class Pool {
  readonly #settings: PoolSettings;
  readonly #kind: PoolKind;
  readonly #connections = new Set<HttpConnection>();
  #credential: Credential | undefined;
  #dialing: Promise<void> | undefined;
  #multiplexed = true;

  constructor(settings: PoolSettings, kind: PoolKind) {
    this.#settings = settings;
    this.#kind = kind;
  }

  /** Connections that were made with another certificate or authority are retired. */
  use(credential: Credential): void {
    if (this.#credential && sameTls(credential, this.#credential)) return;
    this.#credential = credential;
    for (const connection of this.#connections) connection.retire();
  }

  /** A connection with room for one more request. Use it at once. */
  take(): HttpConnection | undefined {
    for (const connection of this.#connections) if (connection.hasRoom) return connection;
    return undefined;
  }

  /** Resolves when `take` is worth trying again. */
  grow(): Promise<void> {
    // An urgent request does not wait on an earlier attempt, which may be stuck.
    if (!this.#multiplexed || this.#kind === "urgent") return this.#dial();
    for (const connection of this.#connections) if (connection.probing) return connection.probed;
    return (this.#dialing ??= this.#dial().finally(() => (this.#dialing = undefined)));
  }

  /** Retires a connection that seems dead, and the idle ones, which probably are too. */
  evict(suspect: HttpConnection): void {
    for (const connection of this.#connections) if (connection === suspect || connection.idle) connection.retire();
  }

  close(): void {
    for (const connection of this.#connections) connection.retire();
  }

  async #dial(): Promise<void> {
    const { dialer } = this.#settings;
    const credential = this.#credential!;
    const socket = await dialer.dial(credential);
    if (credential !== this.#credential) return void socket.destroy();
    const connection: HttpConnection = new HttpConnection(socket, this.#settings, {
      // A whole page may arrive while the one before it is handled.
      window: this.#kind === "call" ? 2 ** 22 : 2 ** 18,
      redial: () => dialer.dial(this.#credential!),
      onRetired: () => this.#connections.delete(connection),
    });
    this.#multiplexed = connection.multiplexed;
    this.#connections.add(connection);
  }
}
