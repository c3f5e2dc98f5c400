import { byIndex, byLabel, controller, findCondition, formatKey } from "keelson";
import { deepEqual } from "keelson/api";
import { findType, hashesOf, typeKey } from "../configs.ts";
import type { Reference } from "../configs.ts";
import { mcasByName, worksByAddOn } from "../indexes.ts";
import { ClusterManagementAddOn, isManaged, ManagedClusterAddOn } from "../kinds/addon.ts";
import { addOnLabel, addOnWorks, hashesAnnotation, ManifestWork } from "../kinds/work.ts";
import { heldUp, isFinished, succeeded, underWay } from "../progress.ts";

/** Says how far one cluster has come, and records its configs as applied once its works are ready. */
export const progressing = controller("addon-progressing-controller", { workers: 2, finalizer: false })
  .for(ManagedClusterAddOn)
  .watches(
    ClusterManagementAddOn,
    byIndex(mcasByName, (cma) => cma.metadata.name),
  )
  .watches(ManifestWork, byLabel(addOnLabel), addOnWorks)
  .reports()
  .reconcile(async (mca, ctx) => {
    const cma = await ctx.get(ClusterManagementAddOn, mca.metadata.name);
    if (!cma || !isManaged(cma)) return;

    const { conditions, supportedConfigs, configReferences = [] } = ctx.status;
    const unsupported = mca.spec.configs?.find((config) => !findType(supportedConfigs, config));
    if (unsupported) {
      return ctx.setCondition(heldUp("ConfigurationUnsupported", `The add-on does not take ${typeKey(unsupported)}`));
    }
    if (!findCondition(conditions, "ManifestApplied")) {
      return ctx.setCondition(heldUp("WaitingForManifestApplied", "The cluster has not reported on the manifests"));
    }
    if (isFinished(ctx.status)) return;

    const upgrade = configReferences.some((each) => each.lastAppliedConfig?.specHash);
    const works = await ctx.list(ManifestWork, { index: [worksByAddOn, formatKey(mca.metadata)] });
    if (works.length === 0 || !works.every((work) => isCurrent(work, configReferences) && isReady(work))) {
      return ctx.setCondition(underWay(upgrade, "Waiting for works that are ready and have the desired configs"));
    }
    ctx.setCondition(succeeded(upgrade, "Every work is ready"));
    ctx.status.configReferences &&= configReferences.map((each) => ({
      ...each,
      lastAppliedConfig: each.desiredConfig,
    }));
  });

function isReady({ metadata, status }: ManifestWork): boolean {
  return ["Applied", "Available"].every((type) => {
    const condition = findCondition(status?.conditions, type);
    return condition?.status === "True" && condition.observedGeneration === metadata.generation;
  });
}

/** Whether a work was made from the desired configs. One whose annotation is garbled was not. */
function isCurrent(work: ManifestWork, references: readonly Reference[]): boolean {
  const annotation = work.metadata.annotations?.[hashesAnnotation];
  if (annotation === undefined) return references.length === 0;
  const desired = hashesOf(references);
  try {
    return deepEqual(JSON.parse(annotation), desired) && !Object.values(desired).includes("");
  } catch {
    return false;
  }
}
