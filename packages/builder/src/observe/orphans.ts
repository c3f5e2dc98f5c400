import { helpAt } from "@keelson/api";
import type { Logger } from "@keelson/api";
import type { OrphanReport } from "../types/report.ts";
import type { ControllerMetrics } from "./metrics.ts";

const mostReported = 50;

/** The children that stay although their owner is absent. They are told of in the log, a metric and `explain`. */
export class Orphans {
  readonly #log: Logger;
  readonly #byKey = new Map<string, readonly OrphanReport[]>();

  constructor(log: Logger, metrics: ControllerMetrics) {
    this.#log = log;
    const count = (): number => this.#byKey.values().reduce((sum, { length }) => sum + length, 0);
    metrics.gauge("keelson_orphaned_children", "Children that stay although their owner is absent", count);
  }

  get reports(): OrphanReport[] {
    return [...this.#byKey.values()].flat().slice(0, mostReported);
  }

  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  of(key: string): readonly OrphanReport[] {
    return this.#byKey.get(key) ?? [];
  }

  /** Says which orphans name a key now, and logs those that are new. */
  set(key: string, orphans: readonly OrphanReport[]): void {
    const known = new Set(this.of(key).map(({ object }) => object));
    if (orphans.length > 0) this.#byKey.set(key, orphans);
    else this.#byKey.delete(key);
    for (const { object, owner } of orphans.filter(({ object }) => !known.has(object))) {
      this.#log.warn(
        { object, owner, ...helpAt("a-child-outlives-its-owner") },
        `${object} stays, though the ${owner} that it was made for is gone, as after a restore or an orphaning delete. ` +
          "An owner of that name takes it back; if none is to come, delete it",
      );
    }
  }

  delete(key: string, object: string): void {
    const others = this.of(key).filter((each) => each.object !== object);
    this.set(key, others);
  }
}
