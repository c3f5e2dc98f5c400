import { allows, developerError, resourceName, rulesOf } from "@keelson/api";
import type { Access, Kind, Placement, ReadDeclaration, RulePermission } from "@keelson/api";
import type { ApiRequest } from "@keelson/client";

/** Refuses what a runnable did not declare, with the line that would allow it. */
export class AccessGuard {
  readonly #runnable: string;
  readonly #rules: readonly RulePermission[];
  readonly #placement: Placement;
  /** By kind, verb and subresource, the few rules that can apply. */
  readonly #relevant = new WeakMap<Kind, Map<string, readonly RulePermission[]>>();

  constructor(runnable: string, rules: readonly RulePermission[], placement: Placement) {
    this.#runnable = runnable;
    this.#rules = rules;
    this.#placement = placement;
  }

  /** Throws unless the request was declared. */
  request({ verb, kind, namespace, name, subresource }: Omit<ApiRequest, "dryRun">): void {
    const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
    // RBAC cannot know the name of an object that is being created.
    const named = verb === "create" && !subresource ? undefined : name;
    const access = { verb, group: kind.group, resource, namespace: namespace || undefined, name: named };
    if (allows(this.#rulesFor(kind, access), access)) return;
    // Every user may ask who it is.
    if (resourceName(kind) === "selfsubjectreviews.authentication.k8s.io") return;

    const { watchNamespaces } = this.#placement;
    const outside = kind.scope === "Namespaced" && watchNamespaces.length > 0 && !watchNamespaces.includes(namespace!);
    const what = resourceName(kind) + (subresource ? `/${subresource}` : "") + (named ? ` "${named}"` : "");
    if (outside && !namespace && allows(this.#rules, { ...access, namespace: watchNamespaces[0] })) {
      throw developerError(
        new Error(
          `"${this.#runnable}" may not ${verb} ${what} in all namespaces, since the operator watches only ` +
            `${watchNamespaces.join(", ")}. Give each of context.operator.watchNamespaces as the namespace, ` +
            "or declare the kind as a read and use context.reader",
        ),
        `The operator may not ${verb} ${what} in all namespaces`,
      );
    }
    const line =
      outside && !namespace
        ? JSON.stringify({ apiGroups: [kind.group], resources: [resource], verbs: [verb] })
        : `{ kind: ${kind.kind}, verbs: ["${verb}"]${subresource ? `, subresource: "${subresource}"` : ""}` +
          `${outside ? `, namespace: "${namespace}"` : ""} }`;
    throw developerError(
      new Error(
        `"${this.#runnable}" did not declare that it may ${verb} ${what}${namespace ? ` in ${namespace}` : ""}. ` +
          `Add ${line} to its permissions, or pass that to manager.permit`,
      ),
      `The operator may not ${verb} ${what}${namespace ? ` in ${namespace}` : ""}`,
    );
  }

  /** Throws unless the requests that a read makes were declared. */
  read(declaration: ReadDeclaration): void {
    const verbs = declaration.cache === "none" ? (["get"] as const) : (["list", "watch"] as const);
    for (const { namespace, resourceNames } of rulesOf({ reads: [declaration] }, this.#placement)) {
      for (const name of resourceNames ?? [undefined]) {
        for (const verb of verbs) this.request({ verb, kind: declaration.kind, namespace, name });
      }
    }
  }

  #rulesFor(kind: Kind, access: Access): readonly RulePermission[] {
    let known = this.#relevant.get(kind);
    if (!known) this.#relevant.set(kind, (known = new Map()));
    const key = `${access.verb} ${access.resource}`;
    let rules = known.get(key);
    if (!rules) {
      rules = this.#rules.filter((rule) => allows([{ ...rule, namespace: undefined, resourceNames: [] }], access));
      known.set(key, rules);
    }
    return rules;
  }
}

/** In words, the first thing in `wanted` that `granted` does not allow. */
export function firstUngranted(
  granted: readonly RulePermission[],
  wanted: readonly RulePermission[],
): string | undefined {
  for (const { verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs = [], namespace } of wanted) {
    for (const verb of verbs) {
      const url = nonResourceURLs.find((each) => !granted.some((rule) => allowsUrl(rule, verb, each)));
      if (url) return `${verb} ${url}`;
      for (const [group, resource] of apiGroups.flatMap((each) => resources.map((plural) => [each, plural] as const))) {
        for (const name of resourceNames?.length ? resourceNames : [undefined]) {
          if (allows(granted, { verb, group, resource, namespace, name })) continue;
          const what = resourceName({ group, plural: resource }) + (name ? ` "${name}"` : "");
          return `${verb} ${what}${namespace ? ` in ${namespace}` : ""}`;
        }
      }
    }
  }
  return undefined;
}

function allowsUrl({ verbs, nonResourceURLs = [] }: RulePermission, verb: string, url: string): boolean {
  return (
    (verbs.includes(verb) || verbs.includes("*")) &&
    nonResourceURLs.some((each) => each === url || (each.endsWith("*") && url.startsWith(each.slice(0, -1))))
  );
}
