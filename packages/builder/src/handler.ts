import { isFields } from "../../api/src/index.ts";
import type { KubeObject } from "../../api/src/index.ts";
import type { Outcome } from "./outcome.ts";
import type { Handler } from "./plan.ts";
import { ReconcileContext } from "./run-context.ts";
import type { Run } from "./run.ts";
import type { StatusDraft } from "./status.ts";

/** Calls the user's function, and waits for all that it began. */
export async function call(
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
