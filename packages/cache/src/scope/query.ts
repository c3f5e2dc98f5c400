import { developerError, matchesSelector, parseSelector, resourceName } from "@keelson/api";
import type { Kind, KubeObject, LabelRequirement, ObjectOf } from "@keelson/api";
import type { Index, Query } from "../types.ts";

/**
 * An index of a kind, for `list(kind, { index: [index, key] })`. Define it once, outside any reconcile: it is built
 * when first used and then kept up to date. An object for which `keys` throws is in no result.
 *
 * @example
 * ```ts
 * const byNode = defineIndex(Pod, (pod) => (pod.spec.nodeName ? [pod.spec.nodeName] : []));
 *
 * // In a reconcile of a controller that reads Pods:
 * const pods = await ctx.list(Pod, { index: [byNode, "node-1"] });
 * ```
 */
export function defineIndex<K extends Kind>(
  kind: K,
  keys: (object: ObjectOf<K>) => readonly string[],
): Index<ObjectOf<K>> {
  return Object.freeze({ kind, keys });
}

/** Whether `list(query)` would include this object. */
export function matchesQuery<T extends KubeObject>(
  query: Query<T>,
  object: T,
  onIndexError?: (error: unknown) => void,
): boolean {
  if (!matchesMetadata(query, termsOf(query), object)) return false;
  if (!query.index) return true;
  try {
    return keysOf(query.index[0], object).includes(query.index[1]);
  } catch (error) {
    onIndexError?.(error);
    return false;
  }
}

/** The terms of a query's label selector. */
export function termsOf({ labelSelector }: Pick<Query, "labelSelector">): readonly LabelRequirement[] {
  return labelSelector === undefined ? [] : parseSelector(labelSelector);
}

/** Whether an object satisfies all of a query but its index. A cluster-scoped object is in every namespace. */
export function matchesMetadata(
  { namespace, owner }: Pick<Query, "namespace" | "owner">,
  terms: readonly LabelRequirement[],
  { metadata }: Pick<KubeObject, "metadata">,
): boolean {
  if (namespace && metadata.namespace && metadata.namespace !== namespace) return false;
  if (owner !== undefined && !metadata.ownerReferences?.some(({ uid }) => uid === owner)) return false;
  return terms.length === 0 || matchesSelector(terms, metadata.labels);
}

/** The keys that a user's index gives for an object. Throws if the index does, or gives no array. */
export function keysOf<T extends KubeObject>(index: Index<T>, object: T): readonly string[] {
  const keys: unknown = index.keys(object);
  if (!Array.isArray(keys)) throw new TypeError("An index must return an array of strings.");
  return keys.slice() as string[];
}

/** Refuses a query whose index was defined for another kind. */
export function checkIndex(kind: Kind, { index }: Query): void {
  const other = index?.[0].kind;
  if (!other || (other.apiVersion === kind.apiVersion && other.plural === kind.plural)) return;
  throw developerError(
    new TypeError(
      `Cannot list ${resourceName(kind)} (${kind.apiVersion}) by an index of ${resourceName(other)} ` +
        `(${other.apiVersion}). Use defineIndex(${kind.kind}, …).`,
    ),
    `The operator cannot list ${kind.plural}`,
  );
}

/** Orders objects by namespace, then name. */
export function byKey({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  if (a.namespace !== b.namespace) return (a.namespace ?? "") < (b.namespace ?? "") ? -1 : 1;
  return a.name < b.name ? -1 : a.name > b.name ? 1 : 0;
}
