import { setTimeout as sleep } from "node:timers/promises";
import { Pod } from "../../../packages/api/src/kinds.ts";
import { inParallel, tuned, type Launcher, type Scenario } from "../lib/bench.ts";
import { loadPods, restartContainers } from "../lib/pods.ts";
import type { Metrics } from "../lib/results.ts";
import { until } from "../lib/waiting.ts";

const pauseMs = 5;

export default {
  description: "CPU for each watch event in a cache of 2,000 Pods (or --size), each of which changes, at 200 a second",
  async prepare(bench) {
    const count = bench.size ?? 2000;
    const [keelson, go] = [await bench.keelson("programs/cache.ts"), await bench.go("cache")];
    const client = await bench.client();
    await loadPods(client, count);
    const { items: pods } = await client.list(Pod);
    let restarts = 0;

    const measure = async (launch: Launcher, ...args: string[]): Promise<Metrics> => {
      const program = await launch({ args });
      await program.report("synced");
      let sent = 0;
      const changeAll = async (pause: number): Promise<void> => {
        const [began, restartCount] = [performance.now(), ++restarts];
        await inParallel(count, async (index) => {
          await sleep(Math.max(0, began + index * pause - performance.now()));
          await restartContainers(client, pods[index]!, restartCount);
        });
        sent += count;
        await until("every event", async () => (await program.ask("events")).events === sent);
      };
      await changeAll(0);
      const before = program.usage();
      await changeAll(pauseMs);
      return { cpuPerEventSeconds: (program.usage().cpuSeconds - before.cpuSeconds) / count };
    };
    return {
      keelson: () => measure(keelson),
      "controller-runtime": () => measure(go, "--count-events"),
      "controller-runtime-tuned": () => measure(tuned(go, "--strip-managed-fields"), "--count-events"),
    };
  },
} satisfies Scenario;
