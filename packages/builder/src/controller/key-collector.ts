import { Pace } from "@keelson/api";
import type { Services } from "../services.ts";

const fewestRuns = 64;

/** Of the keys that nothing yields any more, so many may go on waiting for what they read. */
const mostWaiting = 256;

/**
 * Forgets what was read for the keys of a `forKeys` controller that nothing yields any more, as a restart would. A mapper
 * may be any function, so only a walk over all that is watched tells which they are. One is made after half as many
 * runs as the last found keys, so its cost for each run is constant.
 */
export class KeyCollector {
  readonly #services: Services;
  readonly #isIdle: (key: string) => boolean;
  /** The keys whose last run was `waiting`, oldest first. */
  readonly #waiting = new Set<string>();
  /** During a walk, the keys that it has yet to find, and that have not run since it began. */
  #unseen: Set<string> | undefined;
  #runsLeft = fewestRuns;

  /** `isIdle` says that a key is not running, queued or on a timer. */
  constructor(services: Services, isIdle: (key: string) => boolean) {
    this.#services = services;
    this.#isIdle = isIdle;
  }

  ran(key: string, waiting: boolean): void {
    this.#unseen?.delete(key);
    this.#waiting.delete(key);
    if (waiting && this.#services.dependencies.has(key)) this.#waiting.add(key);
    if (--this.#runsLeft <= 0) void this.collect();
  }

  async collect(): Promise<void> {
    const { dependencies, watches, kept, context } = this.#services;
    if (this.#unseen) return;
    const unseen = (this.#unseen = new Set(dependencies.keys()));
    const pace = new Pace();
    let found = 0;
    this.#runsLeft = 0;
    for (const key of unseen.size > 0 ? watches.eachKey() : []) {
      found++;
      unseen.delete(key);
      if (pace.due) await pace.rest();
      if (context.signal.aborted) return;
    }
    for (const key of [...this.#waiting].filter((each) => unseen.has(each)).slice(-mostWaiting)) unseen.delete(key);
    for (const key of unseen) {
      if (this.#isIdle(key) && !kept.has(key)) {
        dependencies.replace(key, []);
        this.#waiting.delete(key);
      }
      if (pace.due) await pace.rest();
    }
    this.#unseen = undefined;
    // Runs during the walk count towards the next one.
    this.#runsLeft += Math.max(fewestRuns, found / 2);
    if (this.#runsLeft <= 0 && !context.signal.aborted) void this.collect();
  }
}
