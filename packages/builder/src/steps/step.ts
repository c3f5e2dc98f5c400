// `ctx.step`: one call to something outside the cluster.
//
//   confirm the reads (of a change) → check the fence → hold back (a change, in a dry run) → call, under a deadline
//
// The step ends at its deadline whatever its function does. A change that goes on keeps the key until it has returned.
import { developerError, formatDuration, parseDuration, unlessAborted } from "@keelson/api";
import type { ReconcileState } from "../state/state.ts";
import { operatorFault, WaitingError } from "../types/outcome.ts";
import { StepTimeoutError } from "../types/step.ts";
import type { StepFunction, StepOptions } from "../types/step.ts";

const defaultTimeout = 60_000;
const longestName = 100;

/** Checks the arguments of `ctx.step`, and performs it. */
export async function runStep<T>(
  state: ReconcileState,
  name: string,
  { reads = false, timeout = defaultTimeout }: StepOptions,
  work: StepFunction<T>,
): Promise<T> {
  const { env, readSet, observer } = state;
  if (typeof name !== "string" || name === "" || name.length > longestName || typeof work !== "function") {
    throw developerError(
      new TypeError(`ctx.step takes a name of 1 to ${longestName} characters, perhaps options, and a function`),
      operatorFault,
    );
  }
  const ms = parseDuration(timeout);
  if (ms <= 0)
    throw developerError(
      new TypeError(`The timeout of the step "${name}" must be above zero, not ${timeout}`),
      operatorFault,
    );
  // Nothing outside can refuse a write that rests on an old version, as the API server does.
  if (!reads) await readSet.confirm();
  state.signal.throwIfAborted();
  env.checkFence();

  try {
    return await observer.step(name, reads, async () => {
      if (reads || !env.operator.dryRun) return performWithin(state, { name, reads, ms }, work);
      state.log.info({ step: name }, `Dry run: the step "${name}" is not performed, and the run ends here`);
      throw new WaitingError("DryRun", `A dry run stops before the step "${name}"`);
    });
  } catch (error) {
    if (!(error instanceof StepTimeoutError)) (state.failedSteps ??= new Map()).set(error, name);
    throw error;
  }
}

async function performWithin<T>(
  { env, key, progress, signal: runSignal }: ReconcileState,
  { name, reads, ms }: { readonly name: string; readonly reads: boolean; readonly ms: number },
  work: StepFunction<T>,
): Promise<T> {
  const deadline = new AbortController();
  const signal = AbortSignal.any([runSignal, deadline.signal]);
  const timeOut = (): void => {
    const doubt = reads ? "" : ", and may still take effect";
    deadline.abort(new StepTimeoutError(`The step "${name}" had no answer within ${formatDuration(ms)}${doubt}`));
  };
  const cancel = env.clock.after(ms, timeOut);
  const perform = async (given = signal): Promise<T> => work(given);
  const call = env.interceptStep
    ? (env.interceptStep({ runnable: env.name, key, name, reads, signal, timeOut }, perform) as Promise<T>)
    : perform();
  try {
    return await unlessAborted(call, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    if (!reads) progress.outlast(name, call);
    // The function's own way of saying that it was aborted tells less.
    throw signal.reason;
  } finally {
    cancel();
  }
}
