import { formatKey, resourceName } from "@keelson/api";
import type { Kind, ObjectKey } from "@keelson/api";

/** A key as the queue holds it. A namespace has no slash, so any name survives. */
export function encodeKey({ namespace = "", name }: ObjectKey): string {
  return `${namespace}/${name}`;
}

export function decodeKey(key: string): ObjectKey {
  const slash = key.indexOf("/");
  return slash > 0 ? { namespace: key.slice(0, slash), name: key.slice(slash + 1) } : { name: key.slice(slash + 1) };
}

/** Names an object, whatever version of its kind it is read in. */
export function objectId(kind: Kind, key: ObjectKey): string {
  return `${resourceName(kind)} ${encodeKey(key)}`;
}

/** Names an object for people, as in `ConfigMap web/pages`. */
export function describe(kind: Kind, key: ObjectKey): string {
  return `${kind.kind} ${formatKey(key)}`;
}
