import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "../../../packages/api/src/kinds.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import type { Program } from "../lib/program.ts";
import type { Metrics } from "../lib/results.ts";
import { quantile, secondsSince, until } from "../lib/waiting.ts";
import { atRest, whileRunning, widgetOperators, Widgets } from "../lib/widgets.ts";

const pauseMs = 20;

export default {
  description: "from a change to the write of its child, at rest and behind a start-up backlog of 10,000 (or --size)",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const changes = Math.ceil(Math.min(200, count / 50));
    const operators = await widgetOperators(bench);
    const many = await Widgets.converged(bench, count, operators.keelson);

    const measure = async (launch: Launcher): Promise<Metrics> => {
      const few = await Widgets.fresh(bench, changes);
      const resting = await launch({ args: [few.flag] });
      await atRest(resting, changes);
      const rest = await latencies(resting, few, changes);
      await resting.stop();

      // A new release has every child to rewrite, so the backlog is real work for every system.
      const busy = await launch({ args: [many.flag], env: { RELEASE: randomUUID() } });
      await until("the first reconcile", async () => (await busy.ask("state")).reconciles);
      const behind = await latencies(busy, many, changes);
      if ((await busy.ask("state")).running === 0) throw new Error("the backlog ran out before the last change.");
      return {
        p50Seconds: quantile(rest, 0.5),
        p99Seconds: quantile(rest, 0.99),
        backlogP50Seconds: quantile(behind, 0.5),
        backlogP99Seconds: quantile(behind, 0.99),
      };
    };
    return Object.fromEntries(Object.entries(operators).map(([system, launch]) => [system, () => measure(launch)]));
  },
} satisfies Scenario;

/** Changes Widgets at a steady rate, and times each from before its request until a watch shows the child. */
async function latencies(program: Program, widgets: Widgets, changes: number): Promise<number[]> {
  const sent = new Map<string, number>();
  const seconds: number[] = [];
  const { done } = await widgets.follow(ConfigMap, ({ data: { message = "" } = {} }) => {
    const began = sent.get(message);
    if (began !== undefined) seconds.push(secondsSince(began));
    sent.delete(message);
    return seconds.length === changes;
  });
  const change = async (at: number): Promise<void> => {
    await sleep(at * pauseMs);
    const message = randomUUID();
    sent.set(message, performance.now());
    await widgets.change(widgets.count - 1 - at, message);
  };
  await Promise.all(Array.from({ length: changes }, (_, at) => change(at)));
  await whileRunning(program, done);
  return seconds;
}
