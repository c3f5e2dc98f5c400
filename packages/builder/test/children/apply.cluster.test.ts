import { expect, test } from "vitest";
import { ownerReference } from "@keelson/api";
import { ConfigMap, Deployment, Role, Secret, Service } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, waiting } from "../../src/index.ts";
import { mutateWith } from "../outsiders.ts";
import { installCrd, newKind, rig, Widget } from "../rig.ts";

const maps = (options?: { adopt: boolean }) =>
  controller("maps")
    .for(Widget)
    .owns(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      if (spec.value === "early") return waiting("Early", "");
      for (const name of spec.names ?? []) {
        await ctx.apply(
          ConfigMap,
          { metadata: { name }, data: { fixed: "1", ...(spec.value && { value: spec.value }) } },
          options,
        );
      }
      await ctx.prune(ConfigMap);
    });

test("a new object costs one run and two writes, and a restart none", async () => {
  const t = await rig();
  await t.start(maps());
  const owner = await t.widget("w", { names: ["a"] });
  expect(await t.writes()).toEqual(["PATCH configmaps/a", "PATCH widgets/w/status"]);
  expect(t.report("w").runs).toMatchObject([{ cause: `Widget ${t.namespace}/w appeared`, result: "done" }]);
  const { metadata } = (await t.get(ConfigMap, "a"))!;
  expect(metadata.ownerReferences).toEqual([ownerReference(owner, { controller: true })]);
  expect(metadata.managedFields).toMatchObject([{ manager: "op/maps", operation: "Apply" }]);

  await t.stop();
  await t.start(maps());
  expect(t.proxy.requests.filter(({ name }) => name === "a")).toEqual([]);
  expect(await t.writes()).toEqual([]);
});

test("drift is undone, a dropped field goes, and others' fields stay without a request", async () => {
  const t = await rig();
  await t.widget("w", { names: ["a"], value: "x" });
  await t.start(maps());
  await t.writes();
  await t.edit(ConfigMap, "a", { data: { theirs: "1" }, metadata: { labels: { theirs: "1" } } });
  expect(await t.writes()).toEqual([]);
  for (const value of ["edited", null]) {
    await t.edit(ConfigMap, "a", { data: { value } });
    expect(await t.writes()).toEqual(["PATCH configmaps/a"]);
    expect((await t.get(ConfigMap, "a"))!.data).toEqual({ fixed: "1", value: "x", theirs: "1" });
  }
  await t.edit(Widget, "w", { spec: { value: null } });
  await t.settled();
  expect((await t.get(ConfigMap, "a"))!.data).toEqual({ fixed: "1", theirs: "1" });
  await t.remove(ConfigMap, "a");
  await t.settled();
  expect((await t.get(ConfigMap, "a"))!.data).toEqual({ fixed: "1" });
});

test("drift in atomic lists and maps, keyed lists and schemaless fields is undone, also while stopped", async () => {
  const t = await rig();
  const Gadget = newKind();
  await installCrd(t.admin, Gadget);
  const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
  const ports = [
    { name: "tcp", port: 53 },
    { name: "udp", port: 53, protocol: "UDP" },
  ];
  const all = controller("all")
    .for(Widget)
    .owns([Role, Service, Gadget])
    .reconcile(async ({ metadata: { name } }, ctx) => {
      await ctx.apply(Role, { metadata: { name }, rules });
      await ctx.apply(Service, { metadata: { name }, spec: { clusterIP: "None", selector: { a: "b" }, ports } });
      await ctx.apply(Gadget, { metadata: { name }, spec: { outer: { inner: false }, empty: {}, none: [] } });
    });
  await t.widget("w");
  await t.start(all);
  await t.stop();
  await t.writes();
  await t.start(all);
  expect(await t.writes()).toEqual([]);
  await t.stop();

  await t.edit(Role, "w", { rules: [...rules, { ...rules[0], verbs: ["delete"] }] });
  await t.edit(Service, "w", { spec: { selector: { c: "d" } } });
  await t.edit(Gadget, "w", { spec: { outer: { inner: true } } });
  await t.start(all);
  expect((await t.get(Role, "w"))!.rules).toEqual(rules);
  expect((await t.get(Service, "w"))!.spec.selector).toEqual({ a: "b" });
  expect((await t.get(Gadget, "w"))!.spec).toEqual({ outer: { inner: false }, empty: {}, none: [] });
  await t.edit(Service, "w", { spec: { ports: [ports[1]] } });
  await t.settled();
  expect((await t.get(Service, "w"))!.spec.ports).toHaveLength(2);
});

test("values that the server or a webhook rewrites cause no write at rest", async () => {
  const t = await rig();
  await mutateWith(t, { apiGroups: ["apps"], resources: ["deployments"], operations: ["*"] }, () => [
    { op: "replace", path: "/spec/template/spec/containers/0/image", value: "mirror/web:1" },
  ]);
  const container = {
    name: "web",
    image: "web:1",
    env: [],
    stdin: false,
    resources: { limits: { cpu: "1000m", memory: "1024Mi" } },
  };
  const labels = { app: "web" };
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
  };
  const probe = { metadata: { namespace: t.namespace, name: "probe" }, spec };
  await until(async () =>
    JSON.stringify(await t.admin.create(Deployment, probe, { dryRun: true })).includes("mirror/"),
  );

  const web = controller("web")
    .for(Widget)
    .owns([Deployment, Secret])
    .reconcile(async ({ metadata: { name } }, ctx) => {
      await ctx.apply(Deployment, { metadata: { name }, spec });
      await ctx.apply(Secret, { metadata: { name }, stringData: { password: "hunter2" } });
    });
  await t.widget("w");
  await t.start(web);
  expect(await t.writes()).toEqual(["PATCH deployments/w", "PATCH secrets/w"]);
  expect((await t.get(Deployment, "w"))!.spec.template.spec!.containers).toMatchObject([
    { image: "mirror/web:1", resources: { limits: { cpu: "1", memory: "1Gi" } } },
  ]);
  await t.edit(Deployment, "w", { spec: { replicas: 0 } });
  await t.stop();
  await t.start(web);
  expect(await t.writes()).toEqual([]);
  expect((await t.get(Deployment, "w"))!.spec.replicas).toBe(0);
});

test.each(["objects", "metadata"] as const)(
  "a Secret follows its values, which nothing on it betrays (cache: %s)",
  async (cache) => {
    const t = await rig();
    await t.widget("w", { value: "one", names: ["a", "b"] });
    await t.start(
      controller("secrets")
        .for(Widget)
        .owns(Secret, { cache })
        .reconcile(async ({ spec }, ctx) => {
          const stringData = Object.fromEntries(spec.names!.map((name) => [name, spec.value!]));
          await ctx.apply(Secret, { metadata: { name: "s" }, stringData });
        }),
    );
    const before = (await t.get(Secret, "s"))!;
    await t.edit(Widget, "w", { spec: { value: "two" } });
    await t.settled();
    const after = (await t.get(Secret, "s"))!;
    expect(after.data).toEqual({ a: btoa("two"), b: btoa("two") });
    expect(after.metadata.annotations).toEqual(before.metadata.annotations);
    await t.edit(Widget, "w", { spec: { names: ["a"] } });
    await t.settled();
    expect((await t.get(Secret, "s"))!.data).toEqual({ a: btoa("two") });
  },
);

test("a stranger's object is left alone, even when the cache has not seen it, until it goes", async () => {
  const t = await rig();
  await t.start(maps());
  const release = t.proxy.holdWatches(({ resource }) => resource === "configmaps");
  const stranger = await t.create(ConfigMap, "a", { data: { fixed: "theirs" } });
  await t.widget("w", { names: ["a"] });
  expect(await until(() => t.condition("w"))).toMatchObject({ status: "False", reason: "NameTaken" });
  expect(await t.get(ConfigMap, "a")).toEqual(stranger);
  release();
  await t.remove(ConfigMap, "a");
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ status: "True" });
});

test("a child that was replaced behind the cache's back is not written to", async () => {
  const t = await rig();
  await t.widget("w", { names: ["a", "b"] });
  await t.start(maps());
  t.proxy.holdWatches(({ resource }) => resource === "configmaps");
  await Promise.all([t.remove(ConfigMap, "a"), t.remove(ConfigMap, "b")]);
  const strangers = [await t.create(ConfigMap, "a"), await t.create(ConfigMap, "b")];
  await t.edit(Widget, "w", { spec: { names: [] } });
  await until(async () => (await t.condition("w"))?.observedGeneration === 2);
  await t.edit(Widget, "w", { spec: { names: ["a"], value: "x" } });
  await until(async () => (await t.condition("w"))?.reason === "NameTaken");
  expect([await t.get(ConfigMap, "a"), await t.get(ConfigMap, "b")]).toEqual(strangers);
});

test("adopt takes an object that nothing controls, and no other", async () => {
  const t = await rig();
  const other = await t.create(ConfigMap, "a", { data: { theirs: "1" } });
  await t.create(ConfigMap, "b", { metadata: { ownerReferences: [ownerReference(other, { controller: true })] } });
  await t.widget("w", { names: ["a", "b"] });
  await t.start(maps({ adopt: true }));
  expect((await t.get(ConfigMap, "a"))!.data).toEqual({ fixed: "1", theirs: "1" });
  expect((await t.condition("w"))!.message).toContain("/b exists and is controlled by another ConfigMap, a");
});

test("prune deletes only what this controller applied for this owner, and only where it is reached", async () => {
  const t = await rig();
  const owner = await t.widget("w", { names: ["a", "b"] });
  await t.widget("neighbour", { names: ["c"] });
  await t.create(ConfigMap, "d", { metadata: { ownerReferences: [ownerReference(owner, { controller: true })] } });
  await t.start(maps());
  await t.writes();
  await t.edit(Widget, "w", { spec: { value: "early", names: ["a"] } });
  expect(await t.writes()).toEqual(["PATCH widgets/w/status"]);
  await t.edit(Widget, "w", { spec: { value: null } });
  expect(await t.writes()).toEqual(["DELETE configmaps/b", "PATCH widgets/w/status"]);
  expect(t.report("w").runs.map(({ cause }) => cause.split(" ")[0])).toEqual(["start-up", "Widget", "Widget"]);
});

test("prune waits for pending applies, and deletes nothing if one failed", async () => {
  const t = await rig();
  await t.widget("w", { names: ["a"] });
  await t.start(
    controller("maps", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        for (const name of spec.names!) void ctx.apply(ConfigMap, { metadata: { name } });
        await ctx.prune(ConfigMap);
      }),
  );
  await t.edit(Widget, "w", { spec: { names: ["Not A Name"] } });
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ reason: "ReconcileError" });
  expect(await t.get(ConfigMap, "a")).toBeDefined();
});

test("a change to an immutable field, or a child outside the namespace, gives an error that says what to do", async () => {
  const t = await rig();
  await t.widget("w", { value: "a" });
  await t.start(
    controller("web", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .owns(Secret)
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        await ctx.apply(Secret, {
          metadata: { name: "s", namespace: spec.names?.[0] },
          type: `example.com/${spec.value}`,
        });
      }),
  );
  await t.edit(Widget, "w", { spec: { value: "b" } });
  await t.settled();
  expect((await t.condition("w"))!.message).toContain(
    `Secret ${t.namespace}/s: type cannot be changed once the object exists`,
  );
  await t.edit(Widget, "w", { spec: { names: ["default"] } });
  await t.settled();
  expect((await t.condition("w"))!.message).toContain("may not make Secret default/s");
  expect(t.logs.join()).toContain(".owns(Secret, { crossNamespace: true })");
});

test("two writers who undo each other are reported, with the field", async () => {
  const t = await rig();
  await t.widget("w", { names: ["a"] });
  await t.start(maps());
  for (let round = 0; round < 8; round++) {
    await t.edit(ConfigMap, "a", { data: { fixed: "theirs" } });
    await t.settled();
  }
  expect(t.summary().fights).toEqual([{ object: `ConfigMap ${t.namespace}/a`, fields: ["data.fixed"] }]);
  expect(t.logs.filter((line) => line.includes("keeps rewriting data.fixed"))).toHaveLength(1);
});
