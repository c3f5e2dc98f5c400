// What `manager.inspect()` and `keelson explain` show, and the manager's gauges are made from.
import type { InformerStatus, SelectedNamespaces } from "@keelson/cache";

/** Something that keeps a runnable from starting. */
export interface Wait {
  /** The name of the gate that is closed. */
  readonly gate: string;
  /** Why it is closed. */
  readonly reason: string;
}

/** How one runnable is doing. */
export interface RunnableReport {
  /** The runnable's name. */
  readonly name: string;
  /** `finished` if it returned of its own accord; `backoff` while it waits to be restarted. */
  readonly state: "waiting" | "running" | "stopping" | "finished" | "backoff";
  /** Whether it runs only on the leader. */
  readonly leader: boolean;
  /** What keeps it from starting. */
  readonly waitingFor: readonly Wait[];
  /** What it last failed with. */
  readonly error?: string;
  /** Its inspector's answer. */
  readonly report?: unknown;
}

/** How one gate stands. */
export interface GateReport {
  /** The gate's name. */
  readonly name: string;
  /** Whether it is open. */
  readonly open: boolean;
  /** Why it is closed. Empty while it is open. */
  readonly reason: string;
}

/** How one informer is doing. */
export interface WatchReport extends Omit<InformerStatus, "kind" | "error"> {
  /** The kind that is watched, as `plural.group`. */
  readonly resource: string;
  /** An estimate of the memory that its objects take. Only `/explain` gives it. */
  readonly bytes?: number;
  /** Why it is not watching, and what to do. */
  readonly error?: string;
}

/** What a manager is doing, as plain JSON. */
export interface Inspection {
  /** The operator's name. */
  readonly operator: string;
  /** Where the manager is in its life. */
  readonly state: "new" | "running" | "stopping" | "stopped";
  /** Whether leader-only work may run here. Without leader election it always may. */
  readonly leading: boolean;
  /** How many of the buckets of keys it holds, while it is one of several active replicas. */
  readonly buckets?: {
    /** Those that this replica holds. */
    readonly held: number;
    /** Those that there are. */
    readonly of: number;
  };
  /** How each runnable is doing. */
  readonly runnables: readonly RunnableReport[];
  /** How each gate stands. */
  readonly gates: readonly GateReport[];
  /** How each watch is doing. */
  readonly watches: readonly WatchReport[];
  /** Under a namespace selector: why the namespace of the object that was asked about is not served, if it is not. */
  readonly unserved?: string;
  /** What the process uses. Only `/explain` gives it. */
  readonly process?: {
    /** Its clock, in Unix milliseconds. */
    readonly now: number;
    readonly uptimeSeconds: number;
    readonly cpuSeconds: number;
    readonly residentBytes: number;
    readonly heapBytes: number;
  };
}

/** Why a namespace is not served under a selector, if it is not. */
export function whyUnserved(selected: SelectedNamespaces | undefined, namespace = ""): string | undefined {
  if (selected?.excludes(namespace))
    return `The namespace ${namespace} does not match the selector ${selected.selector}`;
  if (!selected?.has(namespace) || !selected.forbidden().includes(namespace)) return undefined;
  return `The namespace ${namespace} is selected, but the operator lacks rights there. Give it a RoleBinding`;
}
