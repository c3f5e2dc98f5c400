import { setTimeout as sleep } from "node:timers/promises";

/** Asks every `pause` milliseconds until `condition` holds, and fails after ten minutes. */
export async function until(what: string, condition: () => unknown, pause = 50): Promise<void> {
  const deadline = performance.now() + 600_000;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}.`);
    await sleep(pause);
  }
}

/** The time since `performance.now()` gave `began`. */
export function secondsSince(began: number): number {
  return (performance.now() - began) / 1000;
}

/** The smallest of the values that `share` of them do not exceed. */
export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;
}

/** Whether a readiness probe on this loopback port passes. */
export function isReady(port: number): Promise<boolean> {
  return fetch(`http://127.0.0.1:${port}/readyz`).then(
    (reply) => reply.text().then(() => reply.ok),
    () => false,
  );
}
