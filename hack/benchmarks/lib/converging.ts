// What the `converge` scenarios share.
import { ConfigMap } from "../../../packages/api/src/kinds.ts";
import type { Bench, Launcher, Systems } from "./bench.ts";
import type { Metrics } from "./results.ts";
import { atRest, whileRunning, widgetOperators, Widgets, type ChildKind } from "./widgets.ts";

/** How a scenario differs from the plain `converge`. */
export interface Variant {
  readonly child?: ChildKind;
  /** Where the operators reach the API server. */
  readonly url?: string;
}

/** Measures each operator from its start until every Widget has its child and its status, and then restarts it. */
export async function converging(bench: Bench, { child = ConfigMap, url }: Variant = {}): Promise<Systems> {
  const count = bench.size ?? 2000;
  const measure = async (system: string, launch: Launcher): Promise<Metrics> => {
    const widgets = await Widgets.fresh(bench, count);
    const options = { args: [widgets.flag], env: { CHILD: child.kind }, url };
    const before = await writesServed(bench);
    const { done } = await widgets.followUntilReady();
    const apiServerBefore = bench.apiServerCpuSeconds();
    const program = await launch(options);
    await whileRunning(program, done);
    const { seconds } = program;
    const reconciles = await atRest(program, count);
    const { cpuSeconds, peakRssBytes } = program.usage();
    const apiServerCpuSeconds = bench.apiServerCpuSeconds() - apiServerBefore;
    const converged = await writesServed(bench);
    await program.stop();
    await widgets.check(child);

    await atRest(await launch(options), count);
    const writesAfterRestart = (await writesServed(bench)).writes - converged.writes;
    if (writesAfterRestart > 0 && system !== "controller-runtime") {
      throw new Error(`${system} made ${writesAfterRestart} writes after a restart, and should make none.`);
    }
    return {
      seconds,
      cpuSeconds,
      apiServerCpuSeconds,
      peakRssBytes,
      writesPerObject: (converged.writes - before.writes) / count,
      reconcilesPerObject: reconciles / count,
      conflicts: converged.conflicts - before.conflicts,
      writesAfterRestart,
    };
  };
  const operators = Object.entries(await widgetOperators(bench));
  return Object.fromEntries(operators.map(([system, launch]) => [system, () => measure(system, launch)]));
}

/** The API server's own count of requests to write Widgets, their children and Events, and of those that got a 409. */
async function writesServed(bench: Bench): Promise<{ writes: number; conflicts: number }> {
  const text = String(await bench.plane.request("GET", "/metrics"));
  const counts = { writes: 0, conflicts: 0 };
  for (const [, labels = "", value] of text.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    if (!/,resource="(widgets|configmaps|deployments|events)"/.test(labels) || /verb="(GET|LIST|WATCH)"/.test(labels))
      continue;
    counts.writes += Number(value);
    if (labels.includes('code="409"')) counts.conflicts += Number(value);
  }
  if (counts.writes === 0) throw new Error("the API server's metrics show no writes.");
  return counts;
}
