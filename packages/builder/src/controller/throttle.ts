import { TokenBucket } from "@keelson/api";
import type { Clock } from "@keelson/api";
import type { Settings } from "../spec/options.ts";

/** Changes that never cease put a key off for this many times `debounce`. */
const mostDebounces = 10;

/** The debounce and the rate limit of each key. It only says how long a key must wait, so no change is ever dropped. */
export class KeyThrottle {
  readonly #clock: Clock;
  readonly #debounce: number;
  readonly #rateLimit: Settings["rateLimit"];
  /** When each key was first and last changed since it ran. */
  readonly #changes = new Map<string, { readonly first: number; readonly last: number }>();
  /** In order of last use. A bucket that has filled up again is forgotten. */
  readonly #buckets = new Map<string, { readonly bucket: TokenBucket; readonly fullAt: number }>();

  /** Gives nothing for a controller that has neither option. */
  static of(settings: Settings, clock: Clock): KeyThrottle | undefined {
    return settings.debounce > 0 || settings.rateLimit ? new KeyThrottle(settings, clock) : undefined;
  }

  private constructor({ debounce, rateLimit }: Settings, clock: Clock) {
    this.#clock = clock;
    this.#debounce = debounce;
    this.#rateLimit = rateLimit;
  }

  changed(key: string): void {
    const now = this.#clock.monotonic();
    if (this.#debounce > 0) this.#changes.set(key, { first: this.#changes.get(key)?.first ?? now, last: now });
  }

  /** In how many milliseconds the key may run. */
  delay(key: string): number {
    const { first = -Infinity, last = -Infinity } = this.#changes.get(key) ?? {};
    const quietAt = Math.min(last + this.#debounce, first + mostDebounces * this.#debounce);
    const bucket = this.#buckets.get(key)?.bucket;
    const tokenIn = bucket?.reserve() ?? 0;
    bucket?.refund();
    return Math.max(quietAt - this.#clock.monotonic(), tokenIn);
  }

  forget(key: string): void {
    this.#changes.delete(key);
  }

  started(key: string): void {
    this.#changes.delete(key);
    const limit = this.#rateLimit;
    if (!limit) return;
    const now = this.#clock.monotonic();
    const bucket = this.#buckets.get(key)?.bucket ?? new TokenBucket(limit, this.#clock);
    bucket.reserve();
    this.#buckets.delete(key);
    this.#buckets.set(key, { bucket, fullAt: now + (limit.burst * 1000) / limit.qps });
    for (const [oldest, { fullAt }] of this.#buckets) {
      if (fullAt > now) break;
      this.#buckets.delete(oldest);
    }
  }
}
