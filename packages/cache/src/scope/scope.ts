// A scope is what one list and watch cover: a kind, at most one namespace and name, and selectors. A declaration comes to
// one or more, and each has one informer. Everything here is a pure function.
import {
  formatKey,
  formatSelector,
  matchesSelector,
  nameSelector,
  namespacesFor,
  ownNamespace,
  parseSelector,
  resourceName,
} from "@keelson/api";
import type { Kind, KubeObject, LabelRequirement, ObjectKey, Placement, ReadDeclaration, Selector } from "@keelson/api";
import type { ListOptions } from "@keelson/client";
import { matchesFields } from "./field-selector.ts";

/** What one list and watch cover, and how their objects are kept. */
export interface WatchScope {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  /** Canonical text, empty for none. */
  readonly labelSelector: string;
  readonly labelTerms: readonly LabelRequirement[];
  /** Without the term for `name`. Empty for none. */
  readonly fieldSelector: string;
  readonly metadataOnly: boolean;
  readonly transform: ((object: KubeObject) => KubeObject) | undefined;
  readonly filter?: (metadata: KubeObject["metadata"]) => boolean;
}

/** The scopes of a declaration, which never overlap: one for each of its namespaces and names. */
export function scopesOf(declaration: ReadDeclaration, placement: Placement, shard?: Selector): WatchScope[] {
  if (declaration.namespace === ownNamespace && !placement.namespace) {
    throw new TypeError(`${declaration.kind.kind} is declared in ownNamespace, so give createCache a \`namespace\``);
  }
  const { kind, names } = declaration;
  const selectors = [declaration.labelSelector, declaration.sharded ? shard : undefined];
  const labelSelector = joinSelectors(selectors);
  const metadataOnly = declaration.cache === "metadata";
  const shared = {
    kind,
    labelSelector,
    labelTerms: parseSelector(labelSelector),
    fieldSelector: declaration.fieldSelector ?? "",
    metadataOnly,
    filter: declaration.filter,
    // A transform expects whole objects.
    transform: metadataOnly ? undefined : declaration.transform,
  };
  return namespacesFor(declaration, placement).flatMap((namespace) =>
    (names ? [...new Set(names)] : [undefined]).map((name) => ({ ...shared, namespace, name })),
  );
}

/** The canonical text of a selector that holds when all of these do. */
export function joinSelectors(selectors: readonly (Selector | undefined)[]): string {
  const texts = selectors.map((selector) => formatSelector(selector ?? ""));
  return formatSelector(texts.filter(Boolean).join(","));
}

/** The options that confine a list or watch to a scope. */
export function listOptionsOf({ namespace, name, labelSelector, fieldSelector }: WatchScope): ListOptions {
  const terms = [name === undefined ? "" : nameSelector(name), fieldSelector];
  return {
    namespace,
    labelSelector: labelSelector || undefined,
    fieldSelector: terms.filter(Boolean).join(",") || undefined,
  };
}

/** Whether objects can leave a scope without being deleted. */
export function isSelective(scope: WatchScope): boolean {
  return scope.labelSelector !== "" || scope.fieldSelector !== "" || scope.filter !== undefined;
}

/** Whether a scope's namespace and name include this key. */
export function covers({ namespace, name }: WatchScope, key: ObjectKey): boolean {
  return (namespace === undefined || namespace === key.namespace) && (name === undefined || name === key.name);
}

/** Whether a scope may have objects in this namespace, or without one in any. */
export function overlaps(scope: WatchScope, namespace: string | undefined): boolean {
  return !scope.namespace || !namespace || scope.namespace === namespace;
}

/** Whether an object that the server sent passes the scope's filter. */
export function passesFilter({ filter }: WatchScope, { metadata }: KubeObject): boolean {
  return filter?.(metadata) ?? true;
}

/** Whether a whole object satisfies a scope's selectors, or `undefined` if only the server can say. */
export function selects(scope: WatchScope, object: KubeObject): boolean | undefined {
  if (!matchesSelector(scope.labelTerms, object.metadata.labels) || !passesFilter(scope, object)) return false;
  return scope.fieldSelector === "" || matchesFields(scope.fieldSelector, object);
}

/** The text under which an object of this kind is stored. A cluster-scoped kind ignores the key's namespace. */
export function storageKey(kind: Kind, key: ObjectKey): string {
  return kind.scope === "Cluster" ? key.name : formatKey(key);
}

/** Names a scope for people, such as `deployments.apps in team-a`. */
export function describeScope({
  kind,
  namespace,
  name,
  labelSelector,
  fieldSelector,
  metadataOnly,
}: WatchScope): string {
  const selectors = [labelSelector, fieldSelector].filter(Boolean).join(",");
  return [
    resourceName(kind),
    name !== undefined && `named ${name}`,
    namespace !== undefined && `in ${namespace}`,
    selectors && `with ${selectors}`,
    metadataOnly && "(metadata)",
  ]
    .filter(Boolean)
    .join(" ");
}
