import { systemClock } from "@keelson/api";
import type { GateControl, KeyPair } from "@keelson/manager";
import { expiryOf } from "./pem.ts";

/** The certificate in memory, and the gate that is open while it is valid. */
export class Holder {
  readonly #gate: GateControl;
  readonly #listeners = new Set<(pair: KeyPair) => void>();
  #pair: KeyPair | undefined;
  #cancelExpiry = (): void => {};

  constructor(gate: GateControl) {
    this.#gate = gate;
  }

  get pair(): KeyPair | undefined {
    return this.#pair;
  }

  /** Hears of each new pair. Returns a function that ends it. */
  subscribe(listener: (pair: KeyPair) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Serves a valid pair from now on, and says whether it is new. */
  load(pair: KeyPair): boolean {
    if (this.#pair?.cert === pair.cert) return false;
    this.#pair = pair;
    this.#cancelExpiry();
    this.#cancelExpiry = systemClock.after(expiryOf(pair) - systemClock.now(), () =>
      this.#gate.close("the certificate has expired"),
    );
    for (const listener of this.#listeners) listener(pair);
    return true;
  }

  /** Opens the gate, if a valid pair is loaded. */
  open(): void {
    if (this.#pair && expiryOf(this.#pair) > systemClock.now()) this.#gate.open();
  }

  /** Says why the gate is shut, if it is. */
  explain(reason: string): void {
    if (!this.#gate.isOpen) this.#gate.close(reason);
  }

  clear(): void {
    this.#cancelExpiry();
    this.#pair = undefined;
    this.#gate.close("the certificates have stopped");
  }
}
