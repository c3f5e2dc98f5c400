// Like every runnable in this folder, it uses only the public `RunContext`, and so is a model for a user's own.
import type { Gauge } from "prom-client";
import { parseDuration, sleep } from "@keelson/api";
import type { Duration } from "@keelson/api";
import { messageOf } from "../observability/error-message.ts";
import { redactText } from "../observability/redact.ts";
import type { RunContext, Runnable } from "../runnable/runnable.ts";

const slowAfter = 30_000;

/**
 * Calls `work` at once, then `interval` after each call has ended. A call that throws is logged, and the next one is
 * made.
 *
 * @example
 * ```ts
 * manager.add(periodic("sweep", "5m", ({ log }) => log.info("Sweeping")));
 * ```
 */
export function periodic(name: string, interval: Duration, work: (context: RunContext) => unknown): Runnable {
  const ms = parseDuration(interval);
  if (!(ms > 0)) throw new RangeError(`The interval of "${name}" must be above zero`);
  return {
    name,
    async run(context) {
      const { signal, clock, log, metrics } = context;
      const report: { calls: number; error?: string } = { calls: 0 };
      const labels = { runnable: context.name };
      const gauge = (name: string, help: string): Gauge => metrics.gauge({ name, help, labelNames: ["runnable"] });
      const failing = gauge("keelson_periodic_error", "1 while the last call of a periodic runnable failed, else 0.");
      const slow = gauge("keelson_periodic_slow", "1 while a call of a periodic runnable has taken over 30 s, else 0.");
      let dueAt = clock.monotonic();
      context.expose({
        inspect: (subject) => (subject ? undefined : { ...report }),
        busy: () => clock.monotonic() >= dueAt,
      });
      while (!signal.aborted) {
        report.calls++;
        const cancel = clock.after(slowAfter, () => {
          slow.set(labels, 1);
          log.warn("A periodic call has taken 30s so far. The next one cannot begin until it returns");
        });
        try {
          await work(context);
          report.error = undefined;
        } catch (error) {
          report.error = redactText(messageOf(error));
          log[signal.aborted ? "debug" : "error"]({ err: error }, "A periodic call failed");
        }
        cancel();
        slow.set(labels, 0);
        failing.set(labels, Number(report.error !== undefined));
        dueAt = clock.monotonic() + ms;
        await sleep(clock, ms, signal);
      }
      for (const each of [failing, slow]) each.remove(labels);
    },
  };
}
