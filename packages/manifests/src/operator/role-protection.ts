// Deleting a namespace deletes its Roles along with the objects whose finalizers need them. An admission policy puts
// the operator's Role last. Unlike a finalizer on the Role, it works while the operator is down, gives the operator no
// further rights, and never holds up an uninstall.
import type { RulePermission } from "@keelson/api";
import type { OperatorInfo } from "@keelson/manager";
import { admissionPolicy } from "./admission-policy.ts";
import { commonLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";
import { namespaceRoleName } from "./selected-namespaces.ts";

/** The namespace controller deletes whole collections, and such a request has no name. */
const byNamespaceController = "!has(request.name) || request.name == ''";

/**
 * The controller records what each of its passes left. It does not count objects of a kind that it failed on, so there
 * must be no failures but the two that this policy causes.
 */
const mayGo = [
  "!has(namespaceObject.metadata.deletionTimestamp) || (has(namespaceObject.status.conditions)",
  "&& namespaceObject.status.conditions.exists(c, c.type == 'NamespaceContentRemaining' && c.status == 'False')",
  "&& !namespaceObject.status.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure'",
  "&& c.message.matches('^Failed to delete all resource types, ([3-9]|[0-9]{2,}) remaining')))",
].join(" ");

/** The policy and its binding, if the operator has a Role in a namespace that can be deleted without it. */
export function roleProtectionOf(
  operator: OperatorInfo,
  rules: readonly RulePermission[],
  roleName: string,
): Manifest[] {
  const namespaces = new Set(rules.flatMap(({ namespace }) => namespace ?? []));
  for (const lasting of [operator.namespace, "default", "kube-system", "kube-public"]) namespaces.delete(lasting);
  if (namespaces.size === 0) return [];
  const where = { key: "kubernetes.io/metadata.name", operator: "In", values: [...namespaces].toSorted() };
  return policyOf(operator, `${roleName}-role-protection`, ["roles", "rolebindings"], {
    namespaceSelector: { matchExpressions: [where] },
    objectSelector: { matchLabels: commonLabels(operator.name) },
  });
}

/** Likewise for others' bindings of the role for selected namespaces, also in those that have left. */
export function bindingProtectionOf(operator: OperatorInfo, roleName: string): Manifest[] {
  const role = JSON.stringify(namespaceRoleName(roleName));
  const expression = `oldObject.roleRef.kind == 'ClusterRole' && oldObject.roleRef.name == ${role}`;
  return policyOf(operator, `${roleName}-binding-protection`, ["rolebindings"], {}, [{ name: "ours", expression }]);
}

function policyOf(
  operator: OperatorInfo,
  name: string,
  resources: readonly string[],
  selectors: object,
  conditions: readonly object[] = [],
): Manifest[] {
  const rule = { apiGroups: ["rbac.authorization.k8s.io"], apiVersions: ["v1"], resources, operations: ["DELETE"] };
  const constraints = {
    resourceRules: [{ ...rule, scope: "Namespaced" }],
    ...selectors,
  };
  const checks = {
    matchConditions: [{ name: "whole-collection", expression: byNamespaceController }, ...conditions],
    validations: [
      {
        expression: mayGo,
        message: `${operator.name} needs this to finalize its objects, so it is deleted after them`,
      },
    ],
  };
  return admissionPolicy(operator.name, name, constraints, checks);
}
