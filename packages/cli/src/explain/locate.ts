import { UsageError, wholeNumber } from "../command.ts";
import type { Input } from "../command.ts";
import { defaultExplainPort, inspect, NoOperator, targetAt } from "./ask.ts";
import type { Target } from "./ask.ts";

/** The flags that say where an operator runs. */
export const locationFlags = {
  port: { value: "PORT", help: "Ask this port of this machine" },
  url: { value: "URL", help: "Ask this address, such as that of your own port-forward" },
  operator: { value: "NAME", help: "Ask this operator in the cluster" },
  "operator-namespace": { value: "NAME", help: "Look for the operator only in this namespace" },
  pod: { value: "NAME", help: "Ask this replica, even a standby" },
  kubeconfig: { value: "FILE", help: "Look in the cluster of this kubeconfig" },
  context: { value: "NAME", help: "Look in the cluster of this context" },
} as const;

const clusterFlags = ["operator", "operator-namespace", "pod", "kubeconfig", "context"] as const;

type Flags = Input<typeof locationFlags>["flags"];

/** The operator that the flags name. With none, the one on this machine's default port, or else the cluster's. */
export async function locate(flags: Flags): Promise<Target> {
  const clusterFlag = clusterFlags.find((flag) => flags[flag]);
  const given = [flags.url && "url", flags.port && "port", clusterFlag].filter(Boolean);
  if (given.length > 1) throw new UsageError(`--${given[0]} and --${given[1]} name different places. Give one.`);
  if (clusterFlag) return inCluster(flags);
  const base = URL.parse(
    flags.url ?? `http://127.0.0.1:${wholeNumber("port", flags.port, 65_535) ?? defaultExplainPort}`,
  );
  if (base?.protocol !== "http:") throw new UsageError("--url must look like http://localhost:8082.");
  const local = targetAt(base);
  if (given.length > 0) return local;
  try {
    await inspect((await local.replicas())[0]!);
    return local;
  } catch (error) {
    if (!(error instanceof NoOperator)) throw error;
    return inCluster(flags).catch((other: Error) => Promise.reject(new Error(`${error.message} ${other.message}`)));
  }
}

async function inCluster({ kubeconfig, context, operator, pod, ...flags }: Flags): Promise<Target> {
  const [{ connect }, { targetInCluster }] = await Promise.all([import("@keelson/client"), import("./in-cluster.ts")]);
  const search = { operator, pod, namespace: flags["operator-namespace"] };
  const target = targetInCluster(await connect({ kubeconfig, context }), search);
  try {
    await target.replicas();
    return target;
  } catch (error) {
    await target.close();
    throw error;
  }
}
