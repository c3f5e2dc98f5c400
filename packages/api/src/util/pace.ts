import { setImmediate as nextTurn } from "node:timers/promises";

const sliceMs = 4;

/**
 * Cuts long work into slices, between which the event loop runs: `if (pace.due) await pace.rest()`.
 *
 * A slice is a length of time, not a count: while the collector marks, or the CPU is shared, the same work takes twenty
 * times as long. It is real time on the thread, so no injected clock applies.
 */
export class Pace {
  #end = performance.now() + sliceMs;

  /** Whether this slice is used up. */
  get due(): boolean {
    return performance.now() > this.#end;
  }

  /** Lets the event loop run, and begins the next slice. */
  async rest(): Promise<void> {
    await nextTurn();
    this.#end = performance.now() + sliceMs;
  }
}

/** Calls `visit` for each item, and lets the event loop run between slices. Throws if aborted meanwhile. */
export async function paced<T>(items: Iterable<T>, signal: AbortSignal, visit: (item: T) => void): Promise<void> {
  const pace = new Pace();
  signal.throwIfAborted();
  for (const item of items) {
    visit(item);
    if (pace.due) await pace.rest();
    signal.throwIfAborted();
  }
}
