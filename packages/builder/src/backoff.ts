import type { Clock } from "../../api/src/index.ts";

/** How failures are retried. Times are in milliseconds. */
export interface RetryPolicy {
  readonly initial: number;
  readonly max: number;
  readonly qps: number;
  readonly burst: number;
}

/** A delay that doubles with each of a key's failures, with jitter, under one rate limit for all keys. */
export class Backoff {
  readonly #failures = new Map<string, number>();
  readonly #policy: RetryPolicy;
  readonly #clock: Clock;
  /** When every retry granted so far will have been paid for. */
  #paidAt = -Infinity;

  constructor(policy: RetryPolicy, clock: Clock) {
    this.#policy = policy;
    this.#clock = clock;
  }

  failures(key: string): number {
    return this.#failures.get(key) ?? 0;
  }

  /** Counts a failure, and gives the time until the key may run again. */
  fail(key: string): number {
    const { initial, max, qps, burst } = this.#policy;
    const failures = this.failures(key);
    this.#failures.set(key, failures + 1);
    const now = this.#clock.monotonic();
    const cost = 1000 / qps;
    this.#paidAt = Math.max(this.#paidAt, now) + cost;
    const own = Math.min(max, initial * 2 ** failures) * (0.8 + 0.2 * Math.random());
    // Capped, since keys that are woken early run up a debt that nobody waits out.
    this.#paidAt = Math.min(this.#paidAt, now + (burst + this.#failures.size) * cost);
    return Math.max(own, this.#paidAt - burst * cost - now);
  }

  reset(key: string): void {
    this.#failures.delete(key);
  }
}
