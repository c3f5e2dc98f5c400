// A control plane of a test file's own, with a stand-in for the kubelet that runs the depot operator's Pods in this
// process: with their arguments, as their ServiceAccounts, and ready only when their probe says so.
import { join } from "node:path";
import { connect } from "keelson/client";
import { freePort, resolveBinaries, startControlPlane, startServiceProxy } from "keelson/controlplane";
import type { ServiceProxy } from "keelson/controlplane";
import { Job, Pod } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import type { ManagerOptions } from "keelson/manager";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { until } from "../../packages/controlplane/test/support.ts";
import operator, { Crate } from "../fixtures/depot/src/operator.ts";
import { execute, keelson } from "../support/cli.ts";
import type { Ended } from "../support/cli.ts";

export const depot = join(import.meta.dirname, "../fixtures/depot");
export { long } from "../../packages/controlplane/test/support.ts";
export const image = "--image=registry.example.com/depot:1.2.3";

export const objectsIn = (yaml: string): any[] => parseAllDocuments(yaml).flatMap((each) => each.toJS() ?? []);

export async function succeeds(command: Promise<Ended>): Promise<string> {
  const { code, stdout, stderr } = await command;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function startCluster() {
  const [plane, binaries] = await Promise.all([startControlPlane(), resolveBinaries(["kubectl"])]);
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  const services = new Map<string, ServiceProxy>();
  const running = new Map<string, () => Promise<unknown>>();
  const logs: string[] = [];
  let closed = false;

  /** Starts an operator as a Pod with this spec would. */
  async function run(namespace: string, spec: any, more: string[] = [], options: Partial<ManagerOptions> = {}) {
    const [kubeconfig, webhookPort] = await Promise.all([
      plane.writeKubeconfig({ serviceAccount: { namespace, name: spec.serviceAccountName } }),
      freePort(),
    ]);
    const manager = await loadOperator(operator, {
      args: [...spec.containers[0].args, ...more],
      env: { POD_NAMESPACE: namespace },
      options: {
        kubeconfig,
        webhookPort,
        healthProbeBindAddress: "127.0.0.1:0",
        metricsBindAddress: spec.containers[0].args.includes("--metrics-bind-address=:8443") ? "127.0.0.1:0" : "0",
        explainPort: 0,
        shutdownDelay: 200,
        logDestination: { write: (line: string) => void logs.push(line) },
        ...options,
      },
    });
    const done = manager.run();
    const { probePort, metricsPort } = await manager.started;
    const stop = () => (manager.stop("its Pod has gone"), done);
    const readyz = async (check = "") => {
      const response = await fetch(`http://127.0.0.1:${probePort}/readyz${check}`);
      return { ok: response.ok, text: await response.text() };
    };
    return { webhookPort, metricsPort, readyz, stop, [Symbol.asyncDispose]: stop };
  }

  async function admit({ metadata, spec }: Pod): Promise<void> {
    const setStatus = (status: object) => admin.patch(Pod, metadata, { merge: { status } }, { subresource: "status" });
    const { name, image } = spec.containers[0]!;
    if (image!.includes("missing")) {
      const state = { waiting: { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}"` } };
      running.set(metadata.uid, async () => {});
      await setStatus({
        containerStatuses: [{ name, image, imageID: "", ready: false, restartCount: 0, state }],
      });
      return;
    }
    const replica = await run(metadata.namespace, spec);
    const service = services.get(spec.serviceAccountName!);
    running.set(metadata.uid, () => (service?.remove(replica.webhookPort), replica.stop()));
    await until(async () => (await replica.readyz()).ok).catch((cause) => {
      throw new Error(logs.slice(-10).join(""), { cause });
    });
    service?.add(replica.webhookPort);
    // A Pod on a node stays until the kubelet has stopped it.
    const binding = { apiVersion: "v1", kind: "Binding", metadata: { name: metadata.name }, target: { name: "node" } };
    await admin.subresource(Pod, metadata, "binding", { create: binding });
    await setStatus({ phase: "Running", conditions: [{ type: "Ready", status: "True" }] });
  }

  async function syncPods(): Promise<boolean> {
    for (const pod of (await admin.list(Pod, { labelSelector: "app.kubernetes.io/component=operator" })).items) {
      const { uid, deletionTimestamp } = pod.metadata;
      if (!deletionTimestamp && !running.has(uid)) await admit(pod);
      if (!deletionTimestamp) continue;
      await running.get(uid)?.();
      await admin.delete(Pod, pod.metadata, { gracePeriodSeconds: 0 });
    }
    return closed;
  }

  /** Runs the Jobs of a chart's hooks as the operator's image would, until `command` has ended. */
  async function withJobs<T>(command: Promise<T>): Promise<T> {
    let ended = false;
    const runAll = async () => {
      for (const { metadata, spec, status } of (await admin.list(Job)).items) {
        if (status?.completionTime) continue;
        const { serviceAccountName: name, containers } = spec.template.spec!;
        const kubeconfig = await plane.writeKubeconfig({
          serviceAccount: { namespace: metadata.namespace, name: name! },
        });
        const main = [process.execPath, join(depot, "src/main.ts"), ...containers[0]!.args!];
        await succeeds(execute("env", [`KUBECONFIG=${kubeconfig}`, ...main]));
        const now = new Date().toISOString();
        const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
        const merge = { status: { startTime: now, completionTime: now, succeeded: 1, conditions } };
        await admin.patch(Job, metadata, { merge }, { subresource: "status" });
      }
      return ended;
    };
    return (await Promise.all([command.finally(() => (ended = true)), until(runAll, { timeout: Infinity })]))[0];
  }
  let kubelet: Promise<unknown> | undefined;

  return {
    plane,
    admin,
    logs,
    run,
    withJobs,
    startKubelet: () => void (kubelet = until(syncPods, { timeout: Infinity })),
    kubectl: (args: string[], input?: string) =>
      execute(binaries.kubectl, ["--kubeconfig", plane.kubeconfig, "--cache-dir", plane.directory, ...args], input),
    /** `keelson deploy` or `uninstall`. */
    keelson: (command: string, ...args: string[]) =>
      keelson(command, depot, `--kubeconfig=${plane.kubeconfig}`, ...args),
    /** The flag that sends an install's webhook calls to its Pods. */
    async webhookUrl(name: string) {
      if (!services.has(name)) services.set(name, await startServiceProxy());
      return `--webhook-url=https://127.0.0.1:${services.get(name)!.port}`;
    },
    /** Why a Crate with this item is refused, or "admitted". */
    verdict: (namespace: string, item: string) =>
      admin
        .create(Crate, { metadata: { namespace, name: "probe" }, spec: { item } }, { dryRun: true })
        .then(() => "admitted", String),
    async close() {
      closed = true;
      await kubelet;
      await Promise.all([...running.values()].map((stop) => stop()));
      await Promise.all([admin.close(), ...[...services.values()].map((each) => each.close())]);
      await plane.stop();
    },
  };
}
