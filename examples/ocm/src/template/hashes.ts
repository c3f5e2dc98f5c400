import { byIndex, controller } from "keelson";
import type { Kind, Runnable } from "keelson";
import type { Mapper } from "keelson/builder";
import type { Index } from "keelson/cache";
import { configKey, configKinds, findType, getConfig, specHashOf, typeOf } from "../configs.ts";
import { cmasByConfig, mcasByConfig } from "../indexes.ts";
import { AddOnDeploymentConfig, AddOnTemplate, ClusterManagementAddOn, ManagedClusterAddOn } from "../kinds/addon.ts";

const configTypes = configKinds.map(typeOf);

/** Keeps the hashes in an add-on's status up to date, which is what starts a rollout when a config is edited. */
export function cmaConfigs(addOn: string): Runnable {
  return controller("cma-configs", { finalizer: false })
    .for(ClusterManagementAddOn, { where: ({ metadata }) => metadata.name === addOn })
    .watches(AddOnTemplate, byConfig(cmasByConfig, AddOnTemplate))
    .watches(AddOnDeploymentConfig, byConfig(cmasByConfig, AddOnDeploymentConfig))
    .reports()
    .reconcile(async (_cma, ctx) => {
      const { defaultconfigReferences = [], installProgressions = [] } = ctx.status;
      const placed = installProgressions.flatMap((each) => each.configReferences ?? []);
      for (const reference of [...defaultconfigReferences, ...placed]) {
        if (!reference.desiredConfig || !findType(configTypes, reference)) continue;
        reference.desiredConfig.specHash = specHashOf(await getConfig(ctx, reference));
      }
    });
}

/** Says which types of config an add-on's MCAs take, and hashes those that they name themselves. */
export function mcaConfigs(addOn: string): Runnable {
  return controller("mca-configs", { finalizer: false })
    .for(ManagedClusterAddOn, { where: ({ metadata }) => metadata.name === addOn })
    .reads(ClusterManagementAddOn)
    .watches(AddOnTemplate, byConfig(mcasByConfig, AddOnTemplate))
    .watches(AddOnDeploymentConfig, byConfig(mcasByConfig, AddOnDeploymentConfig))
    .reports()
    .reconcile(async ({ metadata, spec }, ctx) => {
      const cma = await ctx.get(ClusterManagementAddOn, addOn);
      if (metadata.ownerReferences?.some(({ uid }) => uid === cma?.metadata.uid)) {
        ctx.status.supportedConfigs = configTypes;
      }
      for (const reference of ctx.status.configReferences ?? []) {
        if (!reference.desiredConfig || !findType(configTypes, reference)) continue;
        const config = await getConfig(ctx, reference);
        if (config) reference.lastObservedGeneration = config.metadata.generation;
        // An inherited hash is the rollout's to change.
        const isOwn = spec.configs?.some((each) => configKey(each, each) === configKey(reference, reference));
        if (isOwn) reference.desiredConfig.specHash = specHashOf(config);
      }
    });
}

/** Maps a config to the objects whose status refers to it. */
function byConfig(index: Index, kind: Kind): Mapper {
  return byIndex(index, ({ metadata }) => configKey(typeOf(kind), metadata));
}
