// Divides explore's faults, for tests that try each half by itself.
import type { ExploreOptions } from "keelson/testing";
import { seeded } from "../../packages/controlplane/test/support.ts";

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

/** For an operator with hundreds of writes: every fault at rest, and a new sample of those in flight at each run. */
export function affordable(only: (fault: string) => boolean): Pick<ExploreOptions, "only" | "sample" | "seed"> {
  return only === atRest ? { only } : { only, sample: 30, seed: seeded().seed };
}
