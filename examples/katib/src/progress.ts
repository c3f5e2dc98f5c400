// Katib's conditions are a history: whichever changed last is at the end, where `kubectl get` shows it.
import { findCondition } from "keelson";
import { timestamp, type Clock } from "keelson/api";
import type { Editable } from "keelson/builder";
import type { Progress } from "./kinds.ts";

/** A condition that nothing follows. */
export type Ending = "Succeeded" | "Failed" | "MetricsUnavailable";

/** A status to edit, and the time. A reconcile's context is one. */
interface Subject {
  readonly status: Editable<Progress>;
  readonly clock: Pick<Clock, "now">;
}

export function holds(status: Progress | undefined, type: string): boolean {
  return findCondition(status?.conditions, type)?.status === "True";
}

export function endingOf(status: Progress | undefined): Ending | undefined {
  return (["Succeeded", "Failed", "MetricsUnavailable"] as const).find((type) => holds(status, type));
}

/** Sets a condition, unless it has this status and reason already. Says whether it did. */
export function mark(
  { status, clock }: Subject,
  type: string,
  value: boolean,
  reason: string,
  message: string,
): boolean {
  const { conditions = [] } = status;
  const old = findCondition(conditions, type);
  const text = value ? "True" : "False";
  if (old?.status === text && old.reason === reason) return false;

  const lastUpdateTime = timestamp(clock.now());
  const lastTransitionTime = old?.status === text ? old.lastTransitionTime : lastUpdateTime;
  const others = conditions.filter((condition) => condition !== old);
  status.conditions = [...others, { type, status: text, reason, message, lastUpdateTime, lastTransitionTime }];
  return true;
}

/** Records the start, once. Says whether this was it. */
export function begin(subject: Subject, kind: string): boolean {
  subject.status.startTime ??= timestamp(subject.clock.now());
  return mark(subject, "Created", true, `${kind}Created`, `${kind} is created`);
}

export function finish(subject: Subject, ending: Ending, reason: string, message: string): void {
  const running = findCondition(subject.status.conditions, "Running");
  if (running) mark(subject, "Running", false, running.reason, "It has finished");
  mark(subject, ending, true, reason, message);
  subject.status.completionTime ??= timestamp(subject.clock.now());
}
