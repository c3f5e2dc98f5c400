import type { KubeObject, ObjectKey } from "@keelson/api";
import type { Index } from "@keelson/cache";
import type { Lookup, Mapper, MapperTraits } from "../types/triggers.ts";

/**
 * A mapper for `watches`. It reconciles the object that has the changed object's namespace and name.
 *
 * @example
 * ```ts
 * controller("sites").for(Website).watches(Secret, bySameName);
 * ```
 */
export function bySameName(object: KubeObject): ObjectKey {
  return object.metadata;
}

/**
 * A mapper for `watches`. It reconciles all of the controller's objects, whichever watched object has changed.
 *
 * @example
 * ```ts
 * controller("sites").for(Website).watches(ConfigMap, toAll, { names: ["theme"] });
 * ```
 */
export function toAll(_object: KubeObject, lookup: Lookup): ObjectKey[] {
  return lookup.keys();
}

// A property that is assigned in place would become part of the functions' public types.
Object.assign(bySameName, { targets: "sameName" } satisfies MapperTraits);
Object.assign(toAll, { targets: "all" } satisfies MapperTraits);

/**
 * A mapper for `watches`. It reconciles the object that this label of the changed object names, in the same namespace.
 *
 * @example
 * ```ts
 * controller("sites").for(Website).watches(Pod, byLabel("example.com/site"));
 * ```
 */
export function byLabel(label: string): Mapper {
  return (object) => object.metadata.labels?.[label];
}

/**
 * A mapper for `watches`. It gives the changed object to `keyOf`, and reconciles the objects that `index` finds under
 * the result.
 *
 * @example
 * ```ts
 * const byNode = defineIndex(Pod, (pod) => [pod.spec?.nodeName ?? ""]);
 * controller("pods").for(Pod).watches(Node, byIndex(byNode, (node) => node.metadata.name));
 * ```
 */
export function byIndex<T extends KubeObject>(index: Index, keyOf: (object: T) => string | undefined): Mapper<T> {
  const map: Mapper<T> = (object, lookup) => {
    const key = keyOf(object);
    return key === undefined ? undefined : lookup.list(index.kind, { index: [index, key] }).map(bySameName);
  };
  return Object.assign(map, { index } satisfies MapperTraits);
}
