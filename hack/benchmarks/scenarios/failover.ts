import { randomUUID } from "node:crypto";
import { ConfigMap, Lease } from "../../../packages/api/src/kinds.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import type { Program } from "../lib/program.ts";
import type { Metrics } from "../lib/results.ts";
import { until } from "../lib/waiting.ts";
import { atRest, leads, whileRunning, widgetOperators, Widgets } from "../lib/widgets.ts";

export default {
  description: "from SIGTERM of the leader to its successor's first write, with 10,000 objects (or --size)",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const client = await bench.client();
    const operators = await widgetOperators(bench);
    const widgets = await Widgets.converged(bench, count, operators.keelson);
    const args = [widgets.flag, "--leader-elect"];

    const measure = async (launch: Launcher, launchLeader = launch): Promise<Metrics> => {
      await client.delete(Lease, { namespace: "default", name: "widgets" });
      const leader = await launchLeader({ args });
      await leads(leader);
      // As in an upgrade, the successor is a new release, so it has something to write as soon as it may.
      const release = randomUUID();
      const standby = await launch({ args, env: { RELEASE: release } });
      await atRest(leader, count);
      await idles(standby);
      if ((await standby.ask("state")).reconciles !== 0) throw new Error("the standby worked beside the leader.");

      const { done } = await widgets.follow(ConfigMap, ({ data }) => data?.release === release);
      const began = performance.now();
      void leader.stop("SIGTERM");
      return { seconds: ((await whileRunning(standby, done)) - began) / 1000 };
    };
    const { keelson, "controller-runtime": plain, "controller-runtime-tuned": tuned } = operators;
    return {
      keelson: () => measure(keelson),
      // Both Go leaders stop in the same way, and the tuned one comes to rest without writing every status again.
      "controller-runtime": () => measure(plain, tuned),
      "controller-runtime-tuned": () => measure(tuned),
    };
  },
} satisfies Scenario;

/** Waits for a second in which a program uses next to no CPU, so that whatever it warms is warm. */
function idles(program: Program): Promise<void> {
  let last = -1;
  const hasIdled = (): boolean => {
    const before = last;
    last = program.usage().cpuSeconds;
    return last - before < 0.015;
  };
  return until("the standby to idle", hasIdled, 1000);
}
