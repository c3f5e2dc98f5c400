import { deepEqual, deepFreeze } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { patch } from "../objects/patch.ts";
import { needsFinalizer, ownsByLabel } from "../spec/spec.ts";
import { liveOwner, withWitness } from "../ownership/propagation.ts";
import type { Run } from "../state/state.ts";
import type { Services } from "../services.ts";

/** The finalizer's name where the options give none. */
export function defaultFinalizer({ plan, context }: Pick<Services, "plan" | "context">): string {
  return `${context.operator.name}.keelson.dev/${plan.name}`;
}

/** The finalizer's name, then those that it had before. */
export function finalizerNames(services: Pick<Services, "plan" | "context">): string[] {
  const { finalizer = defaultFinalizer(services), formerFinalizers = [] } = services.plan.options;
  return finalizer === false ? [] : [finalizer, ...formerFinalizers];
}

/**
 * Makes an object this controller's to run, in one write at most: takes the claim, where there are claims, and puts the
 * finalizer in place or removes it. An object that is being deleted keeps the finalizers that it has.
 */
export async function takeUp(run: Run, kind: Kind, object: KubeObject): Promise<KubeObject | undefined> {
  const { plan, claims, ownership } = run.services;
  const takeClaim = claims && (await claims.acquire(run, object));
  const present = needsFinalizer(plan);
  if (!takeClaim && !present && !object.metadata.finalizers) return object;
  // The witness goes in the same write. It is added to `managedFields`, which a cache drops.
  const witness =
    present &&
    !object.metadata.deletionTimestamp &&
    !object.metadata.finalizers?.includes(finalizerNames(run.services)[0]!) &&
    plan.relations.some((each) => ownsByLabel(plan, each));
  const whole = witness ? await liveOwner(run, object) : object;
  const patched = await patch(run, kind, whole, (current) => {
    const { deletionTimestamp } = current.metadata;
    // Deletion began since the object was cached. That is another run's work, and may need what is there.
    if (deletionTimestamp && !object.metadata.deletionTimestamp) return undefined;
    const finalizers = deletionTimestamp ? undefined : changedFinalizers(run, current, present);
    const claim = takeClaim?.(current);
    if (!finalizers) return claim && { metadata: claim };
    return { metadata: { ...claim, finalizers, ...(witness && withWitness(current)) } };
  });
  if (witness && patched && !withWitness(patched)) ownership.witnessed.set(patched.metadata.uid, true);
  return deepFreeze(patched);
}

/** Removes this controller's finalizer. */
export async function removeFinalizer(run: Run, kind: Kind, object: KubeObject): Promise<void> {
  await patch(run, kind, object, (current) => {
    const finalizers = changedFinalizers(run, current, false);
    return finalizers && { metadata: { finalizers } };
  });
}

/** An object's finalizers with or without this controller's, and the others as they are, if that is a change. */
function changedFinalizers(
  run: Run,
  { metadata: { finalizers = [] } }: KubeObject,
  present: boolean,
): string[] | undefined {
  const names = finalizerNames(run.services);
  const wanted = present ? names.slice(0, 1) : [];
  const next = [
    ...new Set([...finalizers.filter((name) => wanted.includes(name) || !names.includes(name)), ...wanted]),
  ];
  return deepEqual(next, finalizers) ? undefined : next;
}
