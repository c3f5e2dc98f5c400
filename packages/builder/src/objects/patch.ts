import { deepEqual, isFields } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { JsonPatchOperation } from "@keelson/client";
import { field, jsonPatch, mergePatch } from "../util/diff.ts";
import { warnOfDropped } from "./unstored-fields.ts";
import { describe } from "../types/keys.ts";
import type { Run } from "../state/state.ts";
import { SchemaMismatch, subresourceMismatch } from "../schema/mismatch.ts";
import { asStored, withoutNulls } from "../schema/structural.ts";
import { mostTries, writeOptions, wrote } from "./writer.ts";

/** A change to an object. `json` is there where a merge patch cannot say it. */
interface Change {
  readonly merge: Fields;
  readonly json?: readonly JsonPatchOperation[];
}

/**
 * Sends the merge patch that `change` gives, if any, guarded by the object's version. After a conflict it asks again
 * about the live object. Gives `undefined` once the object is gone, or another has its name.
 */
export function patch(
  run: Run,
  kind: Kind,
  object: KubeObject,
  change: (current: KubeObject) => Fields | undefined,
  part?: "status",
): Promise<KubeObject | undefined> {
  return send(run, kind, object, part, (current) => {
    const merge = change(current);
    return merge && { merge };
  });
}

/** Like `patch`, for a function that gives the whole object as it should be. It sends only what differs. */
export function patchTo(
  run: Run,
  kind: Kind,
  object: KubeObject,
  edited: (current: KubeObject) => object,
  part?: "status",
): Promise<KubeObject | undefined> {
  const { schemas } = run.services;
  return send(run, kind, object, part, async (current) => {
    const before: Fields = { ...current };
    const given = edited(current) as Fields;
    const changes = mergePatch(before, given);
    if (!changes) return undefined;
    if (!part && kind.status?.subresource && "status" in changes) {
      throw new Error(
        `The server ignores a patch of the status of ${describe(kind, current.metadata)}: use patchStatus`,
      );
    }
    const schema = (isBeyondMerge(changes, given) ? await schemas.get(kind) : schemas.known(kind))?.schema;
    const stored = { ...(asStored(schema, given, before) as Fields) };
    for (const key of Object.keys(changes)) {
      if (kind.builtIn || key === "metadata") stored[key] = withoutNulls(stored[key]) ?? undefined;
    }
    const merge = mergePatch(before, stored);
    return merge && { merge, json: isBeyondMerge(merge, stored) ? [...jsonPatch(before, stored)] : undefined };
  });
}

/** A merge patch takes a null for a removal, also inside a list, and sends a list whole, with its rounded integers. */
function isBeyondMerge(changes: unknown, wanted: unknown): boolean {
  if (changes === null) return wanted === null;
  if (typeof changes === "number") return Math.abs(changes) > Number.MAX_SAFE_INTEGER && Number.isFinite(changes);
  if (Array.isArray(changes)) return changes.some((item) => isBeyondMerge(item, item));
  return isFields(changes) && Object.keys(changes).some((key) => isBeyondMerge(changes[key], field(wanted, key)));
}

async function send(
  run: Run,
  kind: Kind,
  object: KubeObject,
  part: "status" | undefined,
  changeOf: (current: KubeObject) => Change | undefined | Promise<Change | undefined>,
): Promise<KubeObject | undefined> {
  const { client } = run.services.context;
  const subresource = kind.status?.subresource ? part : undefined;
  for (let current = object, tries = 0; ;) {
    const change = await changeOf(current);
    if (!change) return current;
    const { resourceVersion } = current.metadata;
    let refusal: unknown;
    // A JSON patch would overwrite what the cache has trimmed away, so it is made from the live object.
    if (!change.json || current !== object) {
      const body = change.json
        ? {
            json: [
              { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion } as const,
              ...change.json,
            ],
          }
        : { merge: { ...change.merge, metadata: { ...(change.merge.metadata as Fields), resourceVersion } } };
      try {
        const reply = await client.patch(kind, current.metadata, body, { ...writeOptions(run), subresource });
        wrote(run, part ? "patch the status of" : "patch", kind, current, reply);
        if (part && !subresource) await checkStatusTaken(run, kind, change.merge, reply);
        warnOfDropped(run, kind, change.merge, reply, part);
        return reply;
      } catch (error) {
        if (isApiError(error, "NotFound") && !subresource) return undefined;
        // A JSON patch that no longer fits fails before its version is compared.
        const mayBeStale = isApiError(error, "Invalid") && change.json && error.causes.length === 0;
        if (!(mayBeStale || isApiError(error, "Conflict") || isApiError(error, "NotFound"))) throw error;
        if (++tries === mostTries) throw error;
        refusal = error;
      }
    }
    const live = await client.get(kind, object.metadata, { signal: run.callSignal });
    if (live?.metadata.uid !== object.metadata.uid) return undefined;
    if (isApiError(refusal, "NotFound")) throw new SchemaMismatch(subresourceMismatch(kind));
    if (isApiError(refusal, "Invalid") && live.metadata.resourceVersion === resourceVersion) throw refusal;
    current = live;
  }
}

/** Where a CRD has the subresource, the main endpoint ignores the status without a word. */
async function checkStatusTaken(run: Run, kind: Kind, { status }: Fields, reply: KubeObject): Promise<void> {
  if (isTaken(status, field(reply, "status"))) return;
  const served = await run.services.schemas.get(kind, { fresh: true });
  const { apiVersion, plural } = kind;
  const has = served?.statusSubresource ?? (await run.services.context.client.discover({ apiVersion, plural }))?.status;
  if (has) throw new SchemaMismatch(subresourceMismatch(kind));
}

function isTaken(changes: unknown, stored: unknown): boolean {
  if (!isFields(changes)) return deepEqual(changes ?? null, stored ?? null);
  return Object.keys(changes).every((key) => isTaken(changes[key], field(stored, key)));
}
