/**
 * How an object stands. It is `pending` until its controller has first reported on it, and `deleting` while that
 * controller's finalizer holds it.
 */
export type ObjectState = "ready" | "pending" | "waiting" | "failing" | "stalled" | "deleting" | "paused";

/** How one object stands, and why. */
export interface ObjectSummary {
  /** `namespace/name`, or the name alone. */
  readonly key: string;
  readonly state: ObjectState;
  /** When it ceased to be ready, in Unix milliseconds. Absent if it is ready. */
  readonly since?: number;
  readonly reason?: string;
  readonly message?: string;
}

/** The objects that a runnable serves, for the live page. */
export interface ObjectView {
  readonly kind?: string;
  /** In no order. The caller may pause between items, and `undefined` is only a place to do so. */
  each(): Iterable<ObjectSummary | undefined>;
  /** Plain JSON without object contents, or `undefined` for a key that it does not know. */
  detail(key: string, signal: AbortSignal): Promise<unknown>;
}
