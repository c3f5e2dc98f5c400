import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap, Lease, Namespace, Pod, Secret, ServiceAccount } from "../../../packages/api/src/kinds.ts";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import { crdOf, install } from "../../../packages/manifests/src/index.ts";
import { defaultMemory } from "../../../packages/manifests/src/operator/node-flags.ts";
import { Mirror } from "../programs/mirror.ts";
import { account, inParallel, type Bench, type Launcher } from "./bench.ts";
import type { Program } from "./program.ts";
import { until } from "./waiting.ts";

const namespace = "mirrors";
const mirrors = 20;

/** One system's two operators: the README's, and one that owns Pods. */
export type MirrorOperators = Readonly<Record<"mirror" | "pods", Launcher>>;

/** Installs the Mirror kind, and builds the operators that reconcile it. */
export async function mirrorOperators(bench: Bench): Promise<Record<string, MirrorOperators>> {
  const client = await bench.client();
  await install(client, [crdOf(Mirror)]);
  await client.apply(Namespace, { metadata: { name: namespace } });
  await client.apply(ServiceAccount, { metadata: { namespace, name: "default" } });
  const keelson = async (path: string): Promise<Launcher> => {
    const launch = await bench.keelson(path, defaultMemory);
    return async () => {
      const ports = [`--webhook-port=${await freePort()}`, `--explain-port=${await freePort()}`];
      return launch({ args: [`--health-probe-bind-address=127.0.0.1:${await freePort()}`, ...ports] });
    };
  };
  const go = await bench.go("crowded");
  return {
    keelson: { mirror: await keelson("programs/readme.ts"), pods: await keelson("programs/pod-owner.ts") },
    "controller-runtime": { mirror: go, pods: () => go({ args: ["--pods"] }) },
  };
}

/** Starts an operator on new Mirrors. Gives it five seconds after they have converged, and how long that took. */
export async function converge(bench: Bench, launch: Launcher): Promise<{ program: Program; seconds: number }> {
  const client = await bench.client();
  await bench.stopPrograms();
  await client.delete(Lease, { namespace: account.namespace, name: "mirror-operator" });
  for (const kind of [Mirror, Secret, Pod]) await client.deleteAll(kind, { namespace });
  await inParallel(mirrors, async (index) => {
    const metadata = { namespace, name: `mirror-${index}` };
    await client.apply(ConfigMap, { metadata, data: { index: `${index}` } });
    await client.create(Mirror, { metadata, spec: { source: metadata.name } });
  });
  const program = await launch();
  const converged = async (): Promise<boolean> =>
    (await client.list(Mirror, { namespace })).items.every(({ status }) => status?.keys === 1);
  await until("the Mirrors to converge", () => program.usage() && converged(), 250);
  const { seconds } = program;
  await sleep(5000);
  return { program, seconds };
}
