import { Pod } from "../../../packages/api/src/kinds.ts";
import type { Scenario } from "../lib/bench.ts";
import { firstLists, goCaches } from "../lib/caching.ts";
import { loadPods } from "../lib/pods.ts";

export default {
  description: "from the start of a process until it has cached 10,000 Pods (or --size)",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const go = await goCaches(bench, count);
    const launchers = {
      keelson: await bench.keelson("programs/cache.ts"),
      ...go,
      "controller-runtime-json": () => go["controller-runtime"]!({ args: ["--json"] }),
      "client-node": await bench.node("programs/cache-client-node.ts"),
    };
    await loadPods(await bench.client(), count);
    return firstLists(bench, Pod, count, launchers);
  },
} satisfies Scenario;
