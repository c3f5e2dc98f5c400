// An operator that is confined to some namespaces, under the rights that its manifests give it and no others.
import { expect, onTestFinished, test } from "vitest";
import { ConfigMap, Namespace, Role, RoleBinding } from "@keelson/api/kinds";
import { controller, waiting } from "@keelson/builder";
import { installCrd, Widget } from "@keelson/builder/test/rig";
import { connect } from "@keelson/client";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { actor, testManager } from "@keelson/manager/test/managers";
import { capabilitiesOf, install, manifestsOf } from "../../src/index.ts";
import type { Manifest } from "../../src/index.ts";

async function confined() {
  const plane = await sharedControlPlane();
  const admin = await connect({ kubeconfig: plane.kubeconfig, fieldManager: "test" });
  const [home, a, b] = await Promise.all([
    freshNamespace(plane),
    freshNamespace(plane, "a"),
    freshNamespace(plane, "b"),
  ]);
  await installCrd(admin, Widget);
  const name = uniqueName("op");
  const finalized: string[] = [];
  const tidy = controller("tidy")
    .for(Widget)
    .owns(ConfigMap, { crossNamespace: true })
    .reports("Ready")
    .finalize(({ metadata, spec }) => {
      if (spec.value === "wait") return waiting("Draining", "");
      finalized.push(metadata.name);
    })
    .reconcile(async ({ metadata, spec }, ctx) => {
      if (spec.value === "count") ctx.status.value = String((await ctx.list(Widget, { allNamespaces: true })).length);
      await ctx.apply(ConfigMap, { metadata: { namespace: metadata.namespace, name: metadata.name } });
    });
  const options = { name, namespace: home, watchNamespaces: [a, b], leaderElect: true };
  const replica = (kubeconfig?: string) => {
    const made = testManager({ ...options, kubeconfig, healthProbeBindAddress: "127.0.0.1:0" });
    made.manager.add(tidy);
    made.manager.add(actor("census", [], { declare: () => ({ reads: [{ kind: Widget }] }) }));
    return made;
  };
  const manifests = manifestsOf(replica().manager.describe(), { workload: false, ...(await capabilitiesOf(admin)) });
  const remove = async ({ apiVersion, kind, metadata }: Manifest) => {
    const served = await admin.discover({ apiVersion, kind });
    if (served) await admin.delete(served, metadata);
  };
  onTestFinished(async () => {
    await Promise.all(manifests.map(remove));
    await admin.close();
  });
  await install(admin, manifests);
  const kubeconfig = await plane.writeKubeconfig({ serviceAccount: { namespace: home, name } });
  const ready = async (namespace: string, widget: string) =>
    (await admin.get(Widget, { namespace, name: widget }))?.status?.conditions?.find(({ type }) => type === "Ready");
  return {
    admin,
    a,
    b,
    name,
    manifests,
    finalized,
    remove,
    ready,
    start: async () => {
      const started = replica(kubeconfig);
      void started.run();
      await until(async () => (await started.probe("/readyz")).status === 200);
      return started;
    },
    serve: async (namespace: string, widget: string, value?: string) => {
      await admin.create(Widget, { metadata: { namespace, name: widget }, spec: { value } });
      await until(async () => (await ready(namespace, widget))?.status === "True");
    },
  };
}

test("a watched namespace finishes being deleted, even if that began while the operator was down", async () => {
  const { admin, a, b, name, manifests, finalized, start, serve } = await confined();
  const wide = manifests.filter(({ kind }) => kind === "ClusterRole").flatMap(({ rules }) => rules as object[]);
  expect(wide).toEqual([{ apiGroups: [""], resources: ["namespaces"], resourceNames: [a, b], verbs: ["get"] }]);
  const first = await start();
  await serve(a, "in-a");
  await first.stop();

  await admin.delete(Namespace, { name: a });
  await until(async () => (await admin.get(Widget, { namespace: a, name: "in-a" }))?.metadata.deletionTimestamp);
  await until(async () => (await admin.get(Namespace, { name: a }))?.status?.conditions?.length);
  expect(await admin.get(Role, { namespace: a, name })).toBeDefined();
  const second = await start();
  await until(async () => !(await admin.get(Namespace, { name: a })), { timeout: 60_000 });
  expect(finalized).toContain("in-a");

  // The namespace that has gone holds nothing, so work that looks everywhere goes on, after a restart too.
  await second.stop();
  const third = await start();
  await serve(b, "in-b", "count");
  await until(() => third.report("census")!.state === "running");
  expect(third.logs.map(({ msg }) => msg).join()).toContain(`in ${a}: the namespace does not exist`);
  expect((await admin.get(Widget, { namespace: b, name: "in-b" }))!.status!.value).toBe("1");
  await admin.delete(Widget, { namespace: b, name: "in-b" });
  await until(async () => !(await admin.get(Widget, { namespace: b, name: "in-b" })));

  await admin.create(Namespace, { metadata: { name: a } });
  await install(admin, manifests);
  await serve(a, "again");
}, 120_000);

test("a forbidden namespace is reported, stops only the runs that need it, and is served once it is allowed", async () => {
  const { admin, a, b, name, manifests, start, serve, ready } = await confined();
  const first = await start();
  const standby = await start();
  await serve(a, "in-a");
  await admin.delete(RoleBinding, { namespace: a, name });
  await first.stop();
  await serve(b, "after-failover");
  await standby.stop();

  const restarted = await start();
  await serve(b, "after-restart");
  // A runnable that has not said that it can work on a partial view waits.
  expect(restarted.report("census")).toMatchObject({ state: "waiting", waitingFor: [{ gate: "caches" }] });
  expect(restarted.logs.map(({ msg }) => msg).join()).toContain(`widgets.builder.keelson.dev in ${a}: it is forbidden`);
  expect(await restarted.manager.metrics.registry.metrics()).toContain(
    `keelson_watch_error{watch="widgets.builder.keelson.dev in ${a}"} 1`,
  );
  await admin.create(Widget, { metadata: { namespace: b, name: "counts" }, spec: { value: "count" } });
  await until(async () => (await ready(b, "counts"))?.message?.includes("forbidden"));

  await install(admin, manifests);
  await serve(a, "back");
  await until(async () => (await ready(b, "counts"))?.status === "True");
  await until(() => restarted.report("census")!.state === "running");
});

test("uninstalling removes every right at once, although objects still have the finalizer", async () => {
  const { admin, a, name, manifests, start, serve, remove } = await confined();
  const operator = await start();
  await serve(a, "kept", "wait");
  await operator.stop();
  await admin.delete(Namespace, { name: a });
  for (const each of manifests) expect(await remove(each)).toBeUndefined();
  expect(await admin.get(RoleBinding, { namespace: a, name })).toBeUndefined();
  await admin.patch(Widget, { namespace: a, name: "kept" }, { merge: { metadata: { finalizers: null } } });
});
