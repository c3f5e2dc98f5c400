import { childManager, controller } from "keelson";
import type { Runnable } from "keelson";
import { deepEqual } from "keelson/api";
import { CustomNodeConfig, KatalystCustomConfig } from "./kinds.ts";
import type { Entry, TargetType } from "./kinds.ts";
import type { Count } from "./metrics.ts";
import { nameOf } from "./registry.ts";
import type { TargetRegistry } from "./registry.ts";
import { hashAnnotation, liveTargets } from "./target.ts";
import type { Target } from "./target.ts";
import { winnerFor } from "./winner.ts";

/** Records in each CustomNodeConfig the target of each type that its node should load. */
export function cncController(registry: TargetRegistry, count: Count): Runnable {
  const nodes = controller("nodes", { workers: 16, finalizer: false })
    .for(CustomNodeConfig)
    .reads(KatalystCustomConfig)
    .permit(registry.permission)
    .reports()
    .reconcile(async (cnc, ctx) => {
      const kccs = await ctx.list(KatalystCustomConfig, { allNamespaces: true });
      const types = new Map(kccs.map(({ spec }) => [nameOf(spec.targetType), spec.targetType]));
      const entries = new Map(ctx.status.katalystCustomConfigList?.map((entry) => [nameOf(entry.configType), entry]));
      for (const name of entries.keys()) if (!types.has(name) && entries.delete(name)) count(name, "Removed");

      // A type that fails must not keep the node from the others.
      const results = await Promise.allSettled(
        [...types].map(async ([name, type]) => {
          const found = await registry.resolve(ctx, type);
          const targets = "kind" in found ? await liveTargets(ctx, found.kind) : [];
          const entry = entryFor(type, winnerFor(cnc.metadata, targets, ctx.clock.now()));
          // With no winner the entry stays, so that the agent keeps its last good configuration.
          if (!entry || deepEqual(entry, entries.get(name))) return;
          entries.set(name, entry);
          count(name, "Assigned");
        }),
      );
      ctx.status.katalystCustomConfigList = entries.size > 0 ? [...entries.values()].toSorted(byType) : undefined;
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });

  return childManager("cnc", (child) => {
    child.add(nodes);
    child.add(registry.holdTargets("kcct.katalyst.kubewharf.io/cnc-controller"));
  });
}

function entryFor(configType: TargetType, winner: Target | undefined): Entry | undefined {
  if (!winner) return undefined;
  const { namespace = "", name, annotations } = winner.metadata;
  const hash = annotations?.[hashAnnotation];
  return hash === undefined ? undefined : { configType, configNamespace: namespace, configName: name, hash };
}

function byType({ configType: a }: Entry, { configType: b }: Entry): number {
  const part = (["group", "version"] as const).find((each) => a[each] !== b[each]) ?? "resource";
  return a[part] < b[part] ? -1 : 1;
}
