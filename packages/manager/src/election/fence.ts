import { setMaxListeners } from "node:events";
import type { Clock } from "@keelson/api";

/** One unbroken spell of leadership. Once it has ended, no late renewal brings it back. */
export class Term {
  /** When it began, on the monotonic clock. */
  readonly began: number;
  readonly #clock: Clock;
  readonly #control = new AbortController();
  readonly #onEnd: () => void;
  #deadline = Infinity;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock, deadline: number, onEnd: () => void) {
    this.#clock = clock;
    this.#onEnd = onEnd;
    this.began = clock.monotonic();
    setMaxListeners(0, this.#control.signal);
    this.extend(deadline);
  }

  /** Aborted when it ends. */
  get ended(): AbortSignal {
    return this.#control.signal;
  }

  /** Milliseconds until the renew deadline. */
  get left(): number {
    return this.#deadline - this.#clock.monotonic();
  }

  /** Reads the clock, since after a pause other code can run before the timer does. */
  holds(): boolean {
    if (this.left <= 0) this.#expire();
    return !this.ended.aborted;
  }

  extend(deadline: number): void {
    if (!this.holds()) return;
    this.#deadline = deadline;
    this.#cancel?.();
    this.#cancel = this.#clock.after(this.left, () => this.#expire());
  }

  end(reason: Error): void {
    if (this.ended.aborted) return;
    this.#cancel?.();
    this.#control.abort(reason);
    this.#onEnd();
  }

  #expire(): void {
    this.end(new Error("The lease was not renewed by its deadline, so this replica no longer leads"));
  }
}
