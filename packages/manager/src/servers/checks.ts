import { formatDuration } from "@keelson/api";
import type { Cache } from "@keelson/cache";
import type { Description } from "../rbac/describe.ts";
import type { Entry } from "../supervisor/state.ts";
import type { Check } from "../runnable/runnable.ts";

/** What the built-in checks look at. */
export interface HealthSources {
  readonly description: Description;
  readonly entries: ReadonlySet<Entry>;
  readonly cache: Pick<Cache, "status">;
  readonly stopping: () => boolean;
  /** Milliseconds for which the API server has been answering without a gap. */
  readonly answeringFor: () => number;
}

/** The names that the built-in checks take. */
export const builtInChecks = {
  healthz: ["ping", "watches", "leader-work", "stuck-work"],
  readyz: ["ping", "shutdown", "informer-sync"],
} as const;

/** A healthy watch of a quiet kind may get no bookmark, and so say nothing until it is renewed, after up to 10 min. */
const staleAfter = 720_000;

/** A watch has had time to recover once the API server has been answering for this long. */
const recoveryTime = 180_000;

/** The built-in checks, those of the runnables, and the manager's own. */
export function checksOf(
  probe: "healthz" | "readyz",
  sources: HealthSources,
  own: ReadonlyMap<string, Check>,
): Map<string, Check> {
  const builtIn = probe === "healthz" ? liveness(sources) : readiness(sources);
  const checks = new Map<string, Check>([...Object.entries(builtIn), ...own]);
  for (const { member, name, scope } of sources.entries) {
    for (const [check, run] of Object.entries(member.runnable[probe] ?? {})) {
      checks.set(scope || checks.has(check) ? `${name}/${check}` : check, run);
    }
  }
  return checks;
}

function liveness({ entries, cache, answeringFor }: HealthSources): Record<string, Check> {
  return {
    ping() {},
    watches() {
      if (answeringFor() < recoveryTime) return;
      const stale = cache.status().find(({ state, silentFor }) => state === "watching" && silentFor > staleAfter);
      if (!stale) return;
      const silence = formatDuration(Math.round(stale.silentFor));
      throw new Error(`the watch of ${stale.name} has been silent for ${silence}, although the API server answers`);
    },
    "leader-work"() {
      const stuck = [...entries].filter(({ run }) => run?.stuck).map(({ name }) => name);
      if (stuck.length > 0) throw new Error(`the lease is lost, but these have not stopped: ${stuck.join(", ")}`);
    },
    "stuck-work"() {
      const reasons = [...entries].flatMap((entry) => whyStuck(entry).map((why) => `${entry.name}: ${why}`));
      if (reasons.length > 0) throw new Error(reasons.join("; "));
    },
  };
}

/** Why only a restart of the process can make a runnable work again. */
function whyStuck({ run, removed, shut }: Entry): string[] {
  if (!run || removed || shut.length > 0) return [];
  if (run.ignoresForce && run.phase !== "returned") return ["it cannot start again, since its last run never stopped"];
  return run.inspectors.flatMap((each) => each.stuck?.() ?? []);
}

function readiness({ entries, description, stopping }: HealthSources): Record<string, Check> {
  const synced = (): void => {
    // What is added for one object must not take the whole replica out of service.
    const fixed = [...entries].filter(isFixed);
    const unsynced = new Set(fixed.flatMap(({ warmth }) => warmth.unsynced));
    if (unsynced.size > 0) throw new Error(`not yet listed: ${[...unsynced].join(", ")}`);
  };
  // A list can need this replica's own conversion webhook, which is reached only once it is ready.
  const advisory = description.webhooks.length + description.conversions.length > 0;
  return {
    ping() {},
    shutdown() {
      if (stopping()) throw new Error("the manager is stopping");
    },
    "informer-sync": Object.assign(synced, { advisory }),
  };
}

function isFixed({ owner, scope }: Entry): boolean {
  return !owner || (owner.entry === scope && isFixed(scope));
}
