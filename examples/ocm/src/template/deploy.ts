import { controller, findCondition } from "keelson";
import type { Runnable } from "keelson";
import { findType, hashesOf, specHashOf, typeOf } from "../configs.ts";
import { AddOnDeploymentConfig, AddOnTemplate, ManagedClusterAddOn } from "../kinds/addon.ts";
import { ManagedCluster } from "../kinds/cluster.ts";
import { addOnLabel, addOnWorks, hashesAnnotation, ManifestWork } from "../kinds/work.ts";
import { render } from "./render.ts";

/** Keeps a ManifestWork for each of an add-on's MCAs, and passes on what the cluster says of it. */
export function deploy(addOn: string): Runnable {
  const name = `addon-${addOn}-deploy-0`;
  return controller("deploy", { finalizer: false })
    .for(ManagedClusterAddOn, { where: ({ metadata }) => metadata.name === addOn })
    .owns(ManifestWork, addOnWorks)
    .reads([ManagedCluster, AddOnTemplate, AddOnDeploymentConfig])
    .reports()
    .reconcile(async (mca, ctx) => {
      const references = mca.status?.configReferences ?? [];
      const desiredTemplate = findType(references, typeOf(AddOnTemplate))?.desiredConfig;
      const desiredConfig = findType(references, typeOf(AddOnDeploymentConfig))?.desiredConfig;
      if (!desiredTemplate?.specHash || !(await ctx.get(ManagedCluster, mca.metadata.namespace))) return;

      const template = await ctx.get(AddOnTemplate, desiredTemplate);
      const config = desiredConfig && (await ctx.get(AddOnDeploymentConfig, desiredConfig));
      // A config that was edited must not reach this cluster before its batch, nor a deleted one blank its variables.
      const asDesired =
        specHashOf(template) === desiredTemplate.specHash &&
        (!desiredConfig || (config !== undefined && specHashOf(config) === desiredConfig.specHash));

      let work = await ctx.get(ManifestWork, name);
      if (template && (asDesired || !work)) {
        const annotations = { [hashesAnnotation]: JSON.stringify(hashesOf(references)) };
        work = await ctx.apply(ManifestWork, {
          metadata: { name, labels: { [addOnLabel]: addOn }, annotations },
          spec: { workload: { manifests: render(mca, template, config) } },
        });
      }

      const applied = findCondition(work?.status?.conditions, "Applied");
      if (!applied) return;
      const reason = applied.status === "True" ? "AddonManifestApplied" : "AddonManifestAppliedFailed";
      ctx.setCondition({ type: "ManifestApplied", status: applied.status, reason, message: applied.message ?? "" });
    });
}
