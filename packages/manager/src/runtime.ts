// The parts of a manager that has connected, and what takes several of them at once.
import { sleep, systemClock } from "@keelson/api";
import type { ConnectedCluster } from "./cluster/cluster.ts";
import type { Candidacy } from "./election/elector.ts";
import type { Inspection } from "./observability/inspection.ts";
import type { Description } from "./rbac/describe.ts";
import { gateReports } from "./supervisor/reports.ts";
import type { Supervisor } from "./supervisor/supervisor.ts";

/** The parts that a manager has once it has connected. */
export interface ManagerRuntime {
  readonly description: Description;
  readonly cluster: ConnectedCluster;
  /** Absent without leader election. */
  readonly elector: Candidacy | undefined;
  readonly supervisor: Supervisor;
}

/** Stops the runnables. The Lease is renewed while leader-only work drains, and released as soon as it has. */
export async function drain({ supervisor, elector }: ManagerRuntime): Promise<void> {
  elector?.stopCampaigning();
  await Promise.all([
    supervisor.shutDown(),
    supervisor.leaderWorkEnded().then((release) => elector?.close({ release })),
  ]);
}

export function statusOf({
  cluster,
  supervisor,
  elector,
}: ManagerRuntime): Pick<Inspection, "leading" | "buckets" | "gates" | "watches"> {
  return {
    leading: elector?.isOpen ?? true,
    ...(elector?.buckets && { buckets: elector.buckets }),
    gates: gateReports(supervisor, elector),
    watches: cluster.watchReports(),
  };
}

/** Resolves after a whole catch-up of the watches during which nothing else happened. `writes` counts the writes so far. */
export async function untilIdle(
  { cluster, supervisor, elector }: ManagerRuntime,
  writes: () => number,
  signal: AbortSignal,
): Promise<void> {
  const busy = (): boolean => supervisor.busy || cluster.calls.inFlight > 0 || (elector?.undecided ?? false);
  for (;;) {
    signal.throwIfAborted();
    if (busy()) {
      // Real time: a test may hold the other clocks still.
      await sleep(systemClock, 5, signal);
      continue;
    }
    const before = supervisor.changes + writes();
    await cluster.cache.catchUp(signal);
    await new Promise(setImmediate);
    if (!busy() && supervisor.changes + writes() === before) return;
  }
}
