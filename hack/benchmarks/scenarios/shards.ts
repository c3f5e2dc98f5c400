import { shardLabel } from "../../../packages/manifests/src/index.ts";
import type { Scenario } from "../lib/bench.ts";
import type { Metrics } from "../lib/results.ts";
import { atRest, keelsonWidgets, leads, whileRunning, Widgets } from "../lib/widgets.ts";

const shards = ["a", "b", "c"];

export default {
  description: "one process against three shards, for 240 objects (or --size) whose reconcile waits a second on I/O",
  async prepare(bench) {
    const count = bench.size ?? 240;
    const launch = await keelsonWidgets(bench);

    const measure = async (flags: readonly string[][]): Promise<Metrics> => {
      const widgets = await Widgets.empty(bench, count);
      const programs = await Promise.all(
        flags.map((own) => launch({ args: [widgets.flag, "--leader-elect", ...own], env: { WAIT_MS: "1000" } })),
      );
      await Promise.all(programs.map(leads));
      const { done } = await widgets.followUntilReady();
      const began = performance.now();
      await widgets.create((index) => ({ [shardLabel]: shards[index % shards.length]! }));
      const [ended = 0] = await Promise.all(programs.map((program) => whileRunning(program, done)));

      const reconciles = await Promise.all(programs.map((program) => atRest(program, 0)));
      const total = reconciles.reduce((sum, each) => sum + each);
      if (total > count * 1.1) throw new Error(`${count} objects took ${total} reconciles.`);
      await widgets.check();
      const cached = await Promise.all(programs.map(async (program) => (await program.ask("state")).cached!));
      // Frees the Leases for the next round.
      await Promise.all(programs.map((program) => program.stop("SIGTERM")));
      return { objectsPerSecond: (count * 1000) / (ended - began), cachedObjects: Math.max(...cached) };
    };
    return {
      keelson: () => measure([[]]),
      "keelson-3-shards": () => measure(shards.map((shard) => [`--watch-label-selector=${shardLabel}=${shard}`])),
    };
  },
} satisfies Scenario;
