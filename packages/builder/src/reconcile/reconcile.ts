// One reconcile of one key, from top to bottom:
//
//   forKeys ──────────────────────────── reclaim children → the user's reconcile
//   read the object ─┬─ live ─────────── where → claim, finalizer → reclaim children → schema → the user's reconcile → status
//                    ├─ terminating ──── claim → the user's finalize → delete children → status → remove the finalizer
//                    └─ absent ───────── release what was held for the key, and report orphans
//
// A paused object, live or terminating, only says that it is.
// It never throws: an error becomes the result. It reaches the cluster only through `ObjectAccess`, and knows nothing
// of the queue. If one of its reads proves stale it writes no more, and starts again once, reading from the server.
import { helpAt } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { newestOf } from "../objects/access.ts";
import { ObjectWriter } from "../objects/writer.ts";
import { deleteUnreferencedChildren } from "../ownership/gc.ts";
import { reclaimChildren, reportOrphans } from "../ownership/reclaim.ts";
import type { KeyAssignment } from "../sharding/assignment.ts";
import { finalizerNames } from "../spec/spec.ts";
import type { Handler } from "../spec/spec.ts";
import { reportFailure, resultOf } from "../state/result.ts";
import type { ReconcileState } from "../state/state.ts";
import { StatusWriter } from "../status/writer.ts";
import type { StatusDeps } from "../status/writer.ts";
import { isPaused } from "../types/marks.ts";
import { stalled, waiting } from "../types/outcome.ts";
import type { ReconcileResult } from "../types/report.ts";
import type { ContextDeps } from "./context.ts";
import { removeFinalizer, writeClaimAndFinalizer } from "./finalizer.ts";
import { callHandler } from "./handler.ts";
import { reportPaused } from "./paused.ts";

/** What a controller gives each of its reconciles. Only `access`, `assignment` and `runnables` do I/O. */
export interface ReconcileDeps extends Omit<ContextDeps & StatusDeps, "state" | "writer"> {
  readonly handler: Handler;
  readonly assignment: KeyAssignment;
}

/** `undefined` says that there was nothing to reconcile. */
type Result = Promise<ReconcileResult | undefined>;

/** The steps below pass this on, and each module that they call declares the part of it that it uses. */
type Reconciliation = ReconcileDeps & { readonly state: ReconcileState; readonly writer: ObjectWriter };

export async function reconcileKey(shared: ReconcileDeps, state: ReconcileState): Result {
  const { ownWrites, schemas, ownership } = shared;
  const access = shared.access.forReconcile?.(state) ?? shared.access;
  const deps = { ...shared, access, state, writer: new ObjectWriter(state, { access, ownWrites, schemas, ownership }) };
  const result = await attempt(deps);
  if (!state.readSet.mustRestart || state.env.forceSignal.aborted || state.progress.goesOn) return result;
  state.observer.read(`again from the server, since ${state.readSet.refutation}`);
  state.readSet = state.readSet.restart(state.failures);
  return attempt(deps);
}

async function attempt(deps: Reconciliation): Result {
  const { state, spec, access, ownership, assignment, handler } = deps;
  let object: KubeObject | undefined;
  try {
    if (!spec.primary) {
      await reclaimChildren(deps, ownership.owner(state.key, undefined));
      return resultOf(state, await callHandler(deps, handler));
    }
    object = await access.getPrimary(state.key, state.readSet.live);
    state.readSet.recordGet(spec.primary, state.key, object, () => access.getPrimary(state.key, true));
    object ??= await assignment.findTerminating(deps);
    if (!object) return await releaseKey(deps);
    if (object.metadata.deletionTimestamp) return await finalizeObject(deps, spec.primary, object);
    return await reconcileObject(deps, spec.primary, object);
  } catch (error) {
    return reportFailure(state, object, error);
  }
}

async function reconcileObject(deps: Reconciliation, kind: Kind, cached: KubeObject): Result {
  const { state, spec, ownership, assignment, runnables, handler } = deps;
  if (spec.where && !spec.where(cached)) {
    await runnables.stopAllFor(state.queueKey);
    return undefined;
  }
  if (isPaused(cached)) return reportPaused(deps, kind, cached);
  const object = await writeClaimAndFinalizer(deps, cached, await assignment.acquire(deps, cached));
  if (!object || object.metadata.deletionTimestamp) return undefined;
  if (isPaused(object)) return reportPaused(deps, kind, object);
  await assignment.onAcquired(deps, object);

  return new StatusWriter(deps, kind, object).writeAfter(async (subject, status) => {
    await reclaimChildren(deps, ownership.owner(state.key, object));
    const problems = kind.check?.(object) ?? [];
    if (problems.length === 0) return callHandler(deps, handler, subject, status);
    const message = problems.map(({ field, message }) => `${field}: ${message}`).join("; ");
    state.log.error(
      helpAt("invalidobject"),
      `This ${kind.kind} does not fit its schema, and is left alone until it is edited: ${message}`,
    );
    state.env.events.warning(object, "InvalidObject", message);
    return stalled("InvalidObject", message);
  });
}

async function finalizeObject(deps: Reconciliation, kind: Kind, cached: KubeObject): Result {
  const { state, spec, access, writer, assignment, runnables } = deps;
  const names = finalizerNames(spec, state.env.operator);
  if (!cached.metadata.finalizers?.some((name) => names.includes(name))) return releaseKey(deps);
  if (isPaused(cached)) return reportPaused(deps, kind, cached);
  const object = await writeClaimAndFinalizer(deps, cached, await assignment.acquire(deps, cached));
  if (!object) return releaseKey(deps);
  if (state.env.operator.dryRun) {
    // What a finalizer does is mostly outside the cluster, where nothing can hold it back.
    state.log.info("Dry run: the finalizer is not called, and stays on the object");
    return waiting("DryRun", "A dry run calls no finalizer");
  }
  const ended = await new StatusWriter(deps, kind, object).writeAfter(async (subject, status) => {
    const outcome = spec.finalize && (await callHandler(deps, spec.finalize, subject, status));
    return outcome ?? deleteUnreferencedChildren(deps, object);
  });
  if (ended.result !== "done") return ended;
  await runnables.stopAllFor(state.queueKey);
  await removeFinalizer(writer, kind, newestOf(access.primary, object), names);
  return ended;
}

async function releaseKey(deps: Reconciliation): Promise<undefined> {
  await deps.runnables.stopAllFor(deps.state.queueKey);
  await deps.assignment.release(deps);
  await reportOrphans(deps);
}
