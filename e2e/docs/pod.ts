// Stands in for the kubelet, for a page that installs its operator.
import { chmod, cp } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "keelson/client";
import type { SharedControlPlane } from "keelson/controlplane";
import { Deployment } from "keelson/kinds";
import { markRolledOut } from "keelson/testing";
import { expect } from "vitest";
import { freePort, until } from "../../packages/controlplane/test/support.ts";
import { startNode } from "../support/cli.ts";
import type { Running } from "../support/cli.ts";

/**
 * Waits for a Deployment, and runs `node COMMAND` as its Pod would run: with its arguments and Node flags, as its
 * ServiceAccount. Once the process is ready, the Deployment is marked as rolled out.
 */
export async function startPod(
  plane: SharedControlPlane,
  key: { namespace: string; name: string },
  { directory, command }: { directory: string; command: readonly string[] },
): Promise<Running> {
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  const { serviceAccountName, containers } = (await until(() => admin.get(Deployment, key), { timeout: 90_000 })).spec
    .template.spec!;
  const { args = [], env, command: own } = containers[0]!;
  expect(own).toBeUndefined();

  // The process may be another user's.
  const kubeconfig = join(directory, "kubeconfig");
  await cp(await plane.writeKubeconfig({ serviceAccount: { ...key, name: serviceAccountName! } }), kubeconfig);
  await chmod(kubeconfig, 0o644);
  const probes = `127.0.0.1:${await freePort()}`;
  const local = [`--health-probe-bind-address=${probes}`, "--metrics-bind-address=127.0.0.1:0", "--explain-port=0"];
  const NODE_OPTIONS = env!.find(({ name }) => name === "NODE_OPTIONS")!.value;
  const pod = startNode([...command, ...args, ...local], {
    cwd: directory,
    env: { KUBECONFIG: kubeconfig, POD_NAMESPACE: key.namespace, NODE_OPTIONS },
  });
  try {
    await until(async () => (await fetch(`http://${probes}/readyz`)).ok, { timeout: 60_000 });
    await markRolledOut(admin, key);
    return pod;
  } catch (cause) {
    await pod[Symbol.asyncDispose]();
    throw new Error(`The Pod is not ready:\n${pod.output()}`, { cause });
  } finally {
    await admin.close();
  }
}
