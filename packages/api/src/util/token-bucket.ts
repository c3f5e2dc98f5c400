import type { Clock } from "./clock.ts";

/** A token bucket that serves in order of arrival: `qps` tokens a second, and `burst` at once after a quiet time. */
export class TokenBucket {
  readonly #interval: number;
  readonly #burst: number;
  readonly #clock: Clock;
  /** When every token that was handed out will have been earned back. */
  #fullAt = -Infinity;

  constructor({ qps, burst }: { readonly qps: number; readonly burst: number }, clock: Clock) {
    this.#interval = 1000 / qps;
    this.#burst = burst;
    this.#clock = clock;
  }

  /** Takes a token, and says in how many milliseconds it may be used. Debt beyond `maxDebt` tokens is forgiven. */
  reserve(maxDebt: number = Infinity): number {
    if (this.#interval === 0) return 0;
    const now = this.#clock.monotonic();
    const owed = Math.min(Math.max(0, this.#fullAt - now) + this.#interval, (this.#burst + maxDebt) * this.#interval);
    this.#fullAt = now + owed;
    const wait = owed - this.#burst * this.#interval;
    // A sum of intervals is inexact, and the last token of a burst must not wait for the rounding.
    return wait > 1e-3 ? wait : 0;
  }

  /** Gives back a token that was not used. */
  refund(): void {
    this.#fullAt -= this.#interval;
  }
}
