// An index is a value: it is built on the shared informer when a controller first asks it something.
import { defineIndex, formatKey } from "keelson";
import { configKey } from "./configs.ts";
import type { Reference } from "./configs.ts";
import { ClusterManagementAddOn, ManagedClusterAddOn, placementsOf } from "./kinds/addon.ts";
import { addOnLabel, addOnNamespaceLabel, ManifestWork } from "./kinds/work.ts";

export const worksByAddOn = defineIndex(ManifestWork, (work) => addOnKeys(work, { hosted: false, hook: false }));
export const worksByHostedAddOn = defineIndex(ManifestWork, (work) => addOnKeys(work, { hosted: true, hook: false }));
export const hooksByHostedAddOn = defineIndex(ManifestWork, (work) => addOnKeys(work, { hosted: true, hook: true }));

export const mcasByName = defineIndex(ManagedClusterAddOn, (mca) => [mca.metadata.name]);
export const mcasByConfig = defineIndex(ManagedClusterAddOn, (mca) => configKeys(mca.status?.configReferences ?? []));

export const cmasByPlacement = defineIndex(ClusterManagementAddOn, (cma) => placementsOf(cma)?.map(formatKey) ?? []);
export const cmasByConfig = defineIndex(ClusterManagementAddOn, ({ status }) =>
  configKeys([
    ...(status?.defaultconfigReferences ?? []),
    ...(status?.installProgressions ?? []).flatMap((each) => each.configReferences ?? []),
  ]),
);

/** The key of a work's add-on, if the work is of the sort asked for. */
function addOnKeys({ metadata }: ManifestWork, sort: { hosted: boolean; hook: boolean }): string[] {
  const { [addOnLabel]: name, [addOnNamespaceLabel]: home } = metadata.labels ?? {};
  const hosted = home !== undefined;
  const hook = metadata.name.startsWith(`addon-${name}-pre-delete`);
  if (!name || hosted !== sort.hosted || hook !== sort.hook) return [];
  return [formatKey({ namespace: home ?? metadata.namespace, name })];
}

function configKeys(references: readonly Reference[]): string[] {
  return references.flatMap((each) => (each.desiredConfig ? [configKey(each, each.desiredConfig)] : []));
}
