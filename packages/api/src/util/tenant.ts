// An error's message says what to do, which is often something that only the operator's developer can. Whoever reads an
// object's conditions and Events gets a summary in its place.
const summary = Symbol.for("keelson.summary");

/** Marks an error whose message is for the developer. `problem` says what went wrong without naming any code. */
export function developerError<E extends Error>(error: E, problem: string): E {
  return Object.defineProperty(error, summary, { value: `${problem}. The operator's log has the details` });
}

/** What a tenant is told in place of this error's own message, if that is for the developer. */
export function summaryForTenant(error: Error): string | undefined {
  return Reflect.get(error, summary) as string | undefined;
}
