// The rules of a rollout: what each cluster should have, how many change at once, and how far it has come.
import { formatKey, setCondition } from "keelson";
import { findType, isApplied, isSameObject, isSameVersion, lastOfEachType, referTo } from "./configs.ts";
import type { Reference } from "./configs.ts";
import type { ConfigReference, InstallProgression, ManagedClusterAddOn, PlacementStrategy } from "./kinds/addon.ts";
import { isFinished, succeeded, underWay } from "./progress.ts";

export type Stage = "waiting" | "in flight" | "done";

/** The configs that an MCA should have: its own and, for the other types, those of its group. */
export function desiredFor({ spec, status }: ManagedClusterAddOn, inherited: readonly Reference[]): Reference[] {
  const own = (spec.configs ?? []).map((config) => referTo(config, status?.configReferences));
  return lastOfEachType([...inherited, ...own].filter((each) => each.desiredConfig));
}

export function stageOf(mca: ManagedClusterAddOn, inherited: readonly Reference[]): Stage {
  const desired = desiredFor(mca, inherited);
  const actual = mca.status?.configReferences ?? [];
  const matches = (each: Reference): boolean =>
    isSameVersion(each.desiredConfig, findType(actual, each)?.desiredConfig);
  if (actual.length !== desired.length || !desired.every(matches)) return "waiting";
  return actual.every(isApplied) ? "done" : "in flight";
}

/** An MCA's references, moved to the desired configs. */
export function moveTo(desired: readonly Reference[], actual: readonly ConfigReference[] = []): ConfigReference[] {
  return desired.flatMap(({ group, resource, desiredConfig }) => {
    if (!desiredConfig) return [];
    const { namespace, name } = desiredConfig;
    const before = findType(actual, { group, resource });
    const lastObservedGeneration = isSameObject(before, desiredConfig) ? before?.lastObservedGeneration : 0;
    return [{ ...before, group, resource, namespace, name, desiredConfig, lastObservedGeneration }];
  });
}

/** How many of a placement's clusters change at once. Zero halts the rollout. */
export function batchSize(placement: PlacementStrategy, clusters: number): number {
  const { type, rollingUpdate } = placement.rolloutStrategy ?? {};
  if (type !== "RollingUpdate") return Infinity;
  const limit = rollingUpdate?.maxConcurrency ?? "25%";
  if (typeof limit === "number" && limit >= 0) return limit;
  if (typeof limit === "string" && /^\d+%$/.test(limit)) return Math.ceil((parseInt(limit, 10) * clusters) / 100);
  throw new Error(
    `Placement ${formatKey(placement)} has maxConcurrency ${JSON.stringify(limit)}: give a number, or a share such as 25%`,
  );
}

/** A placement's progression, brought up to date with the stages that its MCAs have reached. */
export function withProgress(
  progression: InstallProgression,
  stages: readonly Stage[],
  clusters: number,
  now: number,
): InstallProgression {
  if (isFinished(progression)) return progression;
  const { conditions, configReferences } = progression;
  const upgrade = configReferences?.some((each) => each.lastAppliedConfig) ?? false;
  const done = stages.filter((stage) => stage === "done").length;

  if (clusters === 0 || done !== clusters) {
    const begun = stages.filter((stage) => stage !== "waiting").length;
    const progress = underWay(upgrade, `${begun}/${clusters} clusters have the desired configs`);
    return { ...progression, conditions: setCondition(conditions, progress, now) };
  }
  return {
    ...progression,
    conditions: setCondition(conditions, succeeded(upgrade, `${done}/${clusters} clusters are done`), now),
    configReferences: configReferences?.map((each) => ({
      ...each,
      lastAppliedConfig: each.desiredConfig,
      lastKnownGoodConfig: each.desiredConfig,
    })),
  };
}
