// Decides which Events are written and when, as client-go's EventCorrelator does. It does no I/O.
// Repeats become a count, each object has a rate limit, and all that it holds is bounded.
import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { TokenBucket } from "@keelson/api";
import type { Clock } from "@keelson/api";

/** The most series that wait to be written. */
export const maxPending = 1000;

/** For series, and for objects' rate limits. Unlike `max`, this allocates nothing in advance. */
const remembered = { maxSize: 4096, sizeCalculation: (): number => 1 };
const perObject = { qps: 1 / 60, burst: 25 };
/** The count of a series is written at once the first time, then at intervals that double between these. */
const repeatInterval = { min: 10_000, max: 600_000 };
const retries = { attempts: 12, delay: 10_000 };

/** One call of the recorder. */
export interface Occurrence {
  /** The object's kind and key. */
  readonly object: string;
  readonly regarding: Record<"apiVersion" | "kind" | "name" | "uid", string> & { namespace?: string };
  readonly type: string;
  readonly reason: string;
  readonly note: string;
}

/** Occurrences of one message about one object, which are stored as one Event. */
export interface Series extends Occurrence {
  /** The same for series that differ only in their message. */
  readonly aggregateKey: string;
  /** The Event's. */
  readonly name: string;
  readonly namespace: string;
  readonly first: number;
  last: number;
  count: number;
  /** The count that the server has. */
  written: number;
  failures: number;
  interval: number;
  /** On the monotonic clock. */
  notBefore: number;
}

export class EventCorrelator {
  /** The series that have something to write, oldest first. */
  readonly pending: Set<Series> = new Set();
  readonly #clock: Clock;
  readonly #onDrop: (why: "overflow" | "rate_limit", dropped: Occurrence) => void;
  readonly #series = new LRUCache<string, Series>(remembered);
  readonly #limiters = new LRUCache<string, TokenBucket>(remembered);
  /** By aggregate key, the one new message that waits for its object's rate limit. */
  readonly #throttled = new Map<string, Series>();

  constructor(clock: Clock, onDrop: (why: "overflow" | "rate_limit", dropped: Occurrence) => void) {
    this.#clock = clock;
    this.#onDrop = onDrop;
  }

  /** Counts an occurrence. Gives whether that made a series pending. */
  add(occurrence: Occurrence): boolean {
    const { object, regarding, type, reason, note } = occurrence;
    const aggregateKey = JSON.stringify([object, regarding.uid, type, reason]);
    const now = this.#clock.now();
    const existing = this.#series.peek(aggregateKey + note);
    if (existing) Object.assign(existing, { count: existing.count + 1, last: now });
    if (this.pending.size >= maxPending && !(existing && this.pending.has(existing))) {
      this.#onDrop("overflow", occurrence);
      return false;
    }
    const series = existing ?? newSeries(occurrence, aggregateKey, now);
    this.#series.set(aggregateKey + note, series);
    if (this.pending.has(series)) return false;
    if (series.written === 0) this.#throttle(series);
    this.pending.add(series);
    return true;
  }

  /** From now on no newer message replaces it. */
  markSending(series: Series): void {
    if (this.#throttled.get(series.aggregateKey) === series) this.#throttled.delete(series.aggregateKey);
  }

  /** The server has `count`. The series stays pending if it has grown meanwhile. */
  markWritten(series: Series, count: number): void {
    const { min, max } = repeatInterval;
    series.interval = count === 1 ? 0 : Math.min(max, Math.max(min, series.interval * 2));
    Object.assign(series, { written: count, failures: 0, notBefore: this.#clock.monotonic() + series.interval });
    if (series.count === count) this.pending.delete(series);
  }

  /** Gives whether the write will be tried again. */
  markFailed(series: Series, retryable: boolean): boolean {
    series.notBefore = this.#clock.monotonic() + retries.delay;
    if (retryable && ++series.failures < retries.attempts) return true;
    series.failures = 0;
    this.pending.delete(series);
    return false;
  }

  /** Past its object's limit, a new message waits, and takes the place of an older one that is still waiting. */
  #throttle(series: Series): void {
    const now = this.#clock.monotonic();
    const older = this.#throttled.get(series.aggregateKey);
    if (older) {
      this.pending.delete(older);
      this.#series.delete(older.aggregateKey + older.note);
      this.#onDrop("rate_limit", older);
      series.notBefore = older.notBefore;
    } else {
      const limiter = this.#limiters.get(series.object) ?? new TokenBucket(perObject, this.#clock);
      this.#limiters.set(series.object, limiter);
      series.notBefore = now + limiter.reserve();
    }
    if (older || series.notBefore > now) this.#throttled.set(series.aggregateKey, series);
  }
}

function newSeries(occurrence: Occurrence, aggregateKey: string, now: number): Series {
  const { name, namespace } = occurrence.regarding;
  const key = { name: eventName(name, now), namespace: namespace || "default" };
  const progress = { first: now, last: now, count: 1, written: 0, failures: 0, interval: 0, notBefore: 0 };
  return { ...occurrence, aggregateKey, ...key, ...progress };
}

/** A DNS subdomain, whatever the object is called. */
function eventName(objectName: string, now: number): string {
  const labels = objectName.toLowerCase().slice(0, 200).split(".");
  const stem = labels.map((label) => label.replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "")).filter(Boolean);
  return [...stem, Math.floor(now).toString(16) + randomBytes(4).toString("hex")].join(".");
}
