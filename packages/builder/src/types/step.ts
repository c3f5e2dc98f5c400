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

/** A step had no answer by its deadline. It may have taken effect, or do so later. */
export class StepTimeoutError extends Error {
  override readonly name = "TimeoutError";
}
