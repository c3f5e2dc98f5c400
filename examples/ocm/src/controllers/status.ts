import { bySameName, controller } from "keelson";
import { findType, isSameObject, lastOfEachType, referTo } from "../configs.ts";
import { ClusterManagementAddOn, isManaged, ManagedClusterAddOn, placementsOf } from "../kinds/addon.ts";

/** Copies an add-on's default configs and placements into its status, where the other controllers work on them. */
export const status = controller("management-addon-status-controller", { workers: 2, finalizer: false })
  .for(ClusterManagementAddOn)
  .watches(ManagedClusterAddOn, bySameName)
  .reports()
  .reconcile((cma, ctx) => {
    const defaults = (cma.spec?.supportedConfigs ?? []).flatMap(({ group, resource, defaultConfig }) =>
      defaultConfig ? [{ ...defaultConfig, group, resource }] : [],
    );
    ctx.status.defaultconfigReferences = unlessEmpty(
      defaults.map((config) => referTo(config, cma.status?.defaultconfigReferences)),
    );

    const placements = placementsOf(cma);
    if (placements && !isManaged(cma)) return;
    const progressions = (placements ?? []).map(({ namespace, name, configs = [] }) => {
      const before = cma.status?.installProgressions?.find((each) => isSameObject(each, { namespace, name }));
      const references = lastOfEachType([...defaults, ...configs]).map((config) => ({
        ...findType(before?.configReferences, config),
        ...referTo(config, before?.configReferences),
      }));
      return { ...before, namespace, name, configReferences: unlessEmpty(references) };
    });
    ctx.status.installProgressions = unlessEmpty(progressions);
  });

function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}
