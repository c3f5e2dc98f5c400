import type { KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { messageOf } from "@keelson/manager";
import { Blocked, Stale } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { Attempt, Run } from "./state.ts";
import type { Ending } from "../status/draft.ts";

/** Conflicts are the ordinary price of a cache, and are reported only when they keep coming. */
const quietRetries = 5;

/** A read that is refuted again and again waits for a watch that lags. By default these take about a minute. */
const quietRestarts = 13;

export function endingOf(run: Run, outcome: Outcome | undefined): Ending {
  return outcome ? { ...outcome, message: run.redactor.redact(outcome.message) } : { result: "done" };
}

export function failure(run: Run, object: KubeObject | undefined, error: unknown, { failures }: Attempt): Ending {
  const { context, metrics } = run.services;
  if (error instanceof Blocked) return endingOf(run, error.outcome);
  const message = run.redactor.redact(messageOf(error));
  const conflict = isApiError(error, "Conflict") || isApiError(error, "AlreadyExists");
  const quiet = error instanceof Stale ? failures < quietRestarts : conflict && failures < quietRetries;
  if (context.forceSignal.aborted || run.readSet.mustRestart || quiet) {
    run.log.debug({ err: error }, "The run was cut short");
    return { result: "retry", message };
  }
  if (error instanceof TypeError || error instanceof ReferenceError) metrics.counts.panics++;
  run.log.error({ err: error }, "The reconcile failed");
  if (object) context.events.warning(object, "ReconcileError", message);
  return { result: "failed", reason: "ReconcileError", message };
}
