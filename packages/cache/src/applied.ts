import type { KubeObject } from "../../api/src/index.ts";

/** Names the field manager whose applied fields a cache keeps when it drops `managedFields`. */
export const appliedByAnnotation = "keelson.dev/applied-by";

const kept = Symbol("applied fields");

/**
 * The fields, in `fieldsV1` form, that the manager in an object's `keelson.dev/applied-by` annotation owns by apply.
 * Works on cached objects and on the server's replies, but not on copies of cached ones.
 */
export function appliedFields({ metadata }: KubeObject): object | undefined {
  if (!metadata.managedFields) return (metadata as { [kept]?: object })[kept];
  const owner = metadata.annotations?.[appliedByAnnotation];
  if (owner === undefined) return undefined;
  return metadata.managedFields.find(
    ({ manager, operation, subresource }) => manager === owner && operation === "Apply" && !subresource,
  )?.fieldsV1;
}

/** Stores applied fields on an object that is not yet frozen, out of sight of JSON, copies and comparisons. */
export function keepApplied({ metadata }: KubeObject, fields: object): void {
  Object.defineProperty(metadata, kept, { value: fields });
}
