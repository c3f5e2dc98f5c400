import type { Clock } from "@keelson/api";

/** How fast requests may leave. */
export interface RateLimit {
  /** Requests a second, in the long run. */
  readonly qps: number;
  /** Requests that may leave at once after a quiet time. */
  readonly burst: number;
}

/** A token bucket that serves in order of arrival. */
export class RateLimiter {
  readonly #limit: RateLimit;
  readonly #clock: Clock;
  #tokens: number;
  #countedAt: number;

  constructor(limit: RateLimit, clock: Clock) {
    if (!(limit.qps > 0 && limit.burst >= 1)) {
      throw new RangeError(`rateLimit needs qps above 0 and a burst of 1 or more, not ${limit.qps} and ${limit.burst}`);
    }
    this.#limit = limit;
    this.#clock = clock;
    this.#tokens = limit.burst;
    this.#countedAt = clock.monotonic();
  }

  /** Takes a turn, and says in how many milliseconds it comes. */
  reserve(): number {
    const { qps, burst } = this.#limit;
    const now = this.#clock.monotonic();
    const earned = now > this.#countedAt ? ((now - this.#countedAt) * qps) / 1000 : 0;
    this.#tokens = Math.min(burst, this.#tokens + earned) - 1;
    this.#countedAt = now;
    return Math.max(0, (-this.#tokens * 1000) / qps);
  }

  /** Gives back a turn that was not used. */
  refund(): void {
    this.#tokens++;
  }
}
