import type { Clock } from "@keelson/api";

/** How failures are retried. Times are in milliseconds. */
export interface RetryPolicy {
  readonly initial: number;
  readonly max: number;
  readonly qps: number;
  readonly burst: number;
}

/** So many changes may run a failing key at once. The pause before further ones doubles from `first` to `most`. */
const pause = { free: 5, first: 100, most: 10_000 };

/** A key's failures in a row. */
interface Streak {
  readonly failures: number;
  readonly failedAt: number;
  /** Changes that came close upon a failure, and cut its backoff short. The failing run may be causing them. */
  interruptions: number;
}

/** A delay that doubles with each of a key's failures, with jitter, under one rate limit for all keys. */
export class Backoff {
  readonly #failures = new Map<string, Streak>();
  readonly #policy: RetryPolicy;
  readonly #clock: Clock;
  /** When every retry granted so far will have been paid for. */
  #paidAt = -Infinity;

  constructor(policy: RetryPolicy, clock: Clock) {
    this.#policy = policy;
    this.#clock = clock;
  }

  failures(key: string): number {
    return this.#failures.get(key)?.failures ?? 0;
  }

  /** How long a change must wait before it runs this key. */
  pauseFor(key: string): number {
    const streak = this.#failures.get(key);
    if (!streak || streak.interruptions < pause.free) return 0;
    const ms = Math.min(pause.most, pause.first * 2 ** (streak.interruptions - pause.free));
    return Math.max(0, streak.failedAt + ms - this.#clock.monotonic());
  }

  /** Says that a key is run for a change, and not because its backoff is over. */
  interrupt(key: string): void {
    const streak = this.#failures.get(key);
    if (!streak) return;
    const soon = this.#clock.monotonic() - streak.failedAt < 2 * pause.most;
    streak.interruptions = soon ? streak.interruptions + 1 : 0;
  }

  /** Counts a failure, and gives the time until the key may run again. */
  fail(key: string): number {
    const { initial, max, qps, burst } = this.#policy;
    const failures = this.failures(key);
    const now = this.#clock.monotonic();
    const interruptions = this.#failures.get(key)?.interruptions ?? 0;
    this.#failures.set(key, { failures: failures + 1, failedAt: now, interruptions });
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
