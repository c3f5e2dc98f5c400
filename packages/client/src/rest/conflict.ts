import { backoffDelay, sleep, systemClock, type Backoff, type Clock } from "@keelson/api";
import { isApiError } from "../errors/errors.ts";

const backoff: Backoff = { initial: 10, max: 500, jitter: [0.5, 1.5] };

/** Options of `retryOnConflict`. */
export interface RetryOnConflictOptions {
  /** How many times to try in all. Default: 8. */
  readonly attempts?: number;
  /** Ends the retries. */
  readonly signal?: AbortSignal;
  /** The clock of the pauses. Default: real time. */
  readonly clock?: Clock;
}

/**
 * Runs `attempt` again, after a short and growing pause, while it fails with a `Conflict`. It must read afresh.
 *
 * @example
 * ```ts
 * await retryOnConflict(async () => {
 *   const map = await client.get(ConfigMap, { namespace: "shop", name: "settings" });
 *   if (map) await client.update(ConfigMap, { ...map, data: { ...map.data, mode: "fast" } });
 * });
 * ```
 */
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
    await sleep(clock, backoffDelay(backoff, tried - 1), signal);
  }
}
