import { setTimeout as sleep } from "node:timers/promises";
import type { Bench, Scenario } from "../lib/bench.ts";
import { changePods, changeSecretsAndConfigMaps, loadSecretsAndConfigMaps } from "../lib/crowd.ts";
import { converge, mirrorOperators, type MirrorOperators } from "../lib/mirrors.ts";
import { loadPods } from "../lib/pods.ts";
import type { Metrics } from "../lib/results.ts";
import { quantile } from "../lib/waiting.ts";

const bytesForEachPod = 6000;
const names = ["mirror", "pods"] as const;

type Peaks = Record<keyof MirrorOperators, number>;

export default {
  description:
    "peak memory of the README's operator among 300 MB of others' Secrets and as much in ConfigMaps, " +
    "and of one that owns Pods among 50,000 (or --size, with the bytes in proportion)",
  async prepare(bench) {
    const count = bench.size ?? 50_000;
    const systems: Record<string, () => Promise<Metrics>> = {};
    for (const [system, operators] of Object.entries(await mirrorOperators(bench))) {
      const empty = await measureEmpty(bench, operators);
      systems[system] = () => measureCrowded(bench, operators, empty, count);
    }
    await bench.stopPrograms();
    const client = await bench.client();
    console.error("crowded: loading the cluster");
    await loadSecretsAndConfigMaps(client, count * bytesForEachPod);
    await loadPods(client, count);
    return systems;
  },
} satisfies Scenario;

/** Each operator's peak RSS, as the median of three runs. */
export async function measureEmpty(bench: Bench, operators: MirrorOperators): Promise<Peaks> {
  const peaks = { mirror: 0, pods: 0 };
  for (const name of names) {
    const runs: number[] = [];
    while (runs.length < 3) runs.push((await converge(bench, operators[name])).program.usage().peakRssBytes);
    peaks[name] = quantile(runs, 0.5);
  }
  return peaks;
}

/** One run of each operator, which ends with others changing their objects. */
export async function measureCrowded(
  bench: Bench,
  operators: MirrorOperators,
  empty: Peaks,
  count: number,
): Promise<Metrics> {
  const client = await bench.client();
  const metrics: Record<string, number> = {};
  for (const name of names) {
    const { program, seconds } = await converge(bench, operators[name]);
    await (name === "pods" ? changePods(client) : changeSecretsAndConfigMaps(client, count * bytesForEachPod));
    await sleep(1000);
    const { peakRssBytes, cpuSeconds } = program.usage();
    metrics[`${name}EmptyPeakRssBytes`] = empty[name];
    metrics[`${name}PeakRssBytes`] = peakRssBytes;
    metrics[`${name}PeakRssOverEmpty`] = peakRssBytes / empty[name];
    metrics[`${name}Seconds`] = seconds;
    metrics[`${name}CpuSeconds`] = cpuSeconds;
  }
  return metrics;
}
