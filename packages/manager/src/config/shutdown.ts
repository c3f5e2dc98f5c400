import type { ResolvedOptions } from "./options.ts";

/** The fixed parts of a shutdown, in milliseconds. */
export const gracePeriods = {
  /** From `forceSignal` until an execution is abandoned. */
  forced: 2000,
  /** For a lingering server to answer the requests that it has. */
  lastRequests: 2000,
  /** For the request that releases the Lease. */
  release: 2000,
  /** For the last Events, and for closing servers and connections. */
  close: 2000,
} as const;

/** When, after a shutdown has begun, lingering runnables and their keepers are forced to end. */
export function shutdownDeadline({ drainTimeout, shutdownDelay }: ResolvedOptions): number {
  return Math.max(drainTimeout + gracePeriods.forced, shutdownDelay) + gracePeriods.lastRequests;
}

/** The longest that a shutdown takes. */
export function shutdownBudget(options: ResolvedOptions): number {
  return shutdownDeadline(options) + gracePeriods.forced + gracePeriods.release + gracePeriods.close;
}
