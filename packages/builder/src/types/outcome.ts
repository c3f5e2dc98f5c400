import { developerError } from "@keelson/api";

/**
 * A reconcile that is not done. Make one with `waiting` or `stalled`.
 *
 * @example
 * ```ts
 * function rollout({ status }: Deployment): Outcome | undefined {
 *   return status?.readyReplicas ? undefined : waiting("Starting", "No Pod is ready yet");
 * }
 * ```
 */
export interface Outcome {
  /** `waiting` passes by itself, and `stalled` needs a person. */
  readonly result: "waiting" | "stalled";
  /** The condition's reason: one CamelCase word. */
  readonly reason: string;
  /** The condition's message: a sentence for people. */
  readonly message: string;
}

/**
 * Return it from a reconcile that must wait for something. The reported condition becomes `False`, and `Reconciling` is
 * set. The object is reconciled again on a change.
 *
 * @example
 * ```ts
 * if (!deployment.status?.readyReplicas) return waiting("Starting", "No Pod is ready yet");
 * ```
 */
export function waiting(reason: string, message: string): Outcome {
  return { result: "waiting", reason: checkReason(reason), message };
}

/**
 * Return it from a reconcile that cannot go on until a person acts. The reported condition becomes `False`, and
 * `Stalled` is set. The object is reconciled again on a change.
 *
 * @example
 * ```ts
 * if (site.spec.html === "") return stalled("EmptyPage", "Set spec.html");
 * ```
 */
export function stalled(reason: string, message: string): Outcome {
  return { result: "stalled", reason: checkReason(reason), message };
}

/** Whether a value is what `waiting` or `stalled` gives. */
export function isOutcome(value: unknown): value is Outcome {
  const { result } = (value ?? {}) as Partial<Outcome>;
  return result === "waiting" || result === "stalled";
}

function checkReason(reason: string): string {
  if (reason.length <= 1024 && /^[A-Za-z](?:[\w,:]*\w)?$/.test(reason)) return reason;
  throw developerError(
    new Error(`${JSON.stringify(reason)} is not a condition's reason: use one CamelCase word, such as "PagesMissing"`),
    operatorFault,
  );
}

/** What a tenant is told of a mistake that has nothing to do with their object. */
export const operatorFault = "The operator has a fault in its own code";

/** Throw it to end a reconcile as `waiting`, from a helper however deep. */
export class WaitingError extends Error {
  /** The outcome that is reported. */
  readonly outcome: Outcome;

  /** Takes what `waiting` takes. */
  constructor(reason: string, message: string) {
    super(message);
    this.outcome = waiting(reason, message);
  }
}

/** The reconcile acted on a state that has since changed. It is tried again. */
export class StaleReadError extends Error {}
