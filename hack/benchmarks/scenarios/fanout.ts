import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap, Lease, Namespace, ServiceAccount } from "../../../packages/api/src/kinds.ts";
import type { Client } from "../../../packages/client/src/index.ts";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import { inParallel, type Launcher, type Scenario } from "../lib/bench.ts";
import type { Metrics } from "../lib/results.ts";
import { isReady, quantile, secondsSince, until } from "../lib/waiting.ts";

const lease = { namespace: "default", name: "fanout" };

/** A namespace of owners, each with one ConfigMap that its selector matches. */
interface Owners {
  readonly namespace: string;
  /** What each one's ConfigMap holds. */
  readonly revisions: number[];
}

export default {
  description:
    "CPU for each event, probes and the Lease, while 5,000 owners (or --size) that list by labels see a burst",
  async prepare(bench) {
    const count = bench.size ?? 5000;
    const client = await bench.client();
    const few = await load(client, "few", Math.ceil(count / 10));
    const many = await load(client, "many", count);
    const measure = (launch: Launcher) => async (): Promise<Metrics> => {
      const small = await burst(client, launch, few, count);
      const large = await burst(client, launch, many, count);
      return {
        ...large,
        cpuPerEventWithFewOwnersSeconds: small.cpuPerEventSeconds!,
        cpuPerEventGrowth: large.cpuPerEventSeconds! / small.cpuPerEventSeconds!,
      };
    };
    const [keelson, go] = await Promise.all([bench.keelson("programs/fanout.ts"), bench.go("fanout")]);
    return {
      keelson: measure(keelson),
      "controller-runtime": measure(go),
      "controller-runtime-tuned": measure((launch) => go({ args: ["--tuned", ...(launch?.args ?? [])] })),
    };
  },
} satisfies Scenario;

async function load(client: Client, namespace: string, count: number): Promise<Owners> {
  await client.create(Namespace, { metadata: { name: namespace } });
  await inParallel(count, async (index) => {
    const metadata = { namespace, name: `owner-${index}` };
    const labels = { app: "web", id: metadata.name, tier: "front" };
    await client.create(ServiceAccount, { metadata });
    await client.create(ConfigMap, { metadata: { ...metadata, labels }, data: { revision: "0" } });
  });
  return { namespace, revisions: Array.from({ length: count }, () => 0) };
}

/** Starts an operator, lets it come to rest, and measures it from the first change until its owners have seen the last. */
async function burst(client: Client, launch: Launcher, owners: Owners, changes: number): Promise<Metrics> {
  const { namespace, revisions } = owners;
  await client.delete(Lease, lease);
  const port = await freePort();
  const program = await launch({
    args: [`--watch-namespace=${namespace}`, `--health-probe-bind-address=127.0.0.1:${port}`],
  });
  const seenAll = async (): Promise<boolean> => {
    const state = await program.ask("state");
    return state.owners === revisions.length && state.sum === revisions.reduce((a, b) => a + b);
  };
  await until("every owner's first reconcile", seenAll, 200);
  await until("readyz", () => isReady(port));
  await sleep(1000);
  const before = { ...program.usage(), state: await program.ask("state") };

  let bursting = true;
  const change = async (): Promise<void> => {
    // A pass ends before the next begins, so that one ConfigMap's changes stay in order.
    for (let left = changes; left > 0; left -= revisions.length) {
      await inParallel(Math.min(left, revisions.length), (index) => {
        const merge = { data: { revision: `${++revisions[index]!}` } };
        return client.patch(ConfigMap, { namespace, name: `owner-${index}` }, { merge });
      });
    }
    await until("every owner to see its last change", seenAll, 200);
  };
  const probes: number[] = [];
  const renewals = new Set<number>();
  const repeat = async (pause: number, work: () => Promise<void>): Promise<void> => {
    do await work().then(() => sleep(pause));
    while (bursting);
  };
  await Promise.all([
    change().finally(() => (bursting = false)),
    repeat(100, async () => {
      const began = performance.now();
      if (!(await isReady(port))) throw new Error("readyz failed during the burst.");
      probes.push(secondsSince(began));
    }),
    repeat(500, async () => void renewals.add(Date.parse((await client.get(Lease, lease))?.spec?.renewTime ?? ""))),
  ]);

  const { cpuSeconds, peakRssBytes } = program.usage();
  const { reconciles, terms } = await program.ask("state");
  if (terms !== 1) throw new Error(`the operator began to lead ${terms} times.`);
  const times = [...renewals, Date.now()];
  await program.stop();
  return {
    cpuPerEventSeconds: (cpuSeconds - before.cpuSeconds) / changes,
    reconcilesPerEvent: (reconciles! - before.state.reconciles!) / changes,
    probeP99Seconds: quantile(probes, 0.99),
    slowestProbeSeconds: quantile(probes, 1),
    longestRenewalGapSeconds: Math.max(...times.slice(1).map((each, at) => each - times[at]!)) / 1000,
    peakRssBytes,
  };
}
