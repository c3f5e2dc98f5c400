import type { ResolvedOptions } from "./options.ts";

/** The fixed parts of a shutdown, in milliseconds. */
export const grace = {
  /** From `forceSignal` until a run is given up on. */
  forced: 2000,
  /** For a lingering server to answer the requests that it has. */
  lastRequests: 2000,
  /** For the request that releases the Lease. */
  release: 2000,
  /** For the last Events, and for closing servers and connections. */
  close: 2000,
} as const;

/** When, after a shutdown has begun, lingering runs and their keepers are forced to end. */
export function lastCall({ drainTimeout, shutdownDelay }: ResolvedOptions): number {
  return Math.max(drainTimeout + grace.forced, shutdownDelay) + grace.lastRequests;
}

/** The longest that a shutdown takes. */
export function shutdownBudget(options: ResolvedOptions): number {
  return lastCall(options) + grace.forced + grace.release + grace.close;
}
