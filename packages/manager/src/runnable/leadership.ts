import type { Gate, KeyShare, KeyWorker } from "./runnable.ts";

/** The right to write during one unbroken period of leadership. Once it is invalid, it stays so. */
export interface Fence {
  /** When the period began, on the monotonic clock. */
  readonly acquiredAt: number;
  /** Aborted, with the reason, when it ends. */
  readonly signal: AbortSignal;
  /** Reads the clock, and so may be what aborts `signal`. Ask just before each write. */
  isValid(): boolean;
}

/** The gate that leader-only runnables wait for. It is open exactly while it has a valid fence. */
export interface Leadership extends Gate {
  readonly fence: Fence | undefined;
  /** Present if the replicas share the keys. */
  readonly sharing?: Sharing;
}

/** How far a replica's spread runnables are: some wait for caches, some for gates of their own, or all run. */
export type Readiness = "warming" | "partial" | "ready";

/** How keys are divided among the replicas. */
export interface Sharing {
  /** What spread runnables wait for, in place of leadership. Its fence is that of every key that the replica has. */
  readonly membership: Leadership;
  /** Keys go to the replicas that are readiest. */
  report(readiness: Readiness): void;
  join(worker: KeyWorker): KeyShare;
}
