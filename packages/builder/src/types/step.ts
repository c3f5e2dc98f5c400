import type { Duration } from "@keelson/api";

/** How a step runs. */
export interface StepOptions {
  /** It changes nothing, so a dry run performs it too. */
  readonly reads?: boolean;
  /** When its signal is aborted and it fails. The default is one minute. */
  readonly timeout?: Duration;
}

/** What a step does. It should stop once `signal` is aborted. */
export type StepFunction<T> = (signal: AbortSignal) => T | PromiseLike<T>;

/** `skipped` is a change that a dry run held back. After `timeout` nobody knows whether it took effect. */
export type StepResult = "done" | "failed" | "timeout" | "skipped";

/** Hears of one step, from its start. */
export interface StepObserver {
  /** Calls `work` once, and gives what that gives. A tracer makes the step's span current meanwhile. */
  within<T>(work: () => T): T;
  /** Is called once. `message` has been redacted. */
  ended(result: StepResult, message?: string): void;
}
