import { resourceName } from "@keelson/api";
import type { Cache, InformerStatus } from "@keelson/cache";
import type { Entry } from "../supervisor/state.ts";
import { messageOf } from "./error-message.ts";
import type { Gate } from "../runnable/gate.ts";
import { redact, redactText } from "./redact.ts";
import type { Subject } from "../runnable/runnable.ts";
import type { Supervisor, Wait } from "../supervisor/supervisor.ts";

/** How one runnable is doing. */
export interface RunnableReport {
  readonly name: string;
  /** `finished` if it returned of its own accord; `backoff` while it waits to be restarted. */
  readonly state: "waiting" | "running" | "stopping" | "finished" | "backoff";
  readonly leader: boolean;
  readonly waitingFor: readonly Wait[];
  /** What it last failed with. */
  readonly error?: string;
  /** Its inspector's answer. */
  readonly report?: unknown;
}

/** How one gate stands. */
export interface GateReport {
  readonly name: string;
  readonly open: boolean;
  readonly reason: string;
}

/** How one informer is doing. */
export interface WatchReport extends Omit<InformerStatus, "kind" | "error"> {
  /** `plural.group`. */
  readonly resource: string;
  readonly error?: string;
}

/** What a manager is doing, as plain JSON. */
export interface Inspection {
  readonly operator: string;
  readonly state: "new" | "running" | "stopping" | "stopped";
  /** Whether leader-only work may run here. Without leader election it always may. */
  readonly leading: boolean;
  readonly runnables: readonly RunnableReport[];
  readonly gates: readonly GateReport[];
  readonly watches: readonly WatchReport[];
}

/** Reports on every runnable, asking their inspectors about `subject`. */
export function runnableReports(supervisor: Supervisor, subject?: Subject): RunnableReport[] {
  return [...supervisor.roster.entries].map((entry) => ({
    name: entry.name,
    state: stateOf(entry),
    leader: entry.leader,
    waitingFor: redact(supervisor.waitsOf(entry)) as Wait[],
    error: entry.lastError,
    report: reportOf(entry, subject),
  }));
}

/** Reports on the leader's gate and on every gate that a runnable waits for. */
export function gateReports(supervisor: Supervisor, leader: Gate | undefined): GateReport[] {
  const gates = new Set([...supervisor.roster.entries].flatMap(({ member }) => member.when));
  return [...(leader ? [leader] : []), ...gates].map(({ name, isOpen, reason }) => ({
    name,
    open: isOpen,
    reason: redactText(reason),
  }));
}

/** Reports on every informer. */
export function watchReports(cache: Cache): WatchReport[] {
  return cache.status().map(({ kind, error, ...status }) => ({
    ...status,
    resource: resourceName(kind),
    error: error && redactText(messageOf(error)),
  }));
}

/** What a runnable is doing. */
export function stateOf({ run, cancelBackoff }: Entry): RunnableReport["state"] {
  if (!run) return cancelBackoff ? "backoff" : "waiting";
  if (run.doom) return "stopping";
  return ({ "catching up": "waiting", running: "running", returned: "finished" } as const)[run.phase];
}

function reportOf({ run }: Entry, subject: Subject | undefined): unknown {
  try {
    const report = run?.inspectors.map((each) => each.inspect(subject)).find((answer) => answer !== undefined);
    return report === undefined ? undefined : redact(JSON.parse(JSON.stringify(report)));
  } catch (error) {
    return { error: redactText(messageOf(error)) };
  }
}
