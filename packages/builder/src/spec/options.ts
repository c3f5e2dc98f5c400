import { parseDuration } from "@keelson/api";
import type { Backoff, Duration } from "@keelson/api";
import type { RateLimit } from "../types/managed.ts";
import type { OwnershipKeys } from "../types/marks.ts";

/** How a controller runs. */
export interface ControllerOptions {
  /**
   * How many reconciles may be under way at once. By default it is 4, not counting up to 64 that have taken over 30 s.
   */
  readonly workers?: number;
  /** How long a reconcile may take before it fails and `ctx.signal` is aborted. The default is 10 minutes. */
  readonly timeout?: Duration;
  /** How often every object is reconciled although nothing changed, give or take a tenth. The default is 10 hours. */
  readonly resync?: Duration;
  /**
   * The pause before a failed reconcile is retried. It begins at `initial` (5 ms), and doubles up to `max` (5 min). The
   * retries of all objects together are limited to `qps` (50) a second, after a `burst` (500).
   */
  readonly retry?: {
    readonly initial?: Duration;
    readonly max?: Duration;
    readonly qps?: number;
    readonly burst?: number;
  };
  /** Delays a reconcile until its object has had no new cause for this long. The delay is at most ten times as long. */
  readonly debounce?: Duration;
  /**
   * Each object is reconciled at most `qps` times a second, after a `burst` (1), whatever the cause. `1 / 60` is once a
   * minute.
   */
  readonly rateLimit?: RateLimit;
  /**
   * The finalizer's name, by default `OPERATOR.keelson.dev/CONTROLLER`. A controller that no longer needs its finalizer
   * removes it from the objects, and so asks for the right to patch them. Give `false` if it never had one, to do
   * without that right.
   */
  readonly finalizer?: string | false;
  /** Names that the finalizer had before. They are replaced where they are found. */
  readonly formerFinalizers?: readonly string[];
  /** Other names for the label and annotations that record a child's owner. */
  readonly ownership?: Partial<OwnershipKeys>;
}

/** How failures are retried. Times are in milliseconds. */
export interface RetryPolicy extends Backoff {
  readonly qps: number;
  readonly burst: number;
}

/** The options, checked, in milliseconds and with their defaults. */
export interface Settings {
  readonly workers: number;
  /** How many slow runs may give their place to another key. */
  readonly spareWorkers: number;
  readonly timeout: number;
  readonly resync: number;
  readonly retry: RetryPolicy;
  readonly debounce: number;
  readonly rateLimit: Required<RateLimit> | undefined;
  readonly ownership: OwnershipKeys;
}

/** In milliseconds. */
export const defaultTimeout = 600_000;

export function aboveZero(controller: string, option: string, value: number): number {
  if (value > 0) return value;
  throw new Error(`Controller ${controller}: ${option} must be above zero, not ${value}`);
}

export function rateLimitOf(controller: string, { qps, burst = 1 }: RateLimit): Required<RateLimit> {
  return {
    qps: aboveZero(controller, "rateLimit.qps", qps),
    burst: aboveZero(controller, "rateLimit.burst", Math.floor(burst)),
  };
}

export function settingsOf(name: string, options: ControllerOptions): Settings {
  const positive = (option: string, value: number): number => aboveZero(name, option, value);
  const duration = (option: string, value: Duration): number => positive(option, parseDuration(value));
  const { workers = 4, timeout = defaultTimeout, resync = "10h", retry = {}, debounce = 0, rateLimit } = options;
  return {
    workers: positive("workers", Math.floor(workers)),
    spareWorkers: options.workers === undefined ? 64 : 0,
    timeout: duration("timeout", timeout),
    resync: duration("resync", resync),
    retry: {
      initial: duration("retry.initial", retry.initial ?? 5),
      max: duration("retry.max", retry.max ?? "5m"),
      qps: positive("retry.qps", retry.qps ?? 50),
      burst: positive("retry.burst", retry.burst ?? 500),
    },
    debounce: parseDuration(debounce) === 0 ? 0 : duration("debounce", debounce),
    rateLimit: rateLimit && rateLimitOf(name, rateLimit),
    ownership: {
      uidLabel: options.ownership?.uidLabel ?? "keelson.dev/owner-uid",
      keyAnnotation: options.ownership?.keyAnnotation ?? "keelson.dev/owner",
      kindAnnotation: options.ownership?.kindAnnotation ?? "keelson.dev/owner-kind",
    },
  };
}
