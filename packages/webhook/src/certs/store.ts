import { Listeners, systemClock } from "@keelson/api";
import type { GateControl, KeyPair } from "@keelson/manager";
import { expiryOf } from "./pem.ts";

/** The certificate in memory, and the gate that is open while it is valid. */
export class CertStore {
  readonly #gate: GateControl;
  readonly #listeners = new Listeners<[KeyPair]>();
  #pair: KeyPair | undefined;
  #cancelExpiry = (): void => {};

  constructor(gate: GateControl) {
    this.#gate = gate;
  }

  get pair(): KeyPair | undefined {
    return this.#pair;
  }

  get isOpen(): boolean {
    return this.#gate.isOpen;
  }

  /** Calls `listener` with each new pair, until the returned function is called. */
  subscribe(listener: (pair: KeyPair) => void): () => void {
    return this.#listeners.add(listener);
  }

  /** Serves a valid pair from now on, and says whether it is new. */
  load(pair: KeyPair): boolean {
    if (this.#pair?.cert === pair.cert) return false;
    this.#pair = pair;
    this.#cancelExpiry();
    this.#cancelExpiry = systemClock.after(expiryOf(pair) - systemClock.now(), () =>
      this.#gate.close("the certificate has expired"),
    );
    this.#listeners.emit(pair);
    return true;
  }

  /** Opens the gate, if a valid pair is loaded. */
  open(): void {
    if (this.#pair && expiryOf(this.#pair) > systemClock.now()) this.#gate.open();
  }

  /** Says why the gate is closed, if it is. */
  setClosedReason(reason: string): void {
    if (!this.#gate.isOpen) this.#gate.close(reason);
  }

  clear(): void {
    this.#cancelExpiry();
    this.#pair = undefined;
    this.#gate.close("the certificates have stopped");
  }
}
