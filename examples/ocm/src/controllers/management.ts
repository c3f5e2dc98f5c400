import { controller } from "keelson";
import { attemptAll } from "../attempt-all.ts";
import { mcasByName } from "../indexes.ts";
import { ClusterManagementAddOn, isManaged, ManagedClusterAddOn, placementsOf } from "../kinds/addon.ts";
import { Placement, PlacementDecision } from "../kinds/cluster.ts";
import { byDecision, byPlacement, clustersOf } from "../placements.ts";

/** Installs an add-on on the clusters that its placements choose, and removes it from all others. */
export const management = controller("addon-management-controller", { workers: 2, finalizer: false })
  .for(ClusterManagementAddOn, { where: isManaged })
  .owns(ManagedClusterAddOn)
  .writes(ManagedClusterAddOn, ["delete"]) // those made by hand too
  .watches(Placement, byPlacement)
  .watches(PlacementDecision, byDecision)
  .reconcile(async (cma, ctx) => {
    const placements = placementsOf(cma);
    if (!placements) return;

    const { name } = cma.metadata;
    const chosen = await Promise.all(placements.map((each) => clustersOf(ctx, each)));
    const wanted = new Set(chosen.flatMap((clusters) => [...clusters]));
    const mcas = await ctx.list(ManagedClusterAddOn, { index: [mcasByName, name] });
    const installed = new Map(mcas.map((mca) => [mca.metadata.namespace, mca]));

    await attemptAll(new Set([...wanted, ...installed.keys()]), async (cluster) => {
      const mca = installed.get(cluster);
      if (!mca) await ctx.create(ManagedClusterAddOn, { metadata: { namespace: cluster, name }, spec: {} });
      else if (!wanted.has(cluster)) await ctx.delete(ManagedClusterAddOn, mca);
    });
  });
