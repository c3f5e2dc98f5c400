import { paced } from "@keelson/api";
import type { Condition } from "@keelson/api";
import type { ObjectState, ObjectSummary, RunContext } from "@keelson/manager";
import { BoundedLabels } from "./bounded-labels.ts";

/** Each pair of a condition's type and reason is up to three series. */
const mostPairs = 100;

/** One object, or one key of a controller that has no kind. */
export interface Counted {
  readonly summary: ObjectSummary;
  readonly conditions: readonly Condition[];
}

type Labels = Record<"controller" | "condition" | "status" | "reason", string>;

/** Counts a controller's objects at each scrape, in slices. Returns a function that removes the series. */
export function observeCensus(
  { metrics, clock, signal, name: controller }: Pick<RunContext, "metrics" | "clock" | "signal" | "name">,
  reported: string | undefined,
  each: () => Iterable<Counted | undefined> | undefined,
): () => void {
  const byState = metrics.gauge({
    name: "keelson_objects",
    help: "Objects that a controller serves, by how they stand",
    labelNames: ["controller", "state"],
  });
  const byCondition = metrics.gauge({
    name: "keelson_object_conditions",
    help: "Objects that have a condition, by its status and reason",
    labelNames: ["controller", "condition", "status", "reason"],
  });
  const oldest = metrics.gauge({
    name: "keelson_oldest_unready_seconds",
    help: "How long the object that has been unready the longest has been so. 0 if all are ready or paused",
    labelNames: ["controller"],
  });
  // Others' conditions must not use up the room of the one that the controller reports.
  const pairs = { reported: new BoundedLabels(mostPairs), others: new BoundedLabels(mostPairs) };
  let removers: (() => void)[] = [];
  let counting: Promise<void> | undefined;

  async function count(objects: Iterable<Counted | undefined>): Promise<void> {
    const states: Record<ObjectState, number> = {
      ready: 0,
      pending: 0,
      waiting: 0,
      failing: 0,
      stalled: 0,
      deleting: 0,
      paused: 0,
    };
    const series = new Map<string, { readonly labels: Labels; count: number }>();
    let earliest = Infinity;
    await paced(objects, signal, (object) => {
      if (!object) return;
      const { summary, conditions } = object;
      states[summary.state]++;
      earliest = Math.min(earliest, summary.since ?? Infinity);
      for (const { type, status: given, reason = "" } of conditions) {
        const status = given === "True" || given === "False" ? given : "Unknown";
        const pair = `${type.length} ${type} ${reason}`;
        const named = pairs[type === reported ? "reported" : "others"].admits(pair);
        const condition = named || type === reported ? type : "other";
        const id = named ? `${status} ${pair}` : `${status} other ${condition}`;
        const known = series.get(id);
        if (known) known.count++;
        else series.set(id, { labels: { controller, condition, status, reason: named ? reason : "other" }, count: 1 });
      }
    });
    removeAll();
    for (const [state, count] of Object.entries(states)) {
      byState.set({ controller, state }, count);
      removers.push(() => byState.remove({ controller, state }));
    }
    for (const { labels, count } of series.values()) {
      byCondition.inc(labels, count);
      removers.push(() => byCondition.remove(labels));
    }
    oldest.set({ controller }, Math.max(0, clock.now() - earliest) / 1000);
    removers.push(() => oldest.remove({ controller }));
  }

  function removeAll(): void {
    for (const remove of removers) remove();
    removers = [];
  }

  const stop = metrics.onScrape(() => {
    const objects = each();
    if (!objects) return undefined;
    return (counting ??= count(objects)
      .catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)))
      .finally(() => (counting = undefined)));
  });
  return () => {
    stop();
    removeAll();
  };
}
