import { setImmediate as turn } from "node:timers/promises";

/** A clock that moves only when it is told to. */
export function manualClock() {
  const start = Date.now();
  const timers = new Set<{ due: number; callback: () => void }>();
  let elapsed = 0;
  return {
    timers,
    now: () => start + elapsed,
    monotonic: () => elapsed,
    after(ms: number, callback: () => void) {
      const timer = { due: elapsed + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    /** Jumps ahead, so that timers fire late, as they do after a blocked event loop. */
    async advance(ms: number) {
      elapsed += ms;
      for (const timer of Array.from(timers)) if (timer.due <= elapsed && timers.delete(timer)) timer.callback();
      await turn();
    },
  };
}
