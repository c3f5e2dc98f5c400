import { sleep, systemClock, type Clock } from "@keelson/api";
import { isApiError } from "../errors/errors.ts";

/** Options of `retryOnConflict`. */
export interface RetryOnConflictOptions {
  /** How many times to try in all. Default: 8. */
  readonly attempts?: number;
  readonly signal?: AbortSignal;
  readonly clock?: Clock;
}

/** Runs `attempt` again, after a short and growing pause, while it fails with a `Conflict`. It must read afresh. */
export async function retryOnConflict<T>(
  attempt: () => Promise<T>,
  { attempts = 8, signal, clock = systemClock }: RetryOnConflictOptions = {},
): Promise<T> {
  for (let tried = 1; ; tried++) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (!(tried < attempts && isApiError(error, "Conflict"))) throw error;
    }
    await sleep(clock, Math.min(500, 5 * 2 ** tried) * (0.5 + Math.random()), signal);
  }
}
