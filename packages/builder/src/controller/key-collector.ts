import { Pace } from "@keelson/api";
import type { Dependencies } from "../triggers/dependencies.ts";
import type { Watches } from "../triggers/watches.ts";

const leastInterval = 64;

/** Of the keys that nothing yields any more, so many may go on waiting for what they read. */
const mostWaiting = 256;

/**
 * Forgets what was read for the keys of a `forKeys` controller that nothing yields any more, as a restart would. A
 * mapper may be any function, so only a walk over all that is watched tells which they are. One is made after half as
 * many reconciles as the last found keys, so its cost for each reconcile is constant.
 */
export class KeyCollector {
  readonly #dependencies: Dependencies;
  readonly #watches: Watches;
  readonly #signal: AbortSignal;
  readonly #isInUse: (key: string) => boolean;
  /** The keys whose last reconcile was `waiting`, oldest first. */
  readonly #waiting = new Set<string>();
  /** During a walk, the keys that it has yet to find, and that have not been reconciled since it began. */
  #unseen: Set<string> | undefined;
  #untilNextWalk = leastInterval;

  /** `isInUse` says that a key is being reconciled, queued or on a timer, or keeps a runnable. */
  constructor(dependencies: Dependencies, watches: Watches, signal: AbortSignal, isInUse: (key: string) => boolean) {
    this.#dependencies = dependencies;
    this.#watches = watches;
    this.#signal = signal;
    this.#isInUse = isInUse;
  }

  onReconciled(key: string, waiting: boolean): void {
    this.#unseen?.delete(key);
    this.#waiting.delete(key);
    if (waiting && this.#dependencies.has(key)) this.#waiting.add(key);
    if (--this.#untilNextWalk <= 0) void this.collect();
  }

  async collect(): Promise<void> {
    if (this.#unseen) return;
    const unseen = (this.#unseen = new Set(this.#dependencies.keys()));
    const pace = new Pace();
    let found = 0;
    this.#untilNextWalk = 0;
    for (const key of unseen.size > 0 ? this.#watches.eachKey() : []) {
      found++;
      unseen.delete(key);
      if (pace.due) await pace.rest();
      if (this.#signal.aborted) return;
    }
    for (const key of [...this.#waiting].filter((each) => unseen.has(each)).slice(-mostWaiting)) unseen.delete(key);
    for (const key of unseen) {
      if (!this.#isInUse(key)) {
        this.#dependencies.replace(key, []);
        this.#waiting.delete(key);
      }
      if (pace.due) await pace.rest();
    }
    this.#unseen = undefined;
    // Reconciles during the walk count towards the next one.
    this.#untilNextWalk += Math.max(leastInterval, found / 2);
    if (this.#untilNextWalk <= 0 && !this.#signal.aborted) void this.collect();
  }
}
