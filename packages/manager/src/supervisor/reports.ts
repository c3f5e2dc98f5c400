// What the supervisor shows of its runnables and their gates, without secrets.
import { messageOf } from "../observability/error-message.ts";
import type { GateReport, RunnableReport, Wait } from "../observability/inspection.ts";
import { redact, redactText } from "../observability/redact.ts";
import type { ObjectView } from "../runnable/objects.ts";
import type { Gate, Subject } from "../runnable/runnable.ts";
import type { ManagedRunnable } from "./state.ts";
import type { Supervisor } from "./supervisor.ts";

/** Reports on every runnable, asking their inspectors about `subject`. */
export function runnableReports(supervisor: Supervisor, subject?: Subject): RunnableReport[] {
  return [...supervisor.registry.all].map((managed) => ({
    ...summaryOf(managed),
    leader: managed.leader,
    waitingFor: redact(supervisor.waitsOf(managed)) as Wait[],
    error: managed.lastError,
    report: inspect(managed, subject),
  }));
}

/** The part of a report that calls none of the runnable's code. */
export function summaryOf({ name, state }: ManagedRunnable): Pick<RunnableReport, "name" | "state"> {
  return { name, state: state.name === "syncing" ? "waiting" : state.name === "stopped" ? "stopping" : state.name };
}

/** Reports on the leader's gate and on every gate that a runnable waits for. */
export function gateReports(supervisor: Supervisor, leadership: Gate | undefined): GateReport[] {
  const gates = new Set([leadership ?? [], ...[...supervisor.registry.all].map(({ gates }) => gates)].flat());
  return [...gates].map(({ name, isOpen, reason }) => ({ name, open: isOpen, reason: redactText(reason) }));
}

/** The objects of each runnable that shows some, by its name. */
export function objectViews(supervisor: Supervisor): Map<string, ObjectView> {
  const views = new Map<string, ObjectView>();
  for (const { name, execution } of supervisor.registry.all) {
    const view = execution?.inspectors.find(({ objects }) => objects)?.objects;
    if (view) views.set(name, view);
  }
  return views;
}

function inspect({ execution }: ManagedRunnable, subject: Subject | undefined): unknown {
  try {
    return redact(execution?.inspectors.map((each) => each.inspect(subject)).find((answer) => answer !== undefined));
  } catch (error) {
    return { error: redactText(messageOf(error)) };
  }
}
