import { compareVersions, Pace } from "@keelson/api";

const firstDelay = 100;
const longestDelay = 10_000;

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

/** The jittered delay, in milliseconds, after this many failures in a row. */
export function backoff(failures: number): number {
  return Math.min(longestDelay, firstDelay * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
}

/** Settles as `promise` does, or rejects as soon as `signal` is aborted. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Whether `version` is known to be `target` or later. */
export function reached(version: string | undefined, target: string): boolean {
  return version !== undefined && (compareVersions(version, target) ?? -1) >= 0;
}

/** Lets callers wait for conditions on some state, whose owner calls `check` after changing it. */
export class Conditions {
  readonly #waiters = new Set<() => void>();

  /** Resolves once `holds`. Rejects only when aborted. */
  until(holds: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const look = (): void => {
        if (signal.aborted) reject(signal.reason);
        else if (holds()) resolve();
        else return;
        this.#waiters.delete(look);
        signal.removeEventListener("abort", look);
      };
      this.#waiters.add(look);
      signal.addEventListener("abort", look);
      look();
    });
  }

  /** Looks at every awaited condition again. */
  check(): void {
    if (this.#waiters.size > 0) for (const look of this.#waiters) look();
  }
}
