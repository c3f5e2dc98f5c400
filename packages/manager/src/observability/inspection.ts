// What `manager.inspect()` and `keelson explain` show, and the manager's gauges are made from.
import type { InformerStatus } from "@keelson/cache";

/** Something that keeps a runnable from starting. */
export interface Wait {
  readonly gate: string;
  readonly reason: string;
}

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
  /** An estimate of the memory that its objects take. Only `/explain` gives it. */
  readonly bytes?: number;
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
  /** Only `/explain` gives it. */
  readonly process?: {
    /** Its clock, in Unix milliseconds. */
    readonly now: number;
    readonly uptimeSeconds: number;
    readonly cpuSeconds: number;
    readonly residentBytes: number;
    readonly heapBytes: number;
  };
}
