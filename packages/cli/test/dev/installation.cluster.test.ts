import { expect, test } from "vitest";
import { Namespace, ServiceAccount } from "@keelson/api/kinds";
import { sharedControlPlane } from "@keelson/controlplane";
import { uniqueName } from "@keelson/controlplane/test/support";
import { defineOperator } from "@keelson/manager";
import { operatorManifests } from "@keelson/manifests";
import { namedCluster } from "../../src/dev/cluster.ts";
import { Installation } from "../../src/dev/installation.ts";

test("dev makes a namespace that the manifests leave out, and leaves it behind", async ({ onTestFinished, signal }) => {
  const cluster = await namedCluster({ kubeconfig: (await sharedControlPlane()).kubeconfig });
  onTestFinished(() => cluster.close());
  const [name, namespace] = [uniqueName(), uniqueName()];
  const manifests = await operatorManifests(defineOperator({ name, setup() {} }), { namespace, workload: false });
  expect(manifests.map(({ kind }) => kind)).not.toContain("Namespace");

  const installation = new Installation(cluster, signal);
  await installation.update(manifests, []);
  expect(await cluster.client.get(ServiceAccount, { namespace, name })).toBeDefined();
  await installation.removeAllBut([]);
  expect((await cluster.client.get(Namespace, { name: namespace }))?.status?.phase).toBe("Active");
});
