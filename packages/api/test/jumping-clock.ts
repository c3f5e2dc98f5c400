import { systemClock } from "../src/index.ts";

/** A clock that runs with real time and can jump, so that a test can have deadlines that no stall reaches. */
export function jumpingClock() {
  const rearms = new Set<() => void>();
  let ahead = 0;
  const monotonic = () => systemClock.monotonic() + ahead;
  return {
    now: () => systemClock.now() + ahead,
    monotonic,
    after(ms: number, callback: () => void) {
      const due = monotonic() + ms;
      const cancel = () => (rearms.delete(rearm), disarm());
      const arm = () => systemClock.after(Math.max(0, due - monotonic()), () => (cancel(), callback()));
      const rearm = () => void (disarm(), (disarm = arm()));
      let disarm = arm();
      rearms.add(rearm);
      return cancel;
    },
    /** The timers that fall due fire in a later turn. */
    jump(ms: number) {
      ahead += ms;
      for (const rearm of rearms) rearm();
    },
  };
}
