import { controller } from "keelson";
import type { Context, Writes } from "keelson";
import { attemptAll } from "../attempt-all.ts";
import { findType, isSameObject } from "../configs.ts";
import type { Reference } from "../configs.ts";
import { mcasByName } from "../indexes.ts";
import { ClusterManagementAddOn, isManaged, ManagedClusterAddOn, placementsOf } from "../kinds/addon.ts";
import { Placement, PlacementDecision } from "../kinds/cluster.ts";
import { byDecision, byPlacement, clustersOf } from "../placements.ts";
import { batchSize, desiredFor, moveTo, stageOf, withProgress } from "../rollout.ts";

/** Tells each cluster's MCA which configs to use, a batch at a time, and reports each placement's progress. */
export const configuration = controller("addon-configuration-controller", { workers: 2, finalizer: false })
  .for(ClusterManagementAddOn, { where: isManaged })
  .reads(ManagedClusterAddOn)
  .writes(ManagedClusterAddOn, ["status"])
  .watches(Placement, byPlacement)
  .watches(PlacementDecision, byDecision)
  .reports()
  .reconcile(async (cma, ctx) => {
    const { defaultconfigReferences: defaults = [], installProgressions = [] } = cma.status ?? {};
    // An add-on that is new or restored has no status yet. Going by that would change every cluster at once.
    const lacksPlacement = placementsOf(cma)?.some((each) => !installProgressions.some((it) => isSameObject(it, each)));
    const lacksDefault = cma.spec?.supportedConfigs?.some((each) => each.defaultConfig && !findType(defaults, each));
    if (lacksPlacement || lacksDefault) return;

    const groups = await Promise.all(
      installProgressions.map(async (progression) => ({ progression, clusters: await clustersOf(ctx, progression) })),
    );
    // A list is sorted by namespace, which here is the cluster's name.
    const mcas = await ctx.list(ManagedClusterAddOn, { index: [mcasByName, cma.metadata.name] });
    const byGroup = Map.groupBy(mcas, (mca) => groups.findLast(({ clusters }) => clusters.has(mca.metadata.namespace)));

    await attemptAll([undefined, ...groups], async (group) => {
      const members = byGroup.get(group) ?? [];
      if (!group) return rollOut(ctx, members, defaults, Infinity);

      const { progression, clusters } = group;
      const placement = placementsOf(cma)?.find((each) => isSameObject(each, progression));
      if (!placement) return; // the status controller is about to drop this progression

      const inherited = [...defaults, ...(progression.configReferences ?? [])];
      const updated = await rollOut(ctx, members, inherited, batchSize(placement, clusters.size));
      const stages = updated.filter(({ spec }) => !spec.configs?.length).map((mca) => stageOf(mca, inherited));
      const next = withProgress(progression, stages, clusters.size, ctx.clock.now());
      ctx.status.installProgressions = ctx.status.installProgressions?.with(groups.indexOf(group), next);
    });
  });

/** Updates the first batch that is not done, and the next if that alone finishes it. Gives the MCAs as they then are. */
async function rollOut(
  ctx: Context<Writes<typeof ManagedClusterAddOn, "status">>,
  members: readonly ManagedClusterAddOn[],
  inherited: readonly Reference[],
  size: number,
): Promise<ManagedClusterAddOn[]> {
  const mcas = [...members];
  for (let start = 0; size > 0 && start < mcas.length; start += size) {
    await attemptAll(mcas.slice(start, start + size).entries(), async ([at, mca]) => {
      if (stageOf(mca, inherited) !== "waiting") return;
      const patched = await ctx.patchStatus(ManagedClusterAddOn, mca, (status) => {
        // After a conflict this is a newer status, which may know more hashes.
        status.configReferences = moveTo(desiredFor({ ...mca, status }, inherited), status.configReferences);
      });
      mcas[start + at] = patched ?? mca;
    });
    if (mcas.slice(start, start + size).some((mca) => stageOf(mca, inherited) !== "done")) break;
  }
  return mcas;
}
