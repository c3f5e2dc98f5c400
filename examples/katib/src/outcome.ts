// A restore from backup drops every status. How an object ended cannot be worked out again, so it is kept twice.
import type { KubeObject } from "keelson";
import type { Editable } from "keelson/builder";
import type { Observation, Progress } from "./kinds.ts";
import { endingOf } from "./progress.ts";

const annotation = "katib.kubeflow.org/outcome";

type Outcome = Progress & { readonly observation?: Observation };
type Subject = KubeObject & { readonly status?: Outcome };

/** An edit for `ctx.patch` that copies a stored ending into an annotation. */
export function recordOutcome({ metadata, status }: Editable<Subject>): void {
  if (!status || !endingOf(status)) return;
  const { startTime, completionTime, conditions, observation } = status;
  (metadata.annotations ??= {})[annotation] ??= JSON.stringify({ startTime, completionTime, conditions, observation });
}

/** The ending that an object has recorded, if its status has lost it. */
export function lostOutcome({ metadata, status }: Subject): Outcome | undefined {
  const recorded = metadata.annotations?.[annotation];
  return recorded === undefined || endingOf(status) ? undefined : (JSON.parse(recorded) as Outcome);
}

/** An object as it will be once its controller has put a lost ending back. */
export function withOutcome<T extends Subject>(object: T): T {
  const outcome = lostOutcome(object);
  return outcome ? { ...object, status: { ...object.status, ...outcome } } : object;
}
