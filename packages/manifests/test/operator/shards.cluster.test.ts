// Shards as the manifests deploy them: with the Deployments' arguments, and no rights but the generated ones.
import { expect, onTestFinished, test } from "vitest";
import { controller } from "@keelson/builder";
import { installCrd, Widget } from "@keelson/builder/test/rig";
import { connect } from "@keelson/client";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until, admissionPolicies } from "@keelson/controlplane/test/support";
import { defineOperator, loadOperator } from "@keelson/manager";
import type { Manager } from "@keelson/manager";
import { install, operatorManifests, shardLabel } from "../../src/index.ts";

test("shards are turned on, moved between and turned off under the generated rights, one run at a time", async () => {
  const plane = await sharedControlPlane();
  const admin = await connect({ kubeconfig: plane.kubeconfig, fieldManager: "test" });
  const namespace = await freshNamespace(plane);
  await installCrd(admin, Widget);
  const name = uniqueName("op");
  const runs: string[] = [];
  const overlaps: string[] = [];
  const logs: string[] = [];
  let running = 0;
  const operator = defineOperator({
    name,
    options: () => ({
      watchNamespaces: [namespace],
      lease: { duration: "4s", renewDeadline: "3s", retryPeriod: "250ms" },
      metricsBindAddress: "0",
      healthProbeBindAddress: "0",
      explainPort: 0,
      logDestination: { write: (line: string) => void logs.push(line) },
    }),
    setup(manager) {
      const busy = controller("busy", { finalizer: false })
        .for(Widget)
        .reconcile(async (_widget, ctx) => {
          const who = ctx.operator.watchLabelSelector ?? "all";
          if (running++ > 0) overlaps.push(who);
          runs.push(who);
          await new Promise((resolve) => setTimeout(resolve, 100));
          running--;
          ctx.requeueAfter(1);
        });
      manager.add(busy);
    },
  });
  const pods = new Map<Manager, Promise<void>>();
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(logs.slice(-20).join(""));
    for (const pod of pods.keys()) pod.stop("the test is over");
    await Promise.all(pods.values());
    await admin.close();
  });
  const deploy = async (shards: string[]) => {
    const manifests = await operatorManifests(operator, { namespace, shards, admissionPolicies });
    await install(
      admin,
      manifests.filter(({ kind }) => kind !== "Deployment"),
    );
    const kubeconfig = await plane.writeKubeconfig({ serviceAccount: { namespace, name } });
    for (const { spec } of manifests.filter(({ kind }) => kind === "Deployment")) {
      const args = [...(spec as any).template.spec.containers[0].args, `--kubeconfig=${kubeconfig}`];
      const pod = await loadOperator(operator, { args, env: {} });
      pods.set(pod, pod.run());
    }
  };
  const label = (value: string) =>
    admin.patch(Widget, { namespace, name: "w" }, { merge: { metadata: { labels: { [shardLabel]: value } } } });
  const servedBy = (who: string) => until(() => runs.at(-1) === who);

  await admin.create(Widget, { metadata: { namespace, name: "w", labels: { [shardLabel]: "a" } }, spec: {} });
  await deploy([]);
  await servedBy("all");
  // The old Pods are never stopped, as in a rollout that is slow, or that leaves a shard's Deployment behind.
  await deploy(["a"]);
  await servedBy(`${shardLabel}=a`);
  await label("typo");
  await servedBy(`${shardLabel}!=a`);
  await label("a");
  await servedBy(`${shardLabel}=a`);
  await deploy([]);
  await servedBy("all");
  expect(overlaps).toEqual([]);
});
