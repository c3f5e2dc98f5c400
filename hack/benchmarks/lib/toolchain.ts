// Which etcd and which build of Node a run measures on. Both move the figures by more than the systems differ.
import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { resolveBinaries } from "../../../packages/controlplane/src/index.ts";
import { announce } from "../../lib/progress.ts";

/** Has control planes use the etcd of hack/tools, unless `KUBEBUILDER_ASSETS` has one or there is no Go to build it. */
export async function preferCurrentEtcd(): Promise<void> {
  if (!(await goVersion())) return;
  console.error("Building etcd. The first build takes minutes.");
  const folder = await outputOf(fileURLToPath(new URL("../../tool", import.meta.url)), "etcd");
  process.env.KUBEBUILDER_ASSETS = [process.env.KUBEBUILDER_ASSETS, folder].filter(Boolean).join(delimiter);
}

/** The path of nodejs.org's build of the running version of Node. */
export function officialNode(): Promise<string> {
  return outputOf(fileURLToPath(new URL("official-node.sh", import.meta.url)), process.versions.node);
}

/** One line with the versions that are measured, and a second if the Node is slower than that of an operator's image. */
export async function describeToolchain(node: string): Promise<string> {
  const plane = await resolveBinaries(["kube-apiserver", "etcd"], { onProgress: announce });
  const versionOf = async (path: string): Promise<string | undefined> =>
    /\d+\.\d+\.\d+/.exec(await outputOf(path, "--version"))?.[0];
  const snapshot = await outputOf(node, "--print", "String(process.config.variables.node_use_node_snapshot)");
  const versions = [
    `Kubernetes ${await versionOf(plane["kube-apiserver"])} on etcd ${await versionOf(plane.etcd)}`,
    `Node ${await versionOf(node)} with node_use_node_snapshot=${snapshot}`,
    (await goVersion()) ?? "no Go",
  ].join("; ");
  if (snapshot === "true") return versions;
  return `${versions}\nThis Node starts more slowly and takes more memory than the official build: see --official-node.`;
}

function goVersion(): Promise<string | undefined> {
  return outputOf("go", "env", "GOVERSION").catch(() => undefined);
}

async function outputOf(command: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(command, args)).stdout.trim();
}
