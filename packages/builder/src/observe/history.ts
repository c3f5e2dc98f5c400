import type { RunReport } from "../types/report.ts";
import { lruMap } from "../util/lru.ts";

const keysKept = 1000;
const reportsPerKey = 3;
const latestReports = 20;
const longestMessage = 1024;

/** A controller's last reconciles, in bounded memory. */
export class ReconcileHistory {
  readonly latest: RunReport[] = [];
  readonly #byKey = lruMap<RunReport[]>(keysKept);

  record(id: string, given: RunReport): void {
    const report = { ...given, message: given.message?.slice(0, longestMessage) };
    this.#byKey.set(id, [...this.of(id).slice(1 - reportsPerKey), report]);
    if (this.latest.push(report) > latestReports) this.latest.shift();
  }

  of(id: string): readonly RunReport[] {
    return this.#byKey.peek(id) ?? [];
  }
}
