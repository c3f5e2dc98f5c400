// How a reconcile ended, by returning or by throwing, becomes its result: done, waiting, a quiet retry or a failure.
import { helpAt, summaryForTenant } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { messageOf } from "@keelson/manager";
import { operatorFault, StaleReadError, WaitingError } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { ReconcileResult } from "../types/report.ts";
import type { ReconcileState } from "./state.ts";

/** Conflicts are the ordinary price of a cache, and are reported only when they keep coming. */
const quietRetries = 5;

/** A read that is refuted again and again waits for a watch that lags. By default these take about a minute. */
const quietRestarts = 13;

/** The result of a reconcile that returned. */
export function resultOf({ redactor }: ReconcileState, outcome: Outcome | undefined): ReconcileResult {
  return outcome ? { ...outcome, message: redactor.redact(outcome.message) } : { result: "done" };
}

/** The result of a reconcile that threw. A real failure is logged, and recorded as an Event on `object`. */
export function reportFailure(state: ReconcileState, object: KubeObject | undefined, error: unknown): ReconcileResult {
  const { env, log, failures } = state;
  if (error instanceof WaitingError) return resultOf(state, error.outcome);
  const step = state.failedSteps?.get(error);
  const message = state.redactor.redact(`${step ? `The step "${step}" failed: ` : ""}${messageOf(error)}`);
  const conflict = isApiError(error, "Conflict") || isApiError(error, "AlreadyExists");
  const quiet = error instanceof StaleReadError ? failures < quietRestarts : conflict && failures < quietRetries;
  if (env.forceSignal.aborted || state.readSet.mustRestart || quiet) {
    log.debug({ err: error }, "The run was cut short");
    return { result: "retry", message };
  }
  if (error instanceof TypeError || error instanceof ReferenceError) state.observer.count("panics");
  log.error({ err: error, step, ...helpAt("reconcileerror") }, "The reconcile failed");
  summarize(state, error);
  if (object) env.events.warning(object, "ReconcileError", state.forTenant(message));
  return { result: "failed", reason: "ReconcileError", message };
}

/** Finds the messages that are for the developer, in an error and in those that it holds. */
function summarize(state: ReconcileState, thrown: unknown): void {
  const errors = new Set([thrown]);
  for (const error of errors) {
    if (!(error instanceof Error) || errors.size > 100) continue;
    const summary =
      summaryForTenant(error) ?? (isSlip(error) && `${operatorFault}. The operator's log has the details`);
    if (summary) state.summarize(messageOf(error), summary);
    else for (const held of [error.cause, ...(error instanceof AggregateError ? error.errors : [])]) errors.add(held);
  }
}

/** Whether the language itself threw. Libraries throw a TypeError for bad input too, which a tenant should see. */
function isSlip(error: Error): boolean {
  const wording =
    /^Cannot (?:(?:read|set) properties|assign to|destructure|add property)|is not (?:a function|iterable)/;
  return error instanceof ReferenceError || (error instanceof TypeError && wording.test(error.message));
}
