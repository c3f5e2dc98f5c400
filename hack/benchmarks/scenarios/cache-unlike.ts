import { Pod } from "../../../packages/api/src/kinds.ts";
import type { Scenario } from "../lib/bench.ts";
import { firstLists, goCaches } from "../lib/caching.ts";
import { loadPods } from "../lib/pods.ts";

export default {
  description: "as cache, but no two Pods are from the same template",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const launchers = { keelson: await bench.keelson("programs/cache.ts"), ...(await goCaches(bench, count)) };
    await loadPods(await bench.client(), count, count);
    return firstLists(bench, Pod, count, launchers);
  },
} satisfies Scenario;
