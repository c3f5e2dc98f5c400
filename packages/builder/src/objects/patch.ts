// From an edited object to the patch that says so.
import { deepEqual, developerError, isFields } from "@keelson/api";
import type { Fields, Kind, KubeInput, KubeObject } from "@keelson/api";
import type { JsonPatchOperation, Patch } from "@keelson/client";
import type { Schemas } from "../schema/schemas.ts";
import { asStored, withoutNulls } from "../schema/structural.ts";
import { describe } from "../types/keys.ts";
import { field, jsonPatch, mergePatch } from "../util/diff.ts";

/** A change to an object. `json` is there where a merge patch cannot say it. */
export interface ObjectPatch {
  readonly merge: Fields;
  readonly json?: readonly JsonPatchOperation[];
}

/** The least patch that makes the server store `edited`, if it would store anything new. */
export async function patchBetween(
  schemas: Schemas,
  kind: Kind,
  current: KubeObject,
  edited: Fields,
  part?: "status",
): Promise<ObjectPatch | undefined> {
  const before: Fields = { ...current };
  const changes = mergePatch(before, edited);
  if (!changes) return undefined;
  if (!part && kind.status?.subresource && "status" in changes) {
    throw developerError(
      new Error(`The server ignores a patch of the status of ${describe(kind, current.metadata)}: use patchStatus`),
      `The operator cannot set the status of ${describe(kind, current.metadata)}`,
    );
  }
  const schema = (isBeyondMerge(changes, edited) ? await schemas.get(kind) : schemas.known(kind))?.schema;
  const stored = { ...(asStored(schema, edited, before) as Fields) };
  for (const key of Object.keys(changes)) {
    if (kind.builtIn || key === "metadata") stored[key] = withoutNulls(stored[key]) ?? undefined;
  }
  const merge = mergePatch(before, stored);
  return merge && { merge, json: isBeyondMerge(merge, stored) ? [...jsonPatch(before, stored)] : undefined };
}

/** A patch as it is sent, which conflicts unless the object has this version. */
export function withPrecondition({ merge, json }: ObjectPatch, resourceVersion: string): Patch<KubeInput> {
  if (json) return { json: [{ op: "replace", path: "/metadata/resourceVersion", value: resourceVersion }, ...json] };
  return { merge: { ...merge, metadata: { ...(merge.metadata as Fields), resourceVersion } } };
}

/** A merge patch takes a null for a removal, also inside a list, and sends a list whole, with its rounded integers. */
function isBeyondMerge(changes: unknown, wanted: unknown): boolean {
  if (changes === null) return wanted === null;
  if (typeof changes === "number") return Math.abs(changes) > Number.MAX_SAFE_INTEGER && Number.isFinite(changes);
  if (Array.isArray(changes)) return changes.some((item) => isBeyondMerge(item, item));
  return isFields(changes) && Object.keys(changes).some((key) => isBeyondMerge(changes[key], field(wanted, key)));
}

/** Whether a value shows all the changes of a merge patch. */
export function isStored(changes: unknown, stored: unknown): boolean {
  if (!isFields(changes)) return deepEqual(changes ?? null, stored ?? null);
  return Object.keys(changes).every((key) => isStored(changes[key], field(stored, key)));
}
