import type { Scenario } from "../lib/bench.ts";
import { firstLists, goCaches } from "../lib/caching.ts";
import { loadWorkloads } from "../lib/pods.ts";
import { Workload } from "../programs/workload.ts";

export default {
  description: "as cache, but of a custom kind, which every system reads as JSON",
  async prepare(bench) {
    const count = bench.size ?? 10_000;
    const keelson = await bench.keelson("programs/cache-custom.ts");
    const launchers = { keelson, ...(await goCaches(bench, count, "--custom")) };
    await loadWorkloads(await bench.client(), count);
    return firstLists(bench, Workload, count, launchers);
  },
} satisfies Scenario;
