import { parseDuration, sleep } from "@keelson/api";
import type { Duration, Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import type { Index, Query } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";

/** What a mapper may consult: the controller's caches, as they are now. */
export interface Lookup {
  list<K extends Kind>(kind: K, query?: Query<ObjectOf<K>>): ObjectOf<K>[];
  /** Every key that the controller has. */
  keys(): ObjectKey[];
}

/** A key, or a name in the namespace of the object at hand. */
export type Target = ObjectKey | string;

/** Says which keys a watched object concerns. It is asked about both the old and the new state. */
export type Mapper<T extends KubeObject = KubeObject> = (
  object: T,
  lookup: Lookup,
) => Target | readonly Target[] | undefined;

/** Maps an object to its own namespace and name. */
export function bySameName(object: KubeObject): ObjectKey {
  return object.metadata;
}

/** Maps an object to every key of the controller. */
export function toAll(_object: KubeObject, lookup: Lookup): ObjectKey[] {
  return lookup.keys();
}

/** Maps an object to the name that one of its labels holds, in its own namespace. */
export function byLabel(label: string): Mapper {
  return (object) => object.metadata.labels?.[label];
}

/** Maps an object to those that `index` files under the key that `keyOf` gives for it. */
export function byIndex<T extends KubeObject>(index: Index, keyOf: (object: T) => string | undefined): Mapper<T> {
  const map: Mapper<T> = (object, lookup) => {
    const key = keyOf(object);
    return key === undefined ? undefined : lookup.list(index.kind, { index: [index, key] }).map(bySameName);
  };
  return Object.assign(map, { index });
}

/** The index behind a mapper that `byIndex` made. */
export function indexOf(map: Mapper): Index | undefined {
  return (map as { index?: Index }).index;
}

/**
 * Keys from outside Kubernetes. It is called whenever the controller starts, and again with backoff if it throws.
 * It should end once `context.signal` is aborted.
 */
export type Source = (context: RunContext) => AsyncIterable<ObjectKey | "all">;

/** A source that runs every key at an interval. */
export function every(interval: Duration): Source {
  const ms = parseDuration(interval);
  if (ms <= 0) throw new Error(`every(${JSON.stringify(interval)}): the interval must be above zero`);
  return async function* ({ clock, signal }) {
    for (await sleep(clock, ms, signal); !signal.aborted; await sleep(clock, ms, signal)) yield "all";
  };
}
