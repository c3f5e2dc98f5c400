import type { ObjectKey } from "@keelson/api";

/** A call to something outside the cluster, which is about to begin. */
export interface StepCall {
  /** The name of the runnable that makes it. */
  readonly runnable: string;
  readonly key: ObjectKey;
  readonly name: string;
  /** Whether it changes nothing. */
  readonly reads: boolean;
  /** Aborted at its deadline, and when its run is. */
  readonly signal: AbortSignal;
  /** Does now what its deadline would do. */
  timeOut(): void;
}

/**
 * Stands between a step and its function, for test tools. What it gives or throws is the step's result. `perform` calls
 * the function, by default with the step's signal.
 */
export type StepInterceptor = (step: StepCall, perform: (signal?: AbortSignal) => Promise<unknown>) => Promise<unknown>;
