import { setMaxListeners } from "node:events";
import type { Clock } from "@keelson/api";
import type { Fence } from "../runnable/leadership.ts";

/** A fence that lasts until the renew deadline. Once it has ended, no late renewal brings it back. */
export class LeaseFence implements Fence {
  readonly acquiredAt: number;
  readonly #clock: Clock;
  readonly #control = new AbortController();
  readonly #onEnd: (reason: Error) => void;
  #deadline = Infinity;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock, deadline: number, onEnd: (reason: Error) => void) {
    this.#clock = clock;
    this.#onEnd = onEnd;
    this.acquiredAt = clock.monotonic();
    setMaxListeners(0, this.#control.signal);
    this.extend(deadline);
  }

  get signal(): AbortSignal {
    return this.#control.signal;
  }

  /** Milliseconds until the renew deadline. */
  get remaining(): number {
    return this.#deadline - this.#clock.monotonic();
  }

  /** Reads the clock, since after a pause other code can run before the timer does. */
  isValid(): boolean {
    if (this.remaining <= 0) this.#expire();
    return !this.signal.aborted;
  }

  extend(deadline: number): void {
    if (!this.isValid()) return;
    this.#deadline = deadline;
    this.#cancel?.();
    this.#cancel = this.#clock.after(this.remaining, () => this.#expire());
  }

  end(reason: Error): void {
    if (this.signal.aborted) return;
    this.#cancel?.();
    this.#control.abort(reason);
    this.#onEnd(reason);
  }

  #expire(): void {
    this.end(new Error("The lease was not renewed by its deadline, so this replica no longer leads"));
  }
}
