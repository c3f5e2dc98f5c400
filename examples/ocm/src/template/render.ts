import type { AddOnDeploymentConfig, AddOnTemplate, ManagedClusterAddOn, Manifest } from "../kinds/addon.ts";

/** A template's manifests for one cluster, less its hooks and with each `{{NAME}}` filled in. */
export function render(
  mca: ManagedClusterAddOn,
  template: AddOnTemplate,
  config: AddOnDeploymentConfig | undefined,
): Manifest[] {
  const values = new Map<string, string>();
  if (template.spec.registration?.length) values.set("HUB_KUBECONFIG", "/managed/hub-kubeconfig/kubeconfig");
  for (const { name, value = "" } of config?.spec?.customizedVariables ?? []) values.set(name, value);
  values.set("CLUSTER_NAME", mca.metadata.namespace);
  values.set("INSTALL_NAMESPACE", mca.spec.installNamespace);

  // In JSON a variable can stand only inside a string, so a value that is escaped as one stays text.
  const fill = (_match: string, name: string): string => JSON.stringify(values.get(name) ?? "").slice(1, -1);
  const manifests = template.spec.agentSpec.workload?.manifests ?? [];
  return JSON.parse(JSON.stringify(manifests.filter((each) => !isHook(each))).replaceAll(/\{\{(\w+)\}\}/g, fill));
}

function isHook({ kind, metadata }: Manifest): boolean {
  const marked = metadata?.annotations?.["addon.open-cluster-management.io/addon-pre-delete"] !== undefined;
  return marked && (kind === "Job" || kind === "Pod");
}
