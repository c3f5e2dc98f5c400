// The ClusterRoles that Kubernetes adds to its own view, edit and admin, so that people can use the operator's kinds.
import type { RulePermission } from "@keelson/api";
import { commonLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";
import { mergeRules } from "./rbac.ts";

interface CrdSpec {
  readonly group: string;
  readonly scope: string;
  readonly names: { readonly plural: string };
  readonly versions: readonly { readonly subresources?: object }[];
}

const read = ["get", "list", "watch"];
const write = ["create", "update", "patch", "delete", "deletecollection"];

/** The three roles for these CRDs. They are meant for a namespace's people, so a cluster-scoped kind can only be viewed. */
export function userRolesOf(name: string, crds: readonly Manifest[]): Manifest[] {
  const granted: Record<string, RulePermission[]> = { view: [], edit: [], admin: [] };
  for (const { group, scope, names, versions } of crds.map(({ spec }) => spec as CrdSpec)) {
    const grant = (role: string, subresource: string, verbs: string[]): unknown =>
      granted[role]!.push({ apiGroups: [group], resources: [names.plural + subresource], verbs });
    const subresources = new Set(versions.flatMap((version) => Object.keys(version.subresources ?? {})));
    grant("view", "", read);
    for (const each of subresources) grant("view", `/${each}`, ["get"]);
    if (scope === "Cluster") continue;
    grant("edit", "", write);
    if (subresources.has("scale")) grant("edit", "/scale", ["update", "patch"]);
    // Nobody can grant what they lack, and a namespace's administrator may install an operator there.
    for (const each of ["/status", "/finalizers"]) grant("admin", each, ["get", "update", "patch"]);
  }
  // Kubernetes adds view to edit, and edit to admin.
  return Object.entries(granted)
    .filter(([, rules]) => rules.length > 0)
    .map(([role, rules]) => ({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: {
        name: `${name}-${role}`,
        labels: { ...commonLabels(name), [`rbac.authorization.k8s.io/aggregate-to-${role}`]: "true" },
      },
      rules: mergeRules(rules),
    }));
}
