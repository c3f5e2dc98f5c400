import type { RunContext } from "@keelson/manager";
import type { OrphanReport } from "../types/report.ts";

const mostReported = 50;

/** The children that stay although their owner is absent. They are told of in the log, a metric and `explain`. */
export class Orphans {
  readonly #context: RunContext;
  readonly #byKey = new Map<string, readonly OrphanReport[]>();
  readonly #stopScraping: () => void;

  constructor(context: RunContext) {
    this.#context = context;
    const labels = { controller: context.name };
    const gauge = context.metrics.gauge({
      name: "keelson_orphaned_children",
      help: "Children that stay although their owner is absent",
      labelNames: ["controller"],
    });
    const count = (): number => this.#byKey.values().reduce((sum, { length }) => sum + length, 0);
    const stop = context.metrics.onScrape(() => gauge.set(labels, count()));
    this.#stopScraping = () => {
      stop();
      gauge.remove(labels);
    };
  }

  get reports(): OrphanReport[] {
    return this.#byKey
      .values()
      .flatMap((orphans) => orphans)
      .take(mostReported)
      .toArray();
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
      this.#context.log.warn(
        { object, owner },
        `${object} stays, though the ${owner} that it was made for is gone, as after a restore or an orphaning delete. ` +
          "An owner of that name takes it back; if none is to come, delete it",
      );
    }
  }

  delete(key: string, object: string): void {
    this.set(
      key,
      this.of(key).filter((each) => each.object !== object),
    );
  }

  close(): void {
    this.#stopScraping();
  }
}
