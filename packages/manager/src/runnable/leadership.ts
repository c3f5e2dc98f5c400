import type { Gate } from "./runnable.ts";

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
}
