import { deepEqual, deepFreeze } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { ObjectWriter } from "../objects/writer.ts";
import type { OwnerDeps } from "../ownership/ownership.ts";
import { getLiveOwner, withWitness } from "../ownership/propagation.ts";
import type { TakeClaim } from "../sharding/assignment.ts";
import { finalizerNames, needsFinalizer } from "../spec/spec.ts";

/**
 * In one write at most, takes the claim, if there is one to take, and puts the finalizer in place or removes it. An
 * object that is being deleted keeps the finalizers that it has.
 */
export async function writeClaimAndFinalizer(
  deps: OwnerDeps,
  object: KubeObject,
  takeClaim: TakeClaim | undefined,
): Promise<KubeObject | undefined> {
  const { state, spec, writer, ownership } = deps;
  const present = needsFinalizer(spec);
  if (!takeClaim && !present && !object.metadata.finalizers) return object;
  const names = finalizerNames(spec, state.env.operator);
  // The orphan witness (propagation.ts) goes in the same write. It is added to `managedFields`, which a cache drops.
  const witness =
    present &&
    !object.metadata.deletionTimestamp &&
    !object.metadata.finalizers?.includes(names[0]!) &&
    spec.watches.some(({ noOwnerReference }) => noOwnerReference);
  const whole = witness ? await getLiveOwner(deps, object) : object;
  const patched = await writer.patch(spec.primary!, whole, (current) => {
    const { deletionTimestamp } = current.metadata;
    // Deletion began since the object was cached. That is another reconcile's work, and may need what is there.
    if (deletionTimestamp && !object.metadata.deletionTimestamp) return undefined;
    const finalizers = deletionTimestamp ? undefined : changedFinalizers(current, names, present);
    const claim = takeClaim?.(current);
    if (!finalizers) return claim && { metadata: claim };
    return { metadata: { ...claim, finalizers, ...(witness && withWitness(current)) } };
  });
  if (witness && patched && !withWitness(patched)) ownership.witnessed.set(patched.metadata.uid, true);
  return deepFreeze(patched);
}

/** Removes the finalizers that have these names. */
export async function removeFinalizer(
  writer: ObjectWriter,
  kind: Kind,
  object: KubeObject,
  names: string[],
): Promise<void> {
  await writer.patch(kind, object, (current) => {
    const finalizers = changedFinalizers(current, names, false);
    return finalizers && { metadata: { finalizers } };
  });
}

/** An object's finalizers with or without this controller's, and the others as they are, if that is a change. */
function changedFinalizers({ metadata }: KubeObject, names: string[], present: boolean): string[] | undefined {
  const { finalizers = [] } = metadata;
  const wanted = present ? names.slice(0, 1) : [];
  const kept = finalizers.filter((name) => wanted.includes(name) || !names.includes(name));
  const next = [...new Set([...kept, ...wanted])];
  return deepEqual(next, finalizers) ? undefined : next;
}
