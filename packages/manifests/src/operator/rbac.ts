import { allows } from "@keelson/api";
import type { RulePermission } from "@keelson/api";
import type { OperatorInfo } from "@keelson/manager";
import { commonLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";

const group = "rbac.authorization.k8s.io";
const verbOrder = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
const fields = ["apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"] as const;

/** Rules that grant exactly what `rules` grant, with nothing said twice, in an order that depends on nothing else. */
export function mergeRules(rules: readonly RulePermission[]): RulePermission[] {
  const atoms = [...new Map(rules.flatMap(split).map((atom) => [JSON.stringify(atom), atom])).values()];
  const needed = atoms.filter((atom) => !atoms.some((other) => other !== atom && implies(other, atom)));
  const merged = (["verbs", "resourceNames", "resources", "nonResourceURLs"] as const).reduce(join, needed);
  const keyOf = (rule: RulePermission): string => [rule.namespace, ...fields.map((f) => rule[f]?.join(" "))].join("\n");
  return merged.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** One rule for each single thing that `rule` grants. */
function split({
  namespace,
  apiGroups,
  resources,
  resourceNames,
  nonResourceURLs,
  verbs,
}: RulePermission): RulePermission[] {
  const names = resourceNames?.length ? resourceNames.map((name) => [name]) : [undefined];
  return verbs.flatMap((verb) => [
    ...(nonResourceURLs ?? []).map((url) => ({ nonResourceURLs: [url], verbs: [verb] })),
    ...(apiGroups ?? []).flatMap((apiGroup) =>
      (resources ?? []).flatMap((resource) =>
        names.map((name) => ({
          ...(namespace !== undefined && { namespace }),
          apiGroups: [apiGroup],
          resources: [resource],
          ...(name && { resourceNames: name }),
          verbs: [verb],
        })),
      ),
    ),
  ]);
}

function implies(
  wide: RulePermission,
  { namespace, apiGroups, resources, resourceNames, verbs }: RulePermission,
): boolean {
  if (!apiGroups || !resources) return false;
  return allows([wide], {
    namespace,
    group: apiGroups[0]!,
    resource: resources[0]!,
    name: resourceNames?.[0],
    verb: verbs[0]!,
  });
}

/** Joins the rules that differ only in `field`. */
function join(rules: RulePermission[], field: (typeof fields)[number]): RulePermission[] {
  const alike = Map.groupBy(rules, (rule) => JSON.stringify({ ...rule, [field]: rule[field] && true }));
  const rank = (value: string): number => (field === "verbs" && verbOrder.indexOf(value) + 1) || verbOrder.length + 1;
  return [...alike.values()].map((same) => {
    const values = same.flatMap((rule) => rule[field] ?? []).toSorted((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
    return values.length > 0 ? { ...same[0]!, [field]: values } : same[0]!;
  });
}

/** The ServiceAccount, and a role with its binding for the cluster and for each namespace that has rules. */
export function rbacOf(operator: OperatorInfo, rules: readonly RulePermission[], roleName: string): Manifest[] {
  const labels = commonLabels(operator.name);
  const account = { name: operator.name, namespace: operator.namespace };
  const scopes = Map.groupBy(mergeRules(rules), (rule) => rule.namespace);
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...account, labels } },
    ...[...scopes].flatMap(([namespace, granted]): Manifest[] => {
      const kind = namespace === undefined ? "ClusterRole" : "Role";
      const metadata = { name: roleName, ...(namespace !== undefined && { namespace }), labels };
      return [
        { apiVersion: `${group}/v1`, kind, metadata, rules: granted.map(({ namespace, ...rule }) => rule) },
        {
          apiVersion: `${group}/v1`,
          kind: `${kind}Binding`,
          metadata,
          roleRef: { apiGroup: group, kind, name: roleName },
          subjects: [{ kind: "ServiceAccount", ...account }],
        },
      ];
    }),
  ];
}
