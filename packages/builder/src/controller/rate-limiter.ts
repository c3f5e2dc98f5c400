import { backoffDelay, TokenBucket } from "@keelson/api";
import type { Backoff, Clock } from "@keelson/api";
import type { RetryPolicy } from "../spec/options.ts";

/** So many events may retry a failing key at once. Further ones wait for a pause that doubles. */
const freeInterruptions = 5;
const pause = { initial: 100, max: 10_000 };

/** A key's failures in a row. */
interface Streak {
  readonly failures: number;
  readonly failedAt: number;
  /** Events that came close upon a failure, and cut its backoff short. The failing reconcile may be causing them. */
  interruptions: number;
}

/** A delay that doubles with each of a key's failures, with jitter, under one rate limit for all keys. */
export class RateLimiter {
  readonly #failures = new Map<string, Streak>();
  readonly #backoff: Backoff;
  readonly #bucket: TokenBucket;
  readonly #clock: Clock;

  constructor(policy: RetryPolicy, clock: Clock) {
    this.#backoff = { ...policy, jitter: [0.8, 1] };
    this.#bucket = new TokenBucket(policy, clock);
    this.#clock = clock;
  }

  failures(key: string): number {
    return this.#failures.get(key)?.failures ?? 0;
  }

  /** The keys whose latest run failed. */
  failing(): IteratorObject<string> {
    return this.#failures.keys();
  }

  /** How long an event must wait before it retries this key. */
  eventDelay(key: string): number {
    const streak = this.#failures.get(key);
    if (!streak || streak.interruptions < freeInterruptions) return 0;
    const ms = backoffDelay(pause, streak.interruptions - freeInterruptions);
    return Math.max(0, streak.failedAt + ms - this.#clock.monotonic());
  }

  /** Says that a key is reconciled for an event, and not because its backoff is over. */
  recordEarlyRetry(key: string): void {
    const streak = this.#failures.get(key);
    if (!streak) return;
    const soon = this.#clock.monotonic() - streak.failedAt < 2 * pause.max;
    streak.interruptions = soon ? streak.interruptions + 1 : 0;
  }

  /** Counts a failure, and gives the time until the key may be retried. */
  fail(key: string): number {
    const { failures = 0, interruptions = 0 } = this.#failures.get(key) ?? {};
    this.#failures.set(key, { failures: failures + 1, failedAt: this.#clock.monotonic(), interruptions });
    // The debt is capped, since keys that an event retries early never wait theirs out.
    return Math.max(backoffDelay(this.#backoff, failures), this.#bucket.reserve(this.#failures.size));
  }

  forget(key: string): void {
    this.#failures.delete(key);
  }
}
