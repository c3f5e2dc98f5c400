// Calls the user's function under the controller's timeout.
import { developerError, isFields } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { defaultTimeout } from "../spec/options.ts";
import type { Handler } from "../spec/spec.ts";
import { ReadSet } from "../state/read-set.ts";
import type { ReconcileState } from "../state/state.ts";
import type { StatusDraft } from "../status/draft.ts";
import { isOutcome, operatorFault, WaitingError } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { ReconcileContext } from "./context.ts";
import type { ContextDeps } from "./context.ts";

/** The least time for which a reconcile that a `WaitingError` ended is put off, if it asked to be requeued. */
const leastWaitMs = 1000;

/**
 * Calls `handler`, and waits for all that it began. One that outlasts its timeout is abandoned: this then throws, and
 * `state.progress.abandoned` tells when the function has returned.
 */
export async function callHandler(
  deps: ContextDeps,
  handler: Handler,
  object?: KubeObject,
  status?: StatusDraft,
): Promise<Outcome | undefined> {
  const { state, settings } = deps;
  const { progress, signal, env } = state;
  signal.throwIfAborted();
  const ctx = new ReconcileContext(deps, object, status);
  progress.step = object?.metadata.deletionTimestamp ? "finalize" : "reconcile";
  progress.deadline = env.clock.monotonic() + settings.timeout;
  state.callSignal = signal;
  const outcome = await new Promise<Outcome | undefined>((resolve, reject) => {
    const work = invoke(deps, ctx, () => handler(object ?? state.key, ctx));
    work.then(resolve, reject);
    progress.abandon = () => {
      progress.abandoned = work.catch(() => {});
      // What it does from now on rests on old reads, and would contradict the status.
      void ReconcileContext.end(ctx);
      // Nor may a refuted read start the reconcile again beside it.
      state.readSet = new ReadSet();
      reject(overrunError(state));
    };
  }).finally(() => {
    state.callSignal = progress.abandon = undefined;
    progress.deadline = env.clock.monotonic() + Math.max(settings.timeout, defaultTimeout);
    if (!progress.abandoned) progress.step = "finishing";
  });
  // A function that caught the error about a stale read has not done its work.
  state.readSet.throwIfRefuted();
  state.readSet.waitForRest?.();
  return outcome;
}

async function invoke(deps: ContextDeps, ctx: ReconcileContext, call: () => unknown): Promise<Outcome | undefined> {
  const { state, runnables } = deps;
  const { queueKey, progress } = state;
  const [result] = await Promise.allSettled([state.env.attribute(state.log, async () => call())]);
  const ended = await ReconcileContext.end(ctx);
  const errors = result.status === "rejected" ? [result.reason] : ended.failures;
  // Such a reconcile waits and does not back off, but it has not reached the state that it wanted to go on from.
  if (errors[0] instanceof WaitingError && state.requeueAfter !== undefined)
    state.requeueAfter = Math.max(state.requeueAfter, leastWaitMs);
  if (result.status === "rejected" || errors.length > 0) throw errors[0];
  // A function that obeys its signal by returning has not done its work.
  if (result.value === undefined || progress.abandoned) state.signal.throwIfAborted();
  if (runnables.has(queueKey))
    await progress.track("the stop of a kept runnable", [], runnables.retain(queueKey, ended.kept));
  runnables.throwIfFailed(queueKey);

  const { value } = result;
  if (isOutcome(value)) return value;
  if (isFields(value) && ("requeue" in value || "requeueAfter" in value)) {
    throw developerError(
      new TypeError("A reconcile returns nothing, waiting(…) or stalled(…). To run again use ctx.requeueAfter"),
      operatorFault,
    );
  }
  // A function that is typed as giving nothing may still give something.
  return undefined;
}

/** The error of a reconcile whose function has been abandoned. */
export function overrunError({ signal, progress }: ReconcileState): Error {
  const what = progress.abandoned ? (signal.reason as Error).message : "A step took longer than its timeout";
  return developerError(
    new Error(
      `${what}, and has not stopped. It waits in ${progress.waitsIn}. ` +
        "The next run cannot begin until it returns: pass ctx.signal to whatever it waits for",
    ),
    `${what}, and has not stopped. Nothing more is done for this object until it has`,
  );
}
