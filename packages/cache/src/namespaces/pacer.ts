// A thousand namespaces must not list all at once, nor each ask for every kind again and again while it is forbidden.
import { sleep } from "@keelson/api";
import type { Clock } from "@keelson/api";
import type { Pacer } from "../reflector/deps.ts";
import type { WatchScope } from "../scope/scope.ts";
import { Semaphore } from "./semaphore.ts";

// The server holds a consistent list for up to 100 ms while its own cache catches up, so these decide how long a start
// and a failover take. A list may bring a page of large objects, and a comparison brings only names.
const concurrentLists = 64;
const concurrentComparisons = 200;
/** How long a forbidden watch waits while another of its namespace does the asking. */
const parkedFor = 60_000;
/** A scout that has not failed for this long has stopped. It is more than the longest backoff. */
const scoutExpires = 15_000;

/** A namespace that refuses lists. Only its scout keeps asking, and the first success wakes the others. */
interface Refusal {
  scout: WatchScope;
  at: number;
  readonly parked: Set<() => void>;
}

/** Paces the informers that are confined to one namespace. */
export class NamespacePacer implements Pacer {
  readonly #clock: Clock;
  readonly #refusals = new Map<string, Refusal>();
  readonly #lists = new Semaphore(concurrentLists);
  readonly #comparisons = new Semaphore(concurrentComparisons);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async list<T>(scope: WatchScope, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    if (scope.namespace === undefined) return work();
    const result = await this.#lists.run(work, signal);
    this.forget(scope.namespace);
    return result;
  }

  compare<T>(scope: WatchScope, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return scope.namespace === undefined ? work() : this.#comparisons.run(work, signal);
  }

  async backOff(scope: WatchScope, forbidden: boolean, delay: number, signal: AbortSignal): Promise<void> {
    // The scout has been granted, though its kind may not be served.
    if (!forbidden && this.#refusals.get(scope.namespace!)?.scout === scope) this.forget(scope.namespace!);
    if (!forbidden || scope.namespace === undefined) return sleep(this.#clock, delay, signal);
    const at = this.#clock.monotonic();
    const refusal = this.#refusals.get(scope.namespace) ?? { scout: scope, at, parked: new Set() };
    this.#refusals.set(scope.namespace, refusal);
    if (refusal.scout === scope || at - refusal.at > scoutExpires) {
      Object.assign(refusal, { scout: scope, at });
      return sleep(this.#clock, delay, signal);
    }
    const woken = new AbortController();
    const wake = (): void => woken.abort();
    refusal.parked.add(wake);
    await sleep(this.#clock, parkedFor, AbortSignal.any([signal, woken.signal]));
    refusal.parked.delete(wake);
  }

  /** Has a namespace's forbidden watches try again. */
  forget(namespace: string): void {
    for (const wake of this.#refusals.get(namespace)?.parked ?? []) wake();
    this.#refusals.delete(namespace);
  }
}
