import { Pod } from "../../../packages/api/src/kinds.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import { loadPods } from "../lib/pods.ts";
import type { Metrics } from "../lib/results.ts";

export default {
  description: "from the start of a process until it has cached 10,000 Pods (or --size)",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const keelson = await bench.keelson("programs/cache.ts");
    const clientNode = await bench.node("programs/cache-client-node.ts");
    const go = await bench.go("cache");
    const client = await bench.client();
    await loadPods(client, count);
    const { items } = await client.list(Pod, { namespace: "team-0" });
    console.error(
      `cache: ${count} Pods of about ${Math.round(JSON.stringify(items).length / items.length)} bytes each`,
    );

    const measure = async (launch: Launcher, args: string[] = []): Promise<Metrics> => {
      const program = await launch({ args });
      const { objects } = await program.report("synced");
      const { seconds } = program;
      const { cpuSeconds, peakRssBytes } = program.usage();
      if (objects !== count) throw new Error(`a cache holds ${objects} of ${count} Pods.`);
      return { seconds, cpuSeconds, peakRssBytes, heapBytes: (await program.ask("heap")).heapBytes! };
    };
    return {
      keelson: () => measure(keelson),
      "controller-runtime": () => measure(go),
      "controller-runtime-tuned": () => measure(go, ["--strip-managed-fields"]),
      "controller-runtime-json": () => measure(go, ["--json"]),
      "client-node": () => measure(clientNode),
    };
  },
} satisfies Scenario;
