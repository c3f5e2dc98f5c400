import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "../../../packages/api/src/kinds.ts";
import { startFaultProxy } from "../../../packages/controlplane/src/index.ts";
import { inParallel, type Scenario } from "../lib/bench.ts";

/** Each hears every write, so 10,000 writes make 200,000 events and 25 breaks make 500 reconnects. */
const informers = 20;
const batches = 25;
const warmUp = 10;
const slots = 200;
const faults = ["cut", "end", "tear", "expire"] as const;

export default {
  description: "memory before and after 200,000 watch events (or --size) and 500 reconnects",
  rounds: 1,
  async prepare(bench) {
    const launch = await bench.keelson("programs/soak.ts");
    const client = await bench.client();
    const writesPerBatch = Math.ceil((bench.size ?? 200_000) / informers / batches);

    // Names, labels and data never recur, so anything that remembers them grows.
    const names: (string | undefined)[] = [];
    const churn = async (slot: number): Promise<number> => {
      const [namespace, name, value] = ["default", names[slot], randomUUID()];
      const content = { metadata: { labels: { value } }, data: { [`key-${value}`]: value.repeat(8) } };
      if (name !== undefined) await client.patch(ConfigMap, { namespace, name }, { merge: content });
      if (name !== undefined) await client.delete(ConfigMap, { namespace, name });
      await client.create(ConfigMap, { ...content, metadata: { ...content.metadata, namespace, name: value } });
      names[slot] = value;
      return name === undefined ? 1 : 3;
    };
    await inParallel(slots, churn);

    return {
      async keelson() {
        const proxy = await startFaultProxy(bench.plane);
        try {
          const program = await launch({ url: proxy.url, args: [String(informers)] });
          await program.report("synced");
          let reconnects = 0;
          const run = async (count: number): Promise<{ heap: number; rss: number; events: number }> => {
            for (let batch = 0; batch < count; batch++) {
              for (let left = writesPerBatch; left > 0; left -= slots * 3) {
                await inParallel(Math.min(slots, Math.ceil(left / 3)), churn);
              }
              await program.ask("events");
              while (proxy.watches.length < informers) await sleep(20);
              reconnects += proxy.breakWatches(faults[batch % faults.length]!);
            }
            const { events } = await program.ask("events");
            // The cache forgets the parts of removed objects within a second.
            await sleep(1500);
            const { heapBytes } = await program.ask("heap");
            return { heap: heapBytes!, rss: program.usage().rssBytes, events: events! };
          };
          const before = await run(warmUp);
          reconnects = 0;
          const after = await run(batches);
          return {
            events: after.events - before.events,
            reconnects,
            heapBytes: after.heap,
            heapGrowthBytes: after.heap - before.heap,
            rssBytes: after.rss,
            rssGrowthBytes: after.rss - before.rss,
            peakRssBytes: program.usage().peakRssBytes,
          };
        } finally {
          await proxy.close();
        }
      },
    };
  },
} satisfies Scenario;
