import type { KubeObject } from "@keelson/api";

/** Sets of fields in `fieldsV1` form, by field manager. */
export type AppliedFields = Readonly<Record<string, object | undefined>>;

const kept = Symbol("applied fields");

/**
 * The fields that each `OPERATOR/CONTROLLER` manages by apply, which a cache keeps when it drops `managedFields`.
 * Those of other operators count too: a controller that was renamed finds its fields under a name that it never knew.
 * Works on cached objects and on the server's replies, but not on copies of cached ones.
 */
export function appliedFields({ metadata }: KubeObject): AppliedFields | undefined {
  if (!metadata.managedFields) return (metadata as { [kept]?: AppliedFields })[kept];
  let sets: Record<string, object | undefined> | undefined;
  for (const { manager, operation, subresource, fieldsV1 } of metadata.managedFields) {
    if (operation === "Apply" && !subresource && manager?.includes("/")) (sets ??= {})[manager] = fieldsV1;
  }
  return sets;
}

/** Stores applied fields on an object that is not yet frozen, out of sight of JSON, copies and comparisons. */
export function attachAppliedFields({ metadata }: KubeObject, fields: object): void {
  Object.defineProperty(metadata, kept, { value: fields });
}
