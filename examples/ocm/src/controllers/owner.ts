import { byIndex, controller, ownerReference } from "keelson";
import { mcasByName } from "../indexes.ts";
import { ClusterManagementAddOn, isManaged, ManagedClusterAddOn } from "../kinds/addon.ts";

/** Has an add-on adopt the MCAs that were made by hand, so that they go when it does. */
export const owner = controller("addon-owner-controller", { workers: 2, finalizer: false })
  .for(ManagedClusterAddOn)
  .writes(ManagedClusterAddOn, ["patch"])
  .watches(
    ClusterManagementAddOn,
    byIndex(mcasByName, (cma) => cma.metadata.name),
  )
  .reconcile(async (mca, ctx) => {
    const cma = await ctx.get(ClusterManagementAddOn, mca.metadata.name);
    // An add-on that is being deleted may be letting its MCAs go on purpose.
    if (!cma || !isManaged(cma) || cma.metadata.deletionTimestamp) return;

    await ctx.patch(ManagedClusterAddOn, mca, ({ metadata }) => {
      const all = metadata.ownerReferences ?? [];
      const others = all.filter(({ kind, name }) => kind !== cma.kind || name !== cma.metadata.name);
      // An object can have only one controller.
      const reference = ownerReference(cma, { controller: !others.some((each) => each.controller) });
      if (all.some((each) => each.uid === reference.uid && (each.controller || !reference.controller))) return;
      metadata.ownerReferences = [...others, reference];
    });
  });
