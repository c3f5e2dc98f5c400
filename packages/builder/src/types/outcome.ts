/** A reconcile that is not done. Make one with `waiting` or `stalled`. */
export interface Outcome {
  readonly result: "waiting" | "stalled";
  readonly reason: string;
  readonly message: string;
}

/** Not yet: the reported condition is `False` and `Reconciling` is set. The object runs again on a change. */
export function waiting(reason: string, message: string): Outcome {
  return { result: "waiting", reason: checkReason(reason), message };
}

/** A person has to act: the reported condition is `False` and `Stalled` is set. The object runs again on a change. */
export function stalled(reason: string, message: string): Outcome {
  return { result: "stalled", reason: checkReason(reason), message };
}

function checkReason(reason: string): string {
  if (reason.length <= 1024 && /^[A-Za-z](?:[\w,:]*\w)?$/.test(reason)) return reason;
  throw new Error(
    `${JSON.stringify(reason)} is not a condition's reason: use one CamelCase word, such as "PagesMissing"`,
  );
}

/** Ends a run as `waiting` from inside a call on its context. */
export class Blocked extends Error {
  readonly outcome: Outcome;

  constructor(reason: string, message: string) {
    super(message);
    this.outcome = waiting(reason, message);
  }
}

/** The run acted on a state that has since changed. It is tried again. */
export class Stale extends Error {}
