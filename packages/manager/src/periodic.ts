import { parseDuration, sleep } from "../../api/src/index.ts";
import type { Duration } from "../../api/src/index.ts";
import type { RunContext, Runnable } from "./runnable.ts";

/** Calls `work` at once, then `interval` after each call has ended. A call that throws is logged, and the next one is made. */
export function periodic(name: string, interval: Duration, work: (context: RunContext) => unknown): Runnable {
  const ms = parseDuration(interval);
  if (!(ms > 0)) throw new RangeError(`The interval of "${name}" must be above zero`);
  return {
    name,
    async run(context) {
      const { signal, clock, log } = context;
      const report: { calls: number; error?: string } = { calls: 0 };
      let dueAt = clock.monotonic();
      context.expose({
        inspect: (subject) => (subject ? undefined : { ...report }),
        busy: () => clock.monotonic() >= dueAt,
      });
      while (!signal.aborted) {
        report.calls++;
        try {
          await work(context);
          report.error = undefined;
        } catch (error) {
          report.error = String(error);
          log[signal.aborted ? "debug" : "error"]({ err: error }, "A periodic call failed");
        }
        dueAt = clock.monotonic() + ms;
        await sleep(clock, ms, signal);
      }
    },
  };
}
