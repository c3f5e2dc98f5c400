import { isFields } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { Blocked } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { defaultTimeout } from "../spec/spec.ts";
import type { Handler } from "../spec/spec.ts";
import { ReadSet } from "../state/read-set.ts";
import { ReconcileContext } from "./context.ts";
import type { Run } from "../state/state.ts";
import type { StatusDraft } from "../status/draft.ts";

const blockedMs = 1000;

/**
 * Calls the user's function, and waits for all that it began. One that outlasts its timeout is given up on: this then
 * throws, and `run.progress.abandoned` tells when the function has returned.
 */
export async function call(
  run: Run,
  handler: Handler,
  object: KubeObject | undefined,
  status: StatusDraft | undefined,
): Promise<Outcome | undefined> {
  const { progress, signal } = run;
  const { context, settings } = run.services;
  signal.throwIfAborted();
  const ctx = new ReconcileContext(run, object, status);
  progress.step = object?.metadata.deletionTimestamp ? "finalize" : "reconcile";
  progress.deadline = context.clock.monotonic() + settings.timeout;
  run.callSignal = signal;
  try {
    return await new Promise<Outcome | undefined>((resolve, reject) => {
      const work = invoke(run, ctx, () => handler(object ?? run.key, ctx));
      work.then(resolve, reject);
      progress.giveUp = () => {
        progress.abandoned = work.catch(() => {});
        // What it does from now on rests on old reads, and would contradict the status.
        void ReconcileContext.end(ctx);
        // Nor may a refuted read start the run again beside it.
        run.readSet = new ReadSet();
        reject(overrun(run));
      };
    });
  } finally {
    run.callSignal = progress.giveUp = undefined;
    progress.deadline = context.clock.monotonic() + Math.max(settings.timeout, defaultTimeout);
    if (!progress.abandoned) progress.step = "finishing";
  }
}

async function invoke(run: Run, ctx: ReconcileContext, handler: () => unknown): Promise<Outcome | undefined> {
  const { context, kept } = run.services;
  const [result] = await Promise.allSettled([context.attribute(run.log, async () => handler())]);
  const ended = await ReconcileContext.end(ctx);
  const errors = result.status === "rejected" ? [result.reason] : ended.failures;
  // A run that is blocked waits and does not back off, but it has not reached the state that it wanted to go on from.
  if (errors[0] instanceof Blocked && run.requeueAfter !== undefined)
    run.requeueAfter = Math.max(run.requeueAfter, blockedMs);
  if (result.status === "rejected" || errors.length > 0) throw errors[0];
  // A function that obeys its signal by returning has not done its work.
  if (result.value === undefined || run.progress.abandoned) run.signal.throwIfAborted();
  if (kept.has(run.id)) await run.progress.during("the stop of a kept runnable", [], kept.retain(run.id, ended.kept));
  kept.check(run.id);

  const value = result.value as Partial<Outcome> | undefined;
  if (value?.result === "waiting" || value?.result === "stalled") return value as Outcome;
  if (isFields(value) && ("requeue" in value || "requeueAfter" in value)) {
    throw new TypeError("A reconcile returns nothing, waiting(…) or stalled(…). To run again use ctx.requeueAfter");
  }
  // A function that is typed as giving nothing may still give something.
  return undefined;
}

/** The error of a run whose function has been given up on. */
export function overrun({ signal, progress }: Run): Error {
  return new Error(
    `${(signal.reason as Error).message}, and has not stopped. It waits in ${progress.waitsIn}. ` +
      "The next run cannot begin until it returns: pass ctx.signal to whatever it waits for",
  );
}
