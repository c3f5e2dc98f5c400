import { ownNamespace } from "./declarations.ts";
import type { Declarations, KindPermission, Permission, RulePermission } from "./declarations.ts";

/** Where an operator runs and what it watches. */
export interface Placement {
  /** The operator's own namespace. */
  readonly namespace: string;
  /** The namespaces that it watches. Empty for the whole cluster. */
  readonly watchNamespaces: readonly string[];
}

/** One request, as RBAC sees it. */
export interface Access {
  readonly verb: string;
  readonly group: string;
  /** The plural, followed by `/subresource` if there is one. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
}

/** The real name of a namespace that a declaration gives, which may be `ownNamespace`. */
export function resolveNamespace<N extends string | undefined>(
  namespace: N,
  placement: Pick<Placement, "namespace">,
): N | string {
  return namespace === ownNamespace ? placement.namespace : namespace;
}

/** The namespaces that a declaration covers. `undefined` stands for the whole cluster. */
export function namespacesFor(
  { kind, namespace }: Pick<KindPermission, "kind" | "namespace">,
  placement: Placement,
): (string | undefined)[] {
  if (kind.scope === "Cluster") return [undefined];
  if (namespace) return [resolveNamespace(namespace, placement)];
  return placement.watchNamespaces.length > 0 ? [...new Set(placement.watchNamespaces)] : [undefined];
}

/** The RBAC rules that some declarations amount to, each for one real namespace or for the whole cluster. */
export function rulesOf(declarations: Declarations, placement: Placement): RulePermission[] {
  const reads = (declarations.reads ?? []).map(({ kind, namespace, names, cache }): Permission => ({
    kind,
    namespace,
    names,
    verbs: cache === "none" ? ["get"] : ["get", "list", "watch"],
  }));
  return [...reads, ...(declarations.permissions ?? [])].flatMap((permission): RulePermission[] => {
    if (!("kind" in permission))
      return [{ ...permission, namespace: resolveNamespace(permission.namespace, placement) }];
    const { kind, verbs, subresource, names } = permission;
    // RBAC reads an empty list of names as every name.
    if (names?.length === 0) return [];
    const resources = [subresource ? `${kind.plural}/${subresource}` : kind.plural];
    const rule = { apiGroups: [kind.group], resources, resourceNames: names, verbs };
    return namespacesFor(permission, placement).map((namespace) => (namespace ? { ...rule, namespace } : rule));
  });
}

/** Whether RBAC would grant `access` to the holder of `rules`. */
export function allows(rules: readonly RulePermission[], access: Access): boolean {
  return rules.some(
    (rule) =>
      covers(rule.resources, access.resource) &&
      covers(rule.verbs, access.verb) &&
      covers(rule.apiGroups, access.group) &&
      (rule.namespace === undefined || rule.namespace === access.namespace) &&
      (!rule.resourceNames?.length || (access.name !== undefined && rule.resourceNames.includes(access.name))),
  );
}

function covers(granted: readonly string[] | undefined, wanted: string): boolean {
  if (!granted) return false;
  const slash = wanted.indexOf("/");
  return (
    granted.includes(wanted) || granted.includes("*") || (slash > 0 && granted.includes(`*${wanted.slice(slash)}`))
  );
}
