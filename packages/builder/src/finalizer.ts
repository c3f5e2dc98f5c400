import { deepEqual, deepFreeze } from "../../api/src/index.ts";
import type { Kind, KubeObject } from "../../api/src/index.ts";
import { patch } from "./patch.ts";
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
  const patched = await patch(run, kind, object, ({ metadata: { finalizers = [], deletionTimestamp } }) => {
    // Deletion began since the object was cached. That is another run's work, and may need what is there.
    if (deletionTimestamp && !object.metadata.deletionTimestamp) return undefined;
    const next = new Set([...finalizers.filter((name) => wanted.includes(name) || !names.includes(name)), ...wanted]);
    return deepEqual([...next], finalizers) ? undefined : { metadata: { finalizers: [...next] } };
  });
  return deepFreeze(patched);
}
