import { backoffDelay, sleep } from "@keelson/api";
import type { RunContext } from "@keelson/manager";

const backoff = { initial: 250, max: 30_000 };

/**
 * Thrown through a mapper whose `lookup.list` needs objects that are not in memory. A mapper cannot wait, so it is
 * called again once they are.
 */
export class NotLoadedError extends Error {
  constructor(kind: string) {
    super(`The ${kind} objects for this lookup are being fetched. The mapper is called again when they are in.`);
  }
}

/** The calls of mappers that wait for objects to be fetched. */
export class PendingMappers {
  readonly #context: RunContext;
  readonly #waiting: { readonly loading: Promise<unknown>; readonly again: () => void }[] = [];
  #working = false;

  constructor(context: RunContext) {
    this.#context = context;
  }

  get busy(): boolean {
    return this.#working;
  }

  /** PendingCalls `again` once `loading` has ended. After a failure that comes later, and asks for the objects anew. */
  add(loading: Promise<unknown>, again: () => void): void {
    loading.catch(() => {});
    this.#waiting.push({ loading, again });
    if (!this.#working) void this.#work();
  }

  async #work(): Promise<void> {
    const { clock, signal, log } = this.#context;
    this.#working = true;
    for (let failures = 0; this.#waiting.length > 0 && !signal.aborted;) {
      const batch = this.#waiting.splice(0);
      try {
        await Promise.all(batch.map(({ loading }) => loading));
        failures = 0;
      } catch (error) {
        if (!signal.aborted) log.error({ err: error }, "A mapper waits for objects that could not be listed");
        await sleep(clock, backoffDelay(backoff, failures++), signal);
      }
      if (!signal.aborted) for (const { again } of batch) again();
    }
    this.#working = false;
  }
}
