// Keeps an owner that a restore has just brought from making the children that the restore is about to bring.
import type { Kind, ManagedFieldsEntry } from "@keelson/api";
import { WaitingError } from "../types/outcome.ts";
import type { Owner, OwnerDeps } from "./ownership.ts";

/** Velero puts this on all that it restores. */
const restoreLabel = "velero.io/restore-name";

const graceMs = 120_000;

/**
 * Before a child is made: throws `waiting` while its owner is freshly restored. A restore skips a name that is taken, so
 * the new child would replace the saved one, with its generated values. The saved child's arrival enqueues the key.
 */
export async function waitForRestore({ state, spec, access }: OwnerDeps, { object }: Owner, kind: Kind): Promise<void> {
  const restore = object?.metadata.labels?.[restoreLabel];
  if (!object || restore === undefined || object.metadata.deletionTimestamp) return;
  const age = state.env.clock.now() - Date.parse(object.metadata.creationTimestamp);
  if (!(Math.abs(age) < graceMs)) return;
  const live = await access.getMetadata(spec.primary!, state.key, state.callSignal);
  if (live?.metadata.managedFields?.some(passesLabelOn)) return;
  const left = graceMs - age;
  const message = `Restore ${restore} may still bring this object's ${kind.kind}, so none is made in the first 2 minutes`;
  state.log.info(message);
  state.requeueWithin(left);
  throw new WaitingError("Restoring", message);
}

/** Whether the label came from a manifest, or from a controller that copies its own object's labels to a child. */
function passesLabelOn({ operation, fieldsV1 }: ManagedFieldsEntry): boolean {
  const fields = JSON.stringify(fieldsV1 ?? {});
  return fields.includes(`"f:${restoreLabel}"`) && (operation === "Apply" || fields.includes('"f:ownerReferences"'));
}
