import type { Gauge } from "prom-client";
import type { Inspection, RunnableReport } from "../inspection.ts";
import type { Metrics } from "../../runnable/runnable.ts";

/** Publishes leadership, runnables, gates and watches at each scrape, so that a series ends with what it describes. */
export function observeManager(
  metrics: Metrics,
  lease: string | undefined,
  read: () => Pick<Inspection, "leading" | "gates" | "watches"> & {
    readonly runnables: readonly Pick<RunnableReport, "name" | "state">[];
    readonly leaseFailing: boolean;
  },
): () => void {
  const gauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> =>
    metrics.gauge({ name, help, labelNames });
  const leader = gauge("leader_election_master_status", "1 while this replica holds the Lease, else 0.", "name");
  const leaseError = gauge("keelson_lease_error", "1 while the Lease cannot be taken or renewed, else 0.", "name");
  const idle = gauge(
    "keelson_runnable_not_running",
    "1 while a runnable waits, backs off or stops.",
    "runnable",
    "state",
  );
  const open = gauge("keelson_gate_open", "1 while a gate is open, else 0.", "gate");
  const state = gauge("keelson_watch_state", "1 for the state that a watch is in.", "watch", "state");
  const failing = gauge("keelson_watch_error", "1 while a watch cannot list or watch, else 0.", "watch");
  const silent = gauge("keelson_watch_silent_seconds", "Time since a watch last heard from the API server.", "watch");
  const objects = gauge("keelson_watch_objects", "Objects that a watch holds in memory.", "watch");

  return metrics.onScrape(() => {
    const { leading, leaseFailing, runnables, gates, watches } = read();
    for (const each of [idle, open, state, failing, silent, objects]) each.reset();
    if (lease) leader.set({ name: lease }, Number(leading));
    if (lease) leaseError.set({ name: lease }, Number(leaseFailing));
    for (const each of runnables) {
      if (each.state !== "running" && each.state !== "finished")
        idle.set({ runnable: each.name, state: each.state }, 1);
    }
    // Where several share a name, the worst is written last.
    for (const gate of gates.toSorted((a, b) => Number(b.open) - Number(a.open))) {
      open.set({ gate: gate.name }, Number(gate.open));
    }
    for (const each of watches.toSorted((a, b) => a.silentFor - b.silentFor)) {
      const watch = each.name;
      state.set({ watch, state: each.state }, 1);
      failing.set({ watch }, Number(each.state === "forbidden" || each.state === "failing"));
      silent.set({ watch }, each.silentFor / 1000);
      objects.inc({ watch }, each.objects);
    }
  });
}
