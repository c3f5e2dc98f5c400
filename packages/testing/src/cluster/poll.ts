import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, parseDuration } from "@keelson/api";
import type { Duration } from "@keelson/api";
import { isApiError } from "@keelson/client";

/** How long to wait for something. */
export interface WaitOptions {
  /** How long to wait before failing. 30 s by default. */
  readonly timeout?: Duration;
}

/** The default of every wait, in milliseconds. */
export const defaultTimeout = 30_000;

/** Asks until the answer is truthy, and gives it. `what` ends the sentence "Gave up waiting until". */
export async function poll<T>(
  what: string,
  ask: () => T | Promise<T>,
  { timeout = defaultTimeout }: WaitOptions = {},
): Promise<Exclude<T, false | undefined>> {
  const ms = parseDuration(timeout);
  const deadline = performance.now() + ms;
  for (let pause = 5; ; pause = Math.min(pause * 1.5, 100)) {
    const answer = await ask();
    if (answer) return answer as Exclude<T, false | undefined>;
    if (performance.now() > deadline) throw new Error(`Gave up after ${formatDuration(ms)} waiting until ${what}`);
    await sleep(pause);
  }
}

/** The call's result, or `undefined` if the server refuses it for one of these reasons. */
export async function ignoring<T>(
  reasons: readonly NonNullable<Parameters<typeof isApiError>[1]>[],
  call: Promise<T>,
): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (reasons.some((reason) => isApiError(error, reason))) return undefined;
    throw error;
  }
}
