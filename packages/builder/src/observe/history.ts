import { Recent } from "../util/bounded-map.ts";
import type { RunReport } from "../types/report.ts";

const keysKept = 1000;
const runsForEachKey = 3;
const latestRuns = 20;
const longestMessage = 1024;

/** A controller's last runs, in bounded memory. */
export class Journal {
  readonly latest: RunReport[] = [];
  readonly #byKey = new Recent<RunReport[]>(keysKept);

  record(id: string, run: RunReport): void {
    const report = { ...run, message: run.message?.slice(0, longestMessage) };
    this.#byKey.set(id, [...this.runsOf(id).slice(1 - runsForEachKey), report]);
    if (this.latest.push(report) > latestRuns) this.latest.shift();
  }

  runsOf(id: string): readonly RunReport[] {
    return this.#byKey.get(id) ?? [];
  }
}
