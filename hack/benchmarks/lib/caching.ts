// What the `cache` scenarios share.
import type { Kind } from "../../../packages/api/src/index.ts";
import { tuned, type Bench, type Launcher, type Systems } from "./bench.ts";
import type { Metrics } from "./results.ts";

/** The Go caches of `count` objects: as it comes, tuned, and listing where it would stream. */
export async function goCaches(bench: Bench, count: number, ...flags: string[]): Promise<Record<string, Launcher>> {
  const plain = await bench.go("cache");
  const go: Launcher = ({ args = [], env } = {}) => plain({ args: [...flags, ...args], env });
  return {
    "controller-runtime": go,
    "controller-runtime-tuned": tuned(go, "--strip-managed-fields", Math.max(256, (256 * count) / 10_000)),
    "controller-runtime-unstreamed": () => go({ env: { KUBE_FEATURE_WatchListClient: "false" } }),
  };
}

/** Measures each program from its start until it holds the `count` objects of a kind. */
export async function firstLists(
  bench: Bench,
  kind: Kind,
  count: number,
  launchers: Readonly<Record<string, Launcher>>,
): Promise<Systems> {
  const { items } = await (await bench.client()).list(kind, { namespace: "team-0" });
  console.error(
    `${count} ${kind.kind}s of about ${Math.round(JSON.stringify(items).length / items.length)} bytes each`,
  );

  const measure = async (launch: Launcher): Promise<Metrics> => {
    const before = bench.apiServerCpuSeconds();
    const program = await launch();
    const { objects } = await program.report("synced");
    const { seconds } = program;
    const { cpuSeconds, peakRssBytes } = program.usage();
    const apiServerCpuSeconds = bench.apiServerCpuSeconds() - before;
    if (objects !== count) throw new Error(`a cache holds ${objects} of ${count} ${kind.kind}s.`);
    const { heapBytes } = await program.ask("heap");
    return { seconds, cpuSeconds, peakRssBytes, heapBytes: heapBytes!, apiServerCpuSeconds };
  };
  return Object.fromEntries(Object.entries(launchers).map(([system, launch]) => [system, () => measure(launch)]));
}
