// What becomes of the fields that an apply no longer names. The server removes those that no other manager has, which
// is too few where an earlier incarnation of this controller wrote them too, and too many for a workload's scale.
import { controllerOf, deepEqual, joinEntries } from "@keelson/api";
import type { Fields, Kind, KubeObject, ManagedFieldsEntry } from "@keelson/api";
import { appliedFields } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { Ownership } from "../ownership/ownership.ts";
import { isApplierAnnotation } from "../types/marks.ts";
import { membersOf, setOf, startsWith, subsetAt, union, unnamed, valueAt, withoutPath } from "../util/field-set.ts";
import type { FieldPath, FieldSet } from "../util/field-set.ts";

/** Holds a number of replicas that no controller names any longer, until someone else sets it. */
const scaleHolder = "keelson-handover";

/** The fields that this controller has applied to a child, under its name or a former one. */
export function namedBefore({ appliers }: Ownership, live: KubeObject): FieldSet {
  const former = appliers.formerNames(live).map((manager) => appliedFields(live)![manager] as FieldSet);
  return former.length > 0 ? union(...former) : (appliers.fieldsOf(live) ?? {});
}

/** Those of them that `body` does not name, records of who applied aside. */
export function droppedFields(ownership: Ownership, live: KubeObject, body: Fields): FieldPath[] {
  const isRecord = (path: FieldPath): boolean =>
    path[1] === "f:annotations" && isApplierAnnotation(path[2]?.slice(2) ?? "");
  return [...unnamed(namedBefore(ownership, live), body)].filter((path) => !isRecord(path));
}

/** The `managedFields` that a child needs before an apply drops these fields, unless it has them. */
export function beforeDropping(
  ownership: Ownership,
  kind: Kind,
  live: KubeObject,
  dropped: readonly FieldPath[],
): ManagedFieldsEntry[] | undefined {
  const before = live.metadata.managedFields ?? [];
  const named = namedBefore(ownership, live);
  const peers = ownership.appliers.peersOf(live);
  const former = ownership.appliers.formerNames(live);
  const isOurs = ({ manager, operation }: ManagedFieldsEntry): boolean =>
    manager === ownership.fieldManager && operation === "Apply";
  const isPredecessor = (entry: ManagedFieldsEntry): boolean => {
    const { manager = "", subresource } = entry;
    if (subresource || isOurs(entry) || peers.includes(manager) || ownership.appliers.isSibling(manager)) return false;
    return manager === ownership.fieldManager || former.includes(manager) || wroteMarks(ownership, live, entry);
  };
  let entries = before.flatMap((entry) => {
    if (!isPredecessor(entry)) return [entry];
    const left = dropped.reduce((set, path) => withoutPath(set, path, subsetAt(named, path)), fieldsOf(entry));
    return left ? [{ ...entry, fieldsV1: left }] : [];
  });
  // The server removes only what this very manager applied last.
  if (former.length > 0) entries = withFields(entries, kind, ownership.fieldManager, "Apply", named);

  const scale = replicasPath(kind);
  // At zero an autoscaler is switched off, so the workload would never start again.
  if (scale && subsetAt(named, scale) && dropped.some((path) => startsWith(scale, path)) && valueAt(live, scale)) {
    const held = entries.some((entry) => !isOurs(entry) && subsetAt(fieldsOf(entry), scale));
    if (!held) entries = withFields(entries, kind, scaleHolder, "Update", setOf(scale));
  }
  return deepEqual(entries, before) ? undefined : entries;
}

/** The `managedFields` with which this controller's next apply removes these fields, whoever has them. */
export function beforeRemoving(
  ownership: Ownership,
  kind: Kind,
  live: KubeObject,
  paths: readonly FieldPath[],
): ManagedFieldsEntry[] {
  const entries = (live.metadata.managedFields ?? []).flatMap((entry) => {
    const left = paths.reduce((set, path) => withoutPath(set, path), fieldsOf(entry));
    return left ? [{ ...entry, fieldsV1: left }] : [];
  });
  return withFields(entries, kind, ownership.fieldManager, "Apply", union(...paths.map(setOf)));
}

/** The version that the server refused an apply over, because `managedFields` names it and the CRD no longer has it. */
export function removedVersionIn(error: unknown): string | undefined {
  const message = isApiError(error) ? (error.status.message ?? "") : "";
  return /convert CR to an invalid group\/version: (\S+)/.exec(message)?.[1];
}

/** `managedFields` without that version. Nothing can convert it any more, so its fields keep their paths. */
export function withoutVersion({ apiVersion }: Kind, live: KubeObject, removed: string): ManagedFieldsEntry[] {
  const entries = live.metadata.managedFields ?? [];
  return joinEntries(entries.map((entry) => (entry.apiVersion === removed ? { ...entry, apiVersion } : entry)));
}

export function fieldsOf({ fieldsV1 }: ManagedFieldsEntry): FieldSet | undefined {
  return fieldsV1 as FieldSet | undefined;
}

/** Whether a manager wrote the controller reference or keelson's marks, as an earlier operator or a restore does. */
function wroteMarks(ownership: Ownership, live: KubeObject, entry: ManagedFieldsEntry): boolean {
  const metadata = fieldsOf(entry)?.["f:metadata"];
  const reference = `k:${JSON.stringify({ uid: controllerOf(live)?.uid })}`;
  const keys = [...membersOf(metadata?.["f:labels"]), ...membersOf(metadata?.["f:annotations"])];
  return (
    metadata?.["f:ownerReferences"]?.[reference] !== undefined || keys.some((key) => ownership.isMark(key.slice(2)))
  );
}

function withFields(
  entries: readonly ManagedFieldsEntry[],
  { apiVersion }: Kind,
  manager: string,
  operation: "Apply" | "Update",
  fields: FieldSet,
): ManagedFieldsEntry[] {
  const own = entries.find((entry) => entry.manager === manager && entry.operation === operation && !entry.subresource);
  const fieldsV1 = union(own && fieldsOf(own), fields);
  const entry = { manager, operation, apiVersion, fieldsType: "FieldsV1", ...own, fieldsV1 };
  return [...entries.filter((each) => each !== own), entry];
}

/** Where a kind's `scale` subresource has its replicas. Unless a definition says otherwise, that is the usual place. */
function replicasPath(kind: Kind): FieldPath | undefined {
  const definition = kind.definition?.();
  let path: string | undefined = ".spec.replicas";
  if (typeof definition === "string") path = /"specReplicasPath":\s*"([^"]+)"/.exec(definition)?.[1];
  else if (definition) {
    path = (definition.version === kind.version ? definition : definition.versions?.[kind.version])?.scale
      ?.specReplicasPath;
  }
  return path
    ?.split(".")
    .slice(1)
    .map((name) => `f:${name}`);
}
