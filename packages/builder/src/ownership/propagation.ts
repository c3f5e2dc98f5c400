// Whether an owner was deleted with `orphan`.
//
// Such a delete adds the finalizer `orphan`, which the garbage collector soon removes, so an operator that was down or
// behind finds no sign of it. The owner therefore gets a witness beforehand: an entry in `managedFields` that owns
// that finalizer, though the object does not have it. A write that removes a field takes it from every manager, so the
// entry loses it exactly when the collector removes the finalizer. A second field, which nothing removes, keeps the entry.
import type { Fields, KubeObject, ManagedFieldsEntry } from "@keelson/api";
import { subsetAt } from "../util/field-set.ts";
import type { FieldSet } from "../util/field-set.ts";
import type { OwnerDeps } from "./ownership.ts";

const manager = "keelson-orphan-witness";
const orphanField = 'v:"orphan"';

/** What a terminating owner, as the server has it, says of its children. */
export function propagationOf({ metadata }: KubeObject): "orphan" | "cascade" | "unknown" {
  if (metadata.finalizers?.includes("orphan")) return "orphan";
  const witness = metadata.managedFields?.find((entry) => entry.manager === manager);
  if (witness) return ownsOrphanField(witness) ? "cascade" : "orphan";
  return metadata.finalizers?.includes("foregroundDeletion") ? "cascade" : "unknown";
}

/** The metadata to patch so that a live owner, as the server has it, has the witness. */
export function withWitness({ apiVersion, metadata }: KubeObject): Fields | undefined {
  const entries = metadata.managedFields ?? [];
  if (metadata.deletionTimestamp || entries.some((entry) => entry.manager === manager && ownsOrphanField(entry)))
    return undefined;
  const fieldsV1 = { "f:metadata": { "f:finalizers": { [orphanField]: {}, 'v:"keelson.dev/witness"': {} } } };
  // The server folds old entries of updates into one, and leaves those of applies alone.
  const witness = { manager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1 };
  return { managedFields: [...entries.filter((entry) => entry.manager !== manager), witness] };
}

/** The owner, from the server. The reconcile starts again if the owner has gone or been replaced. */
export async function getLiveOwner({ state, spec, access }: OwnerDeps, cached: KubeObject): Promise<KubeObject> {
  const live = await access.getLive(spec.primary!, state.key, state.callSignal);
  if (live?.metadata.uid !== cached.metadata.uid) return state.readSet.refute(`its ${cached.kind} has gone`);
  return live;
}

/** Makes sure of the witness. This comes before any write that gives an owner a child without a reference. */
export async function ensureWitness(deps: OwnerDeps, owner: KubeObject): Promise<void> {
  const { ownership, spec, writer } = deps;
  if (ownership.witnessed.get(owner.metadata.uid)) return;
  await writer.patch(spec.primary!, await getLiveOwner(deps, owner), (current) => {
    const metadata = withWitness(current);
    return metadata && { metadata };
  });
  ownership.witnessed.set(owner.metadata.uid, true);
}

function ownsOrphanField({ fieldsV1 }: ManagedFieldsEntry): boolean {
  return subsetAt(fieldsV1 as FieldSet, ["f:metadata", "f:finalizers", orphanField]) !== undefined;
}
