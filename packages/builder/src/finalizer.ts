import { deepEqual, deepFreeze } from "../../api/src/index.ts";
import type { Kind, KubeObject } from "../../api/src/index.ts";
import { patch } from "./patch.ts";
import { ownsByLabel } from "./plan.ts";
import { liveOwner, withWitness } from "./propagation.ts";
import type { Run } from "./run.ts";

/** The finalizer's name, then those that it had before. */
export function finalizerNames({ services: { plan, context } }: Run): string[] {
  const { finalizer = `${context.operator.name}.keelson.dev/${plan.name}`, formerFinalizers = [] } = plan.options;
  return finalizer === false ? [] : [finalizer, ...formerFinalizers];
}

/** Adds or removes this controller's finalizer, and touches no other. */
export async function setFinalizer(
  run: Run,
  kind: Kind,
  object: KubeObject,
  present: boolean,
): Promise<KubeObject | undefined> {
  if (!present && !object.metadata.finalizers) return object;
  const names = finalizerNames(run);
  const wanted = present ? names.slice(0, 1) : [];
  // The witness goes in the same write. It is added to `managedFields`, which a cache drops.
  const { plan, ownership } = run.services;
  const witness =
    present &&
    !object.metadata.finalizers?.includes(names[0]!) &&
    plan.relations.some((each) => ownsByLabel(plan, each));
  const whole = witness ? await liveOwner(run, object) : object;
  const patched = await patch(run, kind, whole, (current) => {
    const { finalizers = [], deletionTimestamp } = current.metadata;
    // Deletion began since the object was cached. That is another run's work, and may need what is there.
    if (deletionTimestamp && !object.metadata.deletionTimestamp) return undefined;
    const next = new Set([...finalizers.filter((name) => wanted.includes(name) || !names.includes(name)), ...wanted]);
    if (deepEqual([...next], finalizers)) return undefined;
    return { metadata: { finalizers: [...next], ...(witness && withWitness(current)) } };
  });
  if (witness && patched && !withWitness(patched)) ownership.witnessed.set(patched.metadata.uid, true);
  return deepFreeze(patched);
}
