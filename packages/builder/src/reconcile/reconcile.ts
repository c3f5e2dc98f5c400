// One reconcile of one key, from top to bottom:
//
//   read the object ─┬─ live ────────── claim, finalizer → reclaim children → the user's reconcile → status
//                    ├─ terminating ─── claim → the user's finalize → delete dependents → status → remove the finalizer
//                    └─ absent ──────── release what was held for the key, and report orphans
//
// It never throws: an error becomes the result. It reaches the cluster only through `ObjectAccess`, and knows nothing
// of the queue. If the server refutes one of its reads it writes no more, and starts again once, reading live.
import { backoffDelay, sleep } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { newestOf } from "../objects/access.ts";
import { ObjectWriter } from "../objects/writer.ts";
import { deleteDependents } from "../ownership/gc.ts";
import { reclaimChildren, reportOrphans } from "../ownership/reclaim.ts";
import type { KeyAssignment } from "../sharding/assignment.ts";
import { finalizerNames } from "../spec/spec.ts";
import type { Handler } from "../spec/spec.ts";
import { reportFailure, resultOf } from "../state/state.ts";
import type { ReconcileState } from "../state/state.ts";
import { StatusWriter } from "../status/writer.ts";
import type { StatusScope } from "../status/writer.ts";
import { stalled, waiting } from "../types/outcome.ts";
import type { ReconcileResult } from "../types/report.ts";
import type { ContextScope } from "./context.ts";
import { removeFinalizer, writeClaimAndFinalizer } from "./finalizer.ts";
import { callHandler, overrunError } from "./handler.ts";

/** What a controller gives each of its reconciles. Only `access`, `assignment` and `runnables` lead outside memory. */
export interface Reconciler extends Omit<ContextScope & StatusScope, "state" | "writer"> {
  readonly handler: Handler;
  readonly assignment: KeyAssignment;
}

/** `undefined` says that there was nothing to reconcile. */
type Result = Promise<ReconcileResult | undefined>;

/** The steps below pass this on, and each module that they call declares the part of it that it uses. */
type Reconciliation = Reconciler & { readonly state: ReconcileState; readonly writer: ObjectWriter };

/** How soon an abandoned reconcile is reported again, since an earlier report may have been lost or overwritten. */
const reminder = { initial: 30_000, max: 600_000 };

export async function reconcileKey(reconciler: Reconciler, state: ReconcileState): Result {
  const scope = { ...reconciler, state, writer: new ObjectWriter(state, reconciler) };
  const result = await attempt(scope);
  if (!state.readSet.mustRestart || state.env.forceSignal.aborted) return result;
  state.observer.read(`again from the server, since ${state.readSet.refutation}`);
  state.readSet = state.readSet.restart(state.failures);
  return attempt(scope);
}

async function attempt(scope: Reconciliation): Result {
  const { state, spec, access, ownership, assignment, handler } = scope;
  let object: KubeObject | undefined;
  try {
    if (!spec.primary) {
      await reclaimChildren(scope, ownership.owner(state.key, undefined));
      return resultOf(state, await callHandler(scope, handler));
    }
    object = await access.getPrimary(state.key, state.readSet.live);
    state.readSet.recordGet(spec.primary, state.key, object, () => access.getPrimary(state.key, true));
    object ??= await assignment.findTerminating(scope);
    if (!object) return await releaseKey(scope);
    if (object.metadata.deletionTimestamp) return await finalizeObject(scope, spec.primary, object);
    return await reconcileObject(scope, spec.primary, object);
  } catch (error) {
    return reportFailure(state, object, error);
  }
}

async function reconcileObject(scope: Reconciliation, kind: Kind, cached: KubeObject): Result {
  const { state, spec, ownership, assignment, runnables, handler } = scope;
  if (spec.where && !spec.where(cached)) {
    await runnables.retain(state.id, []);
    return undefined;
  }
  const object = await writeClaimAndFinalizer(scope, cached, await assignment.acquire(scope, cached));
  if (!object || object.metadata.deletionTimestamp) return undefined;
  await assignment.onAcquired(scope, object);

  return new StatusWriter(scope, kind, object).writeAfter(async (subject, status) => {
    await reclaimChildren(scope, ownership.owner(state.key, object));
    const problems = kind.check?.(object) ?? [];
    if (problems.length === 0) return callHandler(scope, handler, subject, status);
    const message = problems.map(({ field, message }) => `${field}: ${message}`).join("; ");
    state.log.error(`This ${kind.kind} does not fit its schema, and is left alone until it is edited: ${message}`);
    state.env.events.warning(object, "InvalidObject", message);
    return stalled("InvalidObject", message);
  });
}

async function finalizeObject(scope: Reconciliation, kind: Kind, cached: KubeObject): Result {
  const { state, spec, access, writer, assignment, runnables } = scope;
  const names = finalizerNames(spec, state.env.operator);
  if (!cached.metadata.finalizers?.some((name) => names.includes(name))) return releaseKey(scope);
  const object = await writeClaimAndFinalizer(scope, cached, await assignment.acquire(scope, cached));
  if (!object) return releaseKey(scope);
  if (state.env.operator.dryRun) {
    // What a finalizer does is mostly outside the cluster, where nothing can hold it back.
    state.log.info("Dry run: the finalizer is not called, and stays on the object");
    return waiting("DryRun", "A dry run calls no finalizer");
  }
  const ended = await new StatusWriter(scope, kind, object).writeAfter(async (subject, status) => {
    const outcome = spec.finalize && (await callHandler(scope, spec.finalize, subject, status));
    return outcome ?? deleteDependents(scope, object);
  });
  if (ended.result !== "done") return ended;
  await runnables.retain(state.id, []);
  await removeFinalizer(writer, kind, newestOf(access.primary, object), names);
  return ended;
}

async function releaseKey(scope: Reconciliation): Promise<undefined> {
  await scope.runnables.retain(scope.state.id, []);
  await scope.assignment.release(scope);
  await reportOrphans(scope);
}

/**
 * After a reconcile that abandoned the user's function: waits until that has returned. Meanwhile it only reports, since
 * a finalizer or a claim on the object must stay for as long as the function may act.
 */
export async function waitForAbandoned(reconciler: Reconciler, state: ReconcileState): Promise<void> {
  const { env, log, progress } = state;
  const scope = { ...reconciler, state, writer: new ObjectWriter(state, reconciler) };
  const returned = new AbortController();
  void progress.abandoned!.then(() => returned.abort());
  for (let reports = 0; ; reports++) {
    progress.parked = true;
    await sleep(env.clock, backoffDelay(reminder, reports), returned.signal);
    progress.parked = false;
    if (returned.signal.aborted) return log.info("The function that overran its timeout has returned");
    if (env.signal.aborted) continue;
    const object = scope.access.primary?.get(state.key);
    const result = reportFailure(state, object, overrunError(state));
    if (!object) continue;
    await new StatusWriter(scope, scope.spec.primary!, object)
      .writeResult(result)
      .catch((error: unknown) =>
        log.warn({ err: error }, "The stuck run cannot be reported on its object, which is tried again"),
      );
  }
}
