import type { ReconcileResult, RunReport } from "../types/report.ts";
import { lruMap } from "../util/lru.ts";

const keysKept = 1000;
/** The keys whose last reconcile did not end well are the ones asked about, so the others give way, down to this many. */
const fewestDone = 250;
const reportsKept = 3000;
const reportsPerKey = { fewest: 3, most: 20 };
const latestReports = 20;
const longestMessage = 1024;
const unsettledKept = 50_000;

/** How a key's last reconcile ended, and since when none has been done, in Unix milliseconds. */
export interface Unsettled extends ReconcileResult {
  readonly since: number;
}

/** A controller's last reconciles, in bounded memory. */
export class ReconcileHistory {
  readonly latest: RunReport[] = [];
  /** The keys that are not done, where no condition can be relied on to say so. */
  readonly unsettled = lruMap<Unsettled>(unsettledKept);
  readonly #done = lruMap<RunReport[]>(keysKept);
  readonly #others = lruMap<RunReport[]>(keysKept);

  record(id: string, given: RunReport): void {
    const long = given.message !== undefined && given.message.length > longestMessage;
    const report = long ? { ...given, message: given.message.slice(0, longestMessage) } : given;
    const share = Math.floor(reportsKept / (this.#done.size + this.#others.size + 1));
    const room = Math.min(Math.max(share, reportsPerKey.fewest), reportsPerKey.most);
    const reports = [...this.all(id).slice(1 - room), report];
    const done = report.result === "done";
    (done ? this.#others : this.#done).delete(id);
    (done ? this.#done : this.#others).set(id, reports);
    if (this.#done.size + this.#others.size > keysKept)
      (this.#done.size > fewestDone ? this.#done : this.#others).pop();
    if (this.latest.push(report) > latestReports) this.latest.shift();
  }

  /** The last three, oldest first. */
  of(id: string): readonly RunReport[] {
    return this.all(id).slice(-reportsPerKey.fewest);
  }

  /** The fewer keys a controller has, the more reports each has. */
  all(id: string): readonly RunReport[] {
    return this.#done.peek(id) ?? this.#others.peek(id) ?? [];
  }
}
