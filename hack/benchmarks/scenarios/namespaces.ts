import { Lease, Namespace } from "../../../packages/api/src/kinds.ts";
import { defaultMemory } from "../../../packages/manifests/src/operator/node-flags.ts";
import { Widget } from "../programs/widget.ts";
import { inParallel, type Launcher, type Scenario } from "../lib/bench.ts";
import type { Program } from "../lib/program.ts";
import type { Metrics } from "../lib/results.ts";
import { until } from "../lib/waiting.ts";
import { atRest, widgetOperators } from "../lib/widgets.ts";

const label = "widgets";
const probes = 20;

export default {
  description: "1,000 namespaces (or --size) of one object each: followed by label, named in a list, and cluster-wide",
  rounds: 1,
  async prepare(bench) {
    const count = bench.size ?? 1000;
    const client = await bench.client();
    const { "controller-runtime-tuned": tuned } = await widgetOperators(bench);
    const keelson = await bench.keelson("programs/widgets.ts", defaultMemory);
    const names = Array.from({ length: count }, (_, index) => `team-${index}`);
    await inParallel(count, async (index) => {
      const namespace = names[index]!;
      await client.create(Namespace, { metadata: { name: namespace, labels: { [label]: "on" } } });
      await client.create(Widget, { metadata: { namespace, name: "widget" }, spec: { message: namespace } });
    });
    const converging = await keelson();
    await atRest(converging, count);
    await converging.stop();

    const setLabel = (index: number, value: string | null): Promise<unknown> =>
      client.patch(Namespace, { name: names[index]! }, { merge: { metadata: { labels: { [label]: value } } } });
    const watchesServed = async (): Promise<number> => {
      const text = await bench.plane.request<string>("GET", "/metrics");
      const series = text.matchAll(/^apiserver_longrunning_requests\{.*verb="WATCH".*\} (\d+)$/gm);
      return series.reduce((sum, [, value]) => sum + Number(value), 0);
    };
    const secondsUntil = async (
      program: Program,
      figure: string,
      holds: (value: number) => boolean,
    ): Promise<number> => {
      const began = performance.now();
      await until(`the operator's ${figure}`, async () => holds((await program.ask("state"))[figure]!), 2);
      return (performance.now() - began) / 1000;
    };

    /** The median time from the reply to a label's patch until the operator has acted on it. */
    const follow = async (program: Program): Promise<Metrics> => {
      const times = { leave: [] as number[], join: [] as number[] };
      for (let index = 0; index < Math.min(probes, count); index++) {
        const { cached, reconciles } = await program.ask("state");
        await setLabel(index, null);
        times.leave.push(await secondsUntil(program, "cached", (now) => now < cached!));
        await setLabel(index, "on");
        times.join.push(await secondsUntil(program, "reconciles", (now) => now > reconciles!));
        await secondsUntil(program, "cached", (now) => now === cached);
      }
      const median = (all: number[]): number => all.sort((a, b) => a - b)[all.length >> 1]!;
      await inParallel(count, (index) => setLabel(index, null));
      // The metadata of the namespaces themselves stays.
      await secondsUntil(program, "cached", (now) => now < count + 10);
      const { heapBytes } = await program.ask("heap");
      await inParallel(count, (index) => setLabel(index, "on"));
      return { joinSeconds: median(times.join), leaveSeconds: median(times.leave), heapAfterLeavingBytes: heapBytes! };
    };

    const measure = async (
      launch: Launcher,
      flags: string[],
      more?: (program: Program) => Promise<Metrics>,
    ): Promise<Metrics> => {
      const args = ["--leader-elect", ...flags];
      await client.delete(Lease, { namespace: "default", name: "widgets" });
      let last = -1;
      await until("the last system's watches to end", async () => last === (last = await watchesServed()), 500);
      const leader = await launch({ args });
      await secondsUntil(leader, "reconciles", (now) => now >= count);
      const startSeconds = leader.seconds;
      await atRest(leader, count);
      const atWork = { watches: (await watchesServed()) - last, connections: leader.connections() };
      const { peakRssBytes } = leader.usage();
      const { heapBytes } = await leader.ask("heap");

      const standby = await launch({ args });
      await until("the standby's watches", async () => (await watchesServed()) - last >= 2 * atWork.watches - 2, 500);
      void leader.stop("SIGTERM");
      const failoverSeconds = await secondsUntil(standby, "reconciles", (now) => now > 0);
      await atRest(standby, count);
      return {
        startSeconds,
        ...atWork,
        ...(heapBytes !== undefined && { heapBytes }),
        peakRssBytes,
        failoverSeconds,
        ...(await more?.(standby)),
      };
    };
    return {
      "keelson-cluster-wide": () => measure(keelson, []),
      // It cannot follow a label, so it is given the names. Only the tuned one has a warm standby.
      "controller-runtime-tuned": () => measure(tuned, [`--watch-namespace=${names.join(",")}`]),
      keelson: () => measure(keelson, [`--watch-namespace-selector=${label}=on`], follow),
    };
  },
} satisfies Scenario;
