import { backoffDelay, Pace, parseDuration, sleep } from "@keelson/api";
import type { Duration, ObjectKey } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import type { Source } from "../types/triggers.ts";

/**
 * A source for `watches`, which reconciles all of the controller's objects at an interval.
 *
 * @example
 * ```ts
 * controller("sites").for(Website).watches(every("5m"));
 * ```
 */
export function every(interval: Duration): Source {
  const ms = parseDuration(interval);
  if (ms <= 0) throw new Error(`every(${JSON.stringify(interval)}): the interval must be above zero`);
  const source: Source = async function* ({ clock, signal }) {
    for (await sleep(clock, ms, signal); !signal.aborted; await sleep(clock, ms, signal)) yield "all";
  };
  return Object.assign(source, { [timerKey]: true });
}

const timerKey = Symbol("every");

/** Whether a source is known to yield the same on every replica. One that takes messages from a queue does not. */
export function yieldsEverywhere(source: Source): boolean {
  return timerKey in source;
}

const backoff = { initial: 100, max: 30_000 };

/** Passes on what a source yields until the controller stops, and starts the source again if it throws. */
export async function runSource(
  source: Source,
  context: RunContext,
  onTarget: (target: ObjectKey | "all") => Promise<void> | void,
  onError: () => void,
): Promise<void> {
  const { signal, clock, log } = context;
  const pace = new Pace();
  for (let failures = 0; !signal.aborted; failures++) {
    const began = clock.monotonic();
    try {
      for await (const target of source(context)) {
        if (signal.aborted) break;
        const pending = onTarget(target);
        if (pending) await pending;
        if (pace.due) await pace.rest();
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      // Having yielded is no sign of health: a source may give its first keys and fail, every time.
      if (clock.monotonic() - began > backoff.max) failures = 0;
      onError();
      log.error({ err: error }, "A source of keys failed, and is started again");
      await sleep(clock, backoffDelay(backoff, failures), signal);
    }
  }
}
