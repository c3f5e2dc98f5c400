// Divides explore's faults, for tests that try each half by itself.

/** Restores, orphaning deletes and missed children. */
export function atRest(fault: string): boolean {
  return /^(restore|live restore|orphaning delete|stripped labels) /.test(fault);
}

/** Crashes, lost replies, downtime and stale caches. */
export function inFlight(fault: string): boolean {
  return !atRest(fault);
}

/** Both, with words for a test's name. */
export const halves = [
  ["crashes, lost replies and stale caches", inFlight],
  ["restores, orphaning deletes and missed children", atRest],
] as const;
