import { parseDuration, systemClock } from "@keelson/api";
import type { Clock, Duration } from "@keelson/api";

/** A clock that runs with real time, and can also jump ahead. */
export interface TestClock extends Clock {
  /**
   * Jumps ahead and fires each timer that falls due, once, in order. Await `settled()` for the work that they start.
   *
   * @example
   * ```ts
   * t.clock.advance("1h");
   * await t.settled();
   * ```
   */
  advance(by: Duration): void;
}

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
  disarm?: () => void;
}

/** The harness's `TestClock`. */
export class OffsetClock implements TestClock {
  readonly #timers = new Set<Timer>();
  /** How far its date was from the real one when it was made. */
  readonly #shift: number;
  #offset = 0;

  constructor(start?: Date) {
    this.#shift = start === undefined ? 0 : start.getTime() - systemClock.now();
    if (Number.isNaN(this.#shift))
      throw new RangeError('The option now is an invalid Date. Give one such as new Date("2030-01-01T22:00:00Z")');
  }

  now(): number {
    return systemClock.now() + this.#shift + this.#offset;
  }

  monotonic(): number {
    return systemClock.monotonic() + this.#offset;
  }

  after(ms: number, callback: () => void): () => void {
    const timer: Timer = { dueAt: this.monotonic() + ms, callback };
    this.#timers.add(timer);
    this.#arm(timer);
    return () => this.#drop(timer);
  }

  advance(by: Duration): void {
    const ms = parseDuration(by);
    if (ms < 0) throw new RangeError(`A clock cannot go back, so it cannot advance by ${by}`);
    this.#offset += ms;
    for (const timer of [...this.#timers].toSorted((a, b) => a.dueAt - b.dueAt)) {
      if (!this.#timers.has(timer)) continue;
      if (timer.dueAt <= this.monotonic()) this.#fire(timer);
      else this.#arm(timer);
    }
  }

  /** The milliseconds until the next timer fires, or `Infinity`. */
  get untilNext(): number {
    return [...this.#timers].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity) - this.monotonic();
  }

  #arm(timer: Timer): void {
    timer.disarm?.();
    timer.disarm = systemClock.after(timer.dueAt - this.monotonic(), () => this.#fire(timer));
  }

  #fire(timer: Timer): void {
    this.#drop(timer);
    timer.callback();
  }

  #drop(timer: Timer): void {
    timer.disarm?.();
    this.#timers.delete(timer);
  }
}
