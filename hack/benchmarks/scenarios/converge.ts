import type { Bench, Launcher, Scenario } from "../lib/bench.ts";
import type { Metrics } from "../lib/results.ts";
import { atRest, whileRunning, widgetOperators, Widgets } from "../lib/widgets.ts";

export default {
  description: "from the start of a process until 2,000 objects (or --size) each have a ConfigMap and a status",
  async prepare(bench) {
    const count = bench.size ?? 2000;
    const measure = async (launch: Launcher): Promise<Metrics> => {
      const widgets = await Widgets.fresh(bench, count);
      const before = await writesServed(bench);
      const { done } = await widgets.followUntilReady();
      const program = await launch({ args: [widgets.flag] });
      await whileRunning(program, done);
      const { seconds } = program;
      const reconciles = await atRest(program, count);
      const { cpuSeconds, peakRssBytes } = program.usage();
      const converged = await writesServed(bench);
      await program.stop();
      await widgets.check();

      await atRest(await launch({ args: [widgets.flag] }), count);
      const restarted = await writesServed(bench);
      return {
        seconds,
        cpuSeconds,
        peakRssBytes,
        writesPerObject: (converged.writes - before.writes) / count,
        reconcilesPerObject: reconciles / count,
        conflicts: converged.conflicts - before.conflicts,
        writesAfterRestart: restarted.writes - converged.writes,
      };
    };
    const operators = Object.entries(await widgetOperators(bench));
    return Object.fromEntries(operators.map(([system, launch]) => [system, () => measure(launch)]));
  },
} satisfies Scenario;

/** The API server's own count of requests to write Widgets, ConfigMaps and Events, and of those that got a 409. */
async function writesServed(bench: Bench): Promise<{ writes: number; conflicts: number }> {
  const text = String(await bench.plane.request("GET", "/metrics"));
  const counts = { writes: 0, conflicts: 0 };
  for (const [, labels = "", value] of text.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    if (!/,resource="(widgets|configmaps|events)"/.test(labels) || /verb="(GET|LIST|WATCH)"/.test(labels)) continue;
    counts.writes += Number(value);
    if (labels.includes('code="409"')) counts.conflicts += Number(value);
  }
  if (counts.writes === 0) throw new Error("the API server's metrics show no writes.");
  return counts;
}
