import { format } from "node:util";
import { compareVersions, deepEqual, deepFreeze, isFields } from "../../api/src/index.ts";
import type { Kind, KubeObject } from "../../api/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import { mergePatch } from "./diff.ts";
import { Blocked, Stale, stalled } from "./outcome.ts";
import type { Outcome } from "./outcome.ts";
import { needsFinalizer } from "./plan.ts";
import type { Handler } from "./plan.ts";
import { ReconcileContext } from "./run-context.ts";
import type { Run } from "./run.ts";
import { StatusDraft, statusOf } from "./status.ts";
import type { Ending } from "./status.ts";
import { cleanUp, gather, sweep } from "./strays.ts";
import { patch } from "./writes.ts";

/** Conflicts are the ordinary price of a cache, and are reported only when they keep coming. */
const quietRetries = 5;

/** What is known of a key as its run begins. */
export interface Attempt {
  readonly failures: number;
  /** Whether it is part of the backlog of start-up or resync. */
  readonly backlog: boolean;
}

/** Takes one key through a run: finalizer, the user's function, status. Gives `undefined` if there was nothing to do. */
export async function reconcileKey(run: Run, attempt: Attempt): Promise<Ending | undefined> {
  const { plan, watches, reconcile } = run.services;
  let object: KubeObject | undefined;
  try {
    if (!plan.primary) return endingOf(await call(run, reconcile, undefined, undefined));
    object = await watches.objectOf(run.key);
    if (!object) return await forget(run);
    const step = object.metadata.deletionTimestamp ? finalizeObject : reconcileObject;
    return await step(run, plan.primary, object, attempt);
  } catch (error) {
    return failure(run, object, error, attempt);
  }
}

async function forget(run: Run): Promise<undefined> {
  run.services.gathered.delete(run.id);
  await run.services.kept.retain(run.id, []);
  await sweep(run, undefined);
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
  const object = await setFinalizer(run, kind, cached, needsFinalizer(plan));
  if (!object || object.metadata.deletionTimestamp) return undefined;
  if (ownership.shardLabels.length > 0) await gather(run, object, attempt.backlog);

  const ending = await withStatus(run, kind, object, attempt, async (status) => {
    const problems = kind.check?.(object) ?? [];
    if (problems.length === 0) return call(run, reconcile, object, status);
    const message = problems.map(({ field, message }) => `${field}: ${message}`).join("; ");
    run.log.error(`This ${kind.kind} does not fit its schema, and is left alone until it is edited: ${message}`);
    context.events.warning(object, "InvalidObject", message);
    return stalled("InvalidObject", message);
  });
  if (ending.result === "done" || ending.result === "waiting") await sweep(run, object.metadata.uid);
  return ending;
}

async function finalizeObject(run: Run, kind: Kind, object: KubeObject, attempt: Attempt): Promise<Ending | undefined> {
  const { plan, kept } = run.services;
  const names = finalizerNames(run);
  if (!object.metadata.finalizers?.some((name) => names.includes(name))) return forget(run);
  const ending = await withStatus(run, kind, object, attempt, async (status) => {
    const outcome = plan.finalize && (await call(run, plan.finalize, object, status));
    return outcome ?? cleanUp(run, object);
  });
  if (ending.result !== "done") return ending;
  await kept.retain(run.id, []);
  await setFinalizer(run, kind, latest(run, object), false);
  return ending;
}

/** Does some work, and writes the status however that ends. */
async function withStatus(
  run: Run,
  kind: Kind,
  object: KubeObject,
  attempt: Attempt,
  work: (status: StatusDraft | undefined) => Promise<Outcome | undefined>,
): Promise<Ending> {
  const { plan, context } = run.services;
  const draft = (run.status = plan.reports && new StatusDraft(kind, object));
  const ending = await work(draft).then(endingOf, (error: unknown) => failure(run, object, error, attempt));
  if (!draft || context.forceSignal.aborted) return ending;

  try {
    await writeStatus(run, kind, object, draft, ending);
    return ending;
  } catch (error) {
    if (!isApiError(error, "Invalid")) throw error;
    // The old condition must not stand just because the server refuses some other field.
    const refused = failure(run, object, error, attempt);
    await writeStatus(run, kind, object, new StatusDraft(kind, object), refused);
    return refused;
  }
}

async function writeStatus(
  run: Run,
  kind: Kind,
  object: KubeObject,
  draft: StatusDraft,
  ending: Ending,
): Promise<void> {
  const { plan, context } = run.services;
  // An object that has been cleaned up is about to go, and is not "ready".
  const finalized = ending.result === "done" && object.metadata.deletionTimestamp !== undefined;
  const { type, set } = plan.reports ?? {};
  if (type !== undefined && ending.result !== "retry" && !finalized)
    draft.report(type, ending, context.clock.now(), set);
  const clash = run.waker("another writer changed the same list in the status");
  await patch(
    run,
    kind,
    latest(run, object),
    (current) => {
      const status = mergePatch(statusOf(current), draft.mergeOnto(statusOf(current), clash));
      return status && { status };
    },
    "status",
  );
}

/** Calls the user's function, and waits for all that it began. */
async function call(
  run: Run,
  handler: Handler,
  object: KubeObject | undefined,
  status: StatusDraft | undefined,
): Promise<Outcome | undefined> {
  const { context, settings, metrics, kept } = run.services;
  const ctx = new ReconcileContext(run, object, status);
  let cancelTimeout: (() => void) | undefined;
  if (settings.timeout !== undefined) {
    const overrun = `The run took longer than the controller's timeout of ${settings.timeout} ms`;
    run.callSignal = run.signal;
    cancelTimeout = context.clock.after(settings.timeout, () => {
      metrics.counts.timeouts++;
      run.abort(new Error(overrun));
    });
  }
  const [result] = await Promise.allSettled([context.attribute(run.log, async () => handler(object ?? run.key, ctx))]);
  const ended = await ReconcileContext.end(ctx);
  cancelTimeout?.();
  const { callSignal } = run;
  run.callSignal = undefined;
  if (result.status === "rejected") throw result.reason;
  if (ended.failures.length > 0) throw ended.failures[0];
  // A function that obeys its signal by returning has not done its work.
  if (result.value === undefined) callSignal?.throwIfAborted();
  if (kept.has(run.id)) await kept.retain(run.id, ended.kept);

  const value = result.value as Partial<Outcome> | undefined;
  if (value?.result === "waiting" || value?.result === "stalled") return value as Outcome;
  if (isFields(value) && ("requeue" in value || "requeueAfter" in value)) {
    throw new TypeError("A reconcile returns nothing, waiting(…) or stalled(…). To run again use ctx.requeueAfter");
  }
  // A function that is typed as giving nothing may still give something.
  return undefined;
}

function endingOf(outcome: Outcome | undefined): Ending {
  return outcome ?? { result: "done" };
}

function failure(run: Run, object: KubeObject | undefined, error: unknown, { failures }: Attempt): Ending {
  const { context, metrics } = run.services;
  if (error instanceof Blocked) return error.outcome;
  const message = error instanceof Error ? error.message : format("%s", error);
  const stale = error instanceof Stale || isApiError(error, "Conflict") || isApiError(error, "AlreadyExists");
  if (context.forceSignal.aborted || (stale && failures < quietRetries)) {
    run.log.debug({ err: error }, "The run was cut short");
    return { result: "retry", message };
  }
  if (error instanceof TypeError || error instanceof ReferenceError) metrics.counts.panics++;
  run.log.error({ err: error }, "The reconcile failed");
  if (object) context.events.warning(object, "ReconcileError", message);
  return { result: "failed", reason: "ReconcileError", message };
}

/** The newest cached state of the same object, which spares most conflicts. */
function latest(run: Run, object: KubeObject): KubeObject {
  const cached = run.services.watches.primary?.get(run.key);
  const order = cached && compareVersions(cached.metadata.resourceVersion, object.metadata.resourceVersion);
  return cached?.metadata.uid === object.metadata.uid && order !== undefined && order > 0 ? cached : object;
}

/** The finalizer's name, then those that it had before. */
function finalizerNames({ services: { plan, context } }: Run): string[] {
  const { finalizer = `${context.operator.name}.keelson.dev/${plan.name}`, formerFinalizers = [] } = plan.options;
  return finalizer === false ? [] : [finalizer, ...formerFinalizers];
}

/** Adds or removes this controller's finalizer, and touches no other. */
async function setFinalizer(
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
