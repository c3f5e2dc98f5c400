/** Calls `work` for every item, even after one has failed, and then throws the failures together. */
export async function attemptAll<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  // A lone error stays as it is, so that a mere conflict is retried quietly.
  if (failures.length === 1) throw failures[0];
  if (failures.length > 1) throw new AggregateError(failures, failures.join("; "));
}
