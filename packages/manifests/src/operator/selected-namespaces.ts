// The rights of an operator that follows namespaces by label. They hold in the whole cluster, so that the label is all
// it takes, or they are a ClusterRole that whoever admits a namespace binds there.
import type { RulePermission } from "@keelson/api";
import { selectedNamespace } from "@keelson/manager";
import type { Description, OperatorInfo } from "@keelson/manager";
import { commonLabels } from "./labels.ts";
import type { Manifest, ManifestOptions } from "./options.ts";
import { mergeRules } from "./rbac.ts";

/** The rules that the manifests grant, and those that are left to a RoleBinding in each selected namespace. */
export function splitRules(
  descriptions: readonly Description[],
  { rightsPerNamespace }: ManifestOptions,
): { granted: RulePermission[]; perNamespace: RulePermission[] } {
  if (!rightsPerNamespace) return { granted: descriptions.flatMap(({ rules }) => rules), perNamespace: [] };
  if (descriptions.some(({ confinedRules }) => !confinedRules)) {
    throw new RangeError(
      "Rights per namespace are for namespaces that come and go. Give --watch-namespace-selector too, or name fixed ones with --watch-namespace.",
    );
  }
  const all = descriptions.flatMap(({ confinedRules }) => confinedRules!);
  return {
    granted: all.filter(({ namespace }) => namespace !== selectedNamespace),
    perNamespace: all.flatMap(({ namespace, ...rule }) => (namespace === selectedNamespace ? rule : [])),
  };
}

/** The name of the ClusterRole to bind in each selected namespace. */
export function namespaceRoleName(roleName: string): string {
  return `${roleName}-namespace`;
}

/** That ClusterRole, if there are such rules. Nothing here binds it. */
export function namespaceRoleOf(
  operator: OperatorInfo,
  rules: readonly RulePermission[],
  roleName: string,
): Manifest[] {
  if (rules.length === 0) return [];
  const metadata = { name: namespaceRoleName(roleName), labels: commonLabels(operator.name) };
  return [{ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata, rules: mergeRules(rules) }];
}
