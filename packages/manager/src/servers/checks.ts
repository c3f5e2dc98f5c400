// The checks behind /healthz and /readyz. Liveness fails only for what a restart can cure, so never for an outage of
// the API server, and readiness never needs leadership.
import { formatDuration } from "@keelson/api";
import type { Cache } from "@keelson/cache";
import type { ConnectedCluster } from "../cluster/cluster.ts";
import type { Description } from "../rbac/describe.ts";
import type { Check } from "../runnable/runnable.ts";
import type { ManagedRunnable } from "../supervisor/state.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";

export type Probe = "healthz" | "readyz";

/** The names that the built-in checks take. */
const builtInChecks: Record<Probe, readonly string[]> = {
  healthz: ["ping", "watches", "leader-work", "stuck-work"],
  readyz: ["ping", "shutdown", "informer-sync"],
};

/** A healthy watch of a quiet kind may get no bookmark, and so say nothing until it is renewed, after up to 10 min. */
const staleAfter = 720_000;

/** A watch has had time to recover once the API server has been answering for this long. */
const recoveryTime = 180_000;

/** Throws unless one more check may have this name. */
export function assertCheckName(probe: Probe, name: string, added: ReadonlyMap<string, Check>): void {
  if (!/^[\w.-]+$/.test(name))
    throw new Error(`A check's name is letters, digits, "_", "." and "-", unlike ${JSON.stringify(name)}`);
  if (added.has(name) || builtInChecks[probe].includes(name))
    throw new Error(`There is already a ${probe} check named "${name}"`);
}

/** The built-in checks, those that were added to the manager, and those of the runnables. */
export function checksOf(
  probe: Probe,
  parts: { readonly cluster: ConnectedCluster; readonly supervisor: Supervisor; readonly description: Description },
  added: ReadonlyMap<string, Check>,
): Map<string, Check> {
  const { cluster, supervisor, description } = parts;
  const builtIn = probe === "healthz" ? liveness(cluster, supervisor.registry.all) : readiness(supervisor, description);
  const checks = new Map<string, Check>([...Object.entries(builtIn), ...added]);
  for (const { spec, name, scope } of supervisor.registry.all) {
    for (const [check, run] of Object.entries(spec.runnable[probe] ?? {})) {
      checks.set(scope || checks.has(check) ? `${name}/${check}` : check, run);
    }
  }
  return checks;
}

/** The built-in checks of /healthz. */
export function liveness(
  cluster: { readonly cache: Pick<Cache, "status">; readonly reachableFor: number },
  runnables: ReadonlySet<ManagedRunnable>,
): Record<string, Check> {
  return {
    ping() {},
    watches() {
      if (cluster.reachableFor < recoveryTime) return;
      const stale = cluster.cache
        .status()
        .find(({ state, silentFor }) => state === "watching" && silentFor > staleAfter);
      if (!stale) return;
      const silence = formatDuration(Math.round(stale.silentFor));
      throw new Error(`the watch of ${stale.name} has been silent for ${silence}, although the API server answers`);
    },
    "leader-work"() {
      const stuck = [...runnables]
        .filter(({ execution }) => execution?.stopping?.outlivedLease)
        .map(({ name }) => name);
      if (stuck.length > 0) throw new Error(`the lease is lost, but these have not stopped: ${stuck.join(", ")}`);
    },
    "stuck-work"() {
      const reasons = [...runnables].flatMap((each) => whyStuck(each).map((why) => `${each.name}: ${why}`));
      if (reasons.length > 0) throw new Error(reasons.join("; "));
    },
  };
}

/** Why only a restart of the process can make a runnable work again. */
function whyStuck({ state, execution, wanted }: ManagedRunnable): string[] {
  if (!execution || !wanted) return [];
  if (state.name === "stopping" && state.ignoresForce)
    return ["it cannot start again, since its last run never stopped"];
  return execution.inspectors.flatMap((each) => each.stuck?.() ?? []);
}

function readiness(supervisor: Supervisor, description: Description): Record<string, Check> {
  const synced = (): void => {
    // What is added for one object must not take the whole replica out of service.
    const fixed = [...supervisor.registry.all].filter(isFixed);
    const unsynced = new Set(fixed.flatMap(({ warmup }) => warmup.unsynced));
    if (unsynced.size > 0) throw new Error(`not yet listed: ${[...unsynced].join(", ")}`);
  };
  // A list can need this replica's own conversion webhook, which is reached only once it is ready.
  const advisory = description.webhooks.length + description.conversions.length > 0;
  return {
    ping() {},
    shutdown() {
      if (supervisor.shuttingDown) throw new Error("the manager is stopping");
    },
    "informer-sync": Object.assign(synced, { advisory }),
  };
}

function isFixed({ owner, scope }: ManagedRunnable): boolean {
  return !owner || (owner.managed === scope && isFixed(scope));
}
