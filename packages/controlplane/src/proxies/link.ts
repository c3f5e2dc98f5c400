import type { Socket } from "node:net";

/** Two sockets joined back to back, as a piece of network that can fail. */
export class Link {
  readonly #ends: readonly [Socket, Socket];
  #freezes = 0;

  constructor(client: Socket, server: Socket, onClose: () => void) {
    this.#ends = [client, server];
    let open = 2;
    for (const end of this.#ends) {
      end.setNoDelay(true);
      end.on("error", () => {});
      end.once("close", (failed) => {
        if (--open === 0) onClose();
        else if (failed && this.#freezes === 0) this.cut();
        else if (this.#freezes === 0) this.#other(end).resume().destroySoon();
      });
    }
    this.#flow();
  }

  /** Resets the connection. */
  cut(): void {
    for (const end of this.#ends) {
      if (end.destroyed || end.connecting || end.writableEnded) end.destroy();
      else end.resetAndDestroy();
    }
  }

  /** Closes the connection cleanly, and resolves once the client has closed its side too, or after five seconds. */
  async hangUp(): Promise<void> {
    const [client] = this.#ends;
    if (client.destroyed) return;
    const timer = setTimeout(() => this.cut(), 5_000);
    const closed = new Promise((resolve) => client.once("close", resolve));
    this.#ends[1].unpipe().resume();
    client.end();
    await closed;
    clearTimeout(timer);
  }

  /** Passes nothing either way, not even a close, until each freeze has been thawed. */
  freeze(): void {
    if (this.#freezes++ === 0) for (const end of this.#ends) end.unpipe().pause();
  }

  /** Undoes one freeze. What was held back arrives. */
  thaw(): void {
    if (--this.#freezes > 0) return;
    if (this.#ends.some((end) => end.destroyed)) for (const end of this.#ends) end.destroy();
    else this.#flow();
  }

  #flow(): void {
    for (const end of this.#ends) end.pipe(this.#other(end));
  }

  #other(end: Socket): Socket {
    return this.#ends[end === this.#ends[0] ? 1 : 0];
  }
}
