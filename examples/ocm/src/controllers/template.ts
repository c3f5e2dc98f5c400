import { childManager, controller } from "keelson";
import type { Runnable } from "keelson";
import { configKinds, findType, typeOf } from "../configs.ts";
import { AddOnTemplate, ClusterManagementAddOn } from "../kinds/addon.ts";
import { ManagedCluster } from "../kinds/cluster.ts";
import { deploy } from "../template/deploy.ts";
import { cmaConfigs, mcaConfigs } from "../template/hashes.ts";

/** Keeps one child manager running for each add-on that takes a template. */
export const template = controller("addon-template-controller", { workers: 1, finalizer: false })
  .for(ClusterManagementAddOn)
  .reads([ManagedCluster, ...configKinds]) // for the children: the informers then outlive them, and are warm on a standby
  .reconcile(({ metadata, spec }, ctx) => {
    if (findType(spec?.supportedConfigs, typeOf(AddOnTemplate))) ctx.keep(templateManager(metadata.name));
  });

/** The controllers of one template add-on. They have queues of their own, and share the parent's informers. */
export function templateManager(addOn: string): Runnable {
  return childManager(`template-${addOn}`, (child) => {
    child.add(cmaConfigs(addOn));
    child.add(mcaConfigs(addOn));
    child.add(deploy(addOn));
  });
}
