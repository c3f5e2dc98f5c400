import type { Kind, KubeObject } from "@keelson/api";
import { deleteDependents } from "../ownership/gc.ts";
import { endingOf, failure } from "../state/result.ts";
import { finalizerNames, removeFinalizer, takeUp } from "./finalizer.ts";
import { call } from "./handler.ts";
import { stalled, waiting } from "../types/outcome.ts";
import { reclaimChildren, reportOrphans } from "../ownership/reclaim.ts";
import { gather, sendAfterOwner } from "../sharding/relabel.ts";
import type { Attempt, Run } from "../state/state.ts";
import { latest, withStatus } from "../status/writer.ts";
import type { Ending } from "../status/draft.ts";

/**
 * Takes one key through a run: finalizer, its children's marks, the user's function, status. A run that finds one of its
 * reads wrong starts again, on the server's word. Gives `undefined` if there was nothing to do.
 */
export async function reconcileKey(run: Run, attempt: Attempt): Promise<Ending | undefined> {
  const ending = await reconcileOnce(run, attempt);
  if (!run.readSet.mustRestart || run.services.context.forceSignal.aborted) return ending;
  run.note("reads", `again from the server, since ${run.readSet.refutation}`);
  run.readSet = run.readSet.restart(attempt.failures);
  return reconcileOnce(run, attempt);
}

async function reconcileOnce(run: Run, attempt: Attempt): Promise<Ending | undefined> {
  const { plan, reconcile, claims } = run.services;
  let object: KubeObject | undefined;
  try {
    if (!plan.primary) {
      await reclaimChildren(run, run.services.ownership.owner(run.key, undefined));
      return endingOf(run, await callOnTruth(run, reconcile, undefined, undefined));
    }
    object = (await readObject(run, plan.primary)) ?? (await claims?.toFinalize(run));
    if (!object) return await forget(run);
    const step = object.metadata.deletionTimestamp ? finalizeObject : reconcileObject;
    return await step(run, plan.primary, object, attempt);
  } catch (error) {
    return failure(run, object, error, attempt);
  }
}

async function readObject(run: Run, kind: Kind): Promise<KubeObject | undefined> {
  const { watches } = run.services;
  const object = await watches.objectOf(run.key, run.readSet.live);
  run.readSet.got(kind, run.key, object, () => watches.objectOf(run.key, true));
  return object;
}

/** Calls the user's function. One that caught the error about a stale read has not done its work either. */
async function callOnTruth(...args: Parameters<typeof call>): ReturnType<typeof call> {
  const outcome = await call(...args);
  args[0].readSet.throwIfRefuted();
  return outcome;
}

async function forget(run: Run): Promise<undefined> {
  run.services.gathered.delete(run.id);
  await run.services.kept.retain(run.id, []);
  await run.services.claims?.release(run);
  await sendAfterOwner(run);
  await reportOrphans(run);
}

async function reconcileObject(
  run: Run,
  kind: Kind,
  cached: KubeObject,
  attempt: Attempt,
): Promise<Ending | undefined> {
  const { plan, ownership, reconcile, context, kept } = run.services;
  if (plan.where && !plan.where(cached)) {
    await kept.retain(run.id, []);
    return undefined;
  }
  const object = await takeUp(run, kind, cached);
  if (!object || object.metadata.deletionTimestamp) return undefined;
  if (ownership.shardLabels.length > 0) await gather(run, object, attempt.backlog);

  return withStatus(run, kind, object, attempt, async (status, meant) => {
    await reclaimChildren(run, ownership.owner(run.key, object));
    const problems = kind.check?.(object) ?? [];
    if (problems.length === 0) return callOnTruth(run, reconcile, meant, status);
    const message = problems.map(({ field, message }) => `${field}: ${message}`).join("; ");
    run.log.error(`This ${kind.kind} does not fit its schema, and is left alone until it is edited: ${message}`);
    context.events.warning(object, "InvalidObject", message);
    return stalled("InvalidObject", message);
  });
}

async function finalizeObject(run: Run, kind: Kind, cached: KubeObject, attempt: Attempt): Promise<Ending | undefined> {
  const { plan, kept } = run.services;
  const names = finalizerNames(run.services);
  if (!cached.metadata.finalizers?.some((name) => names.includes(name))) return forget(run);
  const object = await takeUp(run, kind, cached);
  if (!object) return forget(run);
  if (run.services.context.operator.dryRun) {
    // What a finalizer does is mostly outside the cluster, where nothing can hold it back.
    run.log.info("Dry run: the finalizer is not called, and stays on the object");
    return waiting("DryRun", "A dry run calls no finalizer");
  }
  const ending = await withStatus(run, kind, object, attempt, async (status, meant) => {
    const outcome = plan.finalize && (await callOnTruth(run, plan.finalize, meant, status));
    return outcome ?? deleteDependents(run, object);
  });
  if (ending.result !== "done") return ending;
  await kept.retain(run.id, []);
  await removeFinalizer(run, kind, latest(run, object));
  return ending;
}
