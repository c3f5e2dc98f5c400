// Children whose fields have, or had, other managers.
import { expect, test } from "vitest";
import { ownerReference } from "@keelson/api";
import { ConfigMap, CustomResourceDefinition, Deployment, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { mutateWith } from "../outsiders.ts";
import { installCrd, newKind, rig, Widget } from "../rig.ts";

const labels = { app: "web" };
const deployment = (spec: object = {}, container: object = {}) => ({
  metadata: { name: "web" },
  spec: {
    paused: true,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "web", image: "web:1", ...container }] } },
    ...spec,
  },
});

/** Applies whatever the test last put in place. */
async function applying(kind: any, first: object) {
  const t = await rig();
  let desired = first;
  const runnable = controller("child", { retry: { initial: "1h", max: "1h" } })
    .for(Widget)
    .owns(kind)
    .reports("Ready")
    .reconcile(async (_widget, ctx: any) => {
      await ctx.apply(kind, desired);
    });
  const owner = await t.widget("w");
  const desire = async (next: object) => {
    desired = next;
    await t.edit(Widget, "w", { spec: { value: JSON.stringify(next).slice(0, 2000) } });
    await t.settled();
  };
  return { t, owner, runnable, desire };
}

test("a key that is no longer named goes, though a predecessor wrote it too, and keys that never were stay", async () => {
  const secret = (...users: string[]) => ({
    metadata: { name: "users" },
    stringData: Object.fromEntries(users.map((user) => [user, "x"])),
  });
  const { t, owner, runnable, desire } = await applying(Secret, secret("alice", "mallory", "shared"));
  const metadata = { namespace: t.namespace, name: "users" };
  const ownerReferences = [ownerReference(owner, { controller: true })];
  await t.admin.create(
    Secret,
    { ...secret("alice", "mallory", "bob"), metadata: { ...metadata, ownerReferences } },
    { fieldManager: "manager" },
  );
  await t.admin.apply(Secret, { metadata, data: { shared: btoa("x") } });
  await t.start(runnable);
  const keys = async () => Object.keys((await t.get(Secret, "users"))!.data!);
  await desire(secret("alice"));
  expect(await keys()).toEqual(["alice", "bob", "shared"]);
  await desire(secret("bob"));
  await desire(secret());
  expect(await keys()).toEqual(["shared"]);
});

test("a field that excludes a defaulted one replaces it, in one rollout", async () => {
  const { t, runnable, desire } = await applying(Deployment, deployment());
  await t.start(runnable);
  await desire(deployment({ strategy: { type: "Recreate" } }));
  expect(await t.get(Deployment, "web")).toMatchObject({ metadata: { generation: 2 } });
  expect((await t.get(Deployment, "web"))!.spec.strategy).toEqual({ type: "Recreate" });
});

test.each([
  { oneOf: [{ required: ["git"] }, { required: ["url"] }] },
  { "x-kubernetes-validations": [{ rule: "has(self.git) != has(self.url)" }] },
])("a custom kind's field replaces another writer's that it excludes, and no other: %j", async (rule) => {
  const Gadget = newKind();
  const { t, runnable, desire } = await applying(Gadget, { metadata: { name: "g" } });
  const crd = await installCrd(t.admin, Gadget);
  const text = { type: "string" };
  const source = { type: "object", properties: { git: text, url: text, note: text }, ...rule };
  const value = { type: "object", properties: { spec: { type: "object", properties: { source } } } };
  await t.admin.patch(CustomResourceDefinition, crd.metadata, {
    json: [{ op: "replace", path: "/spec/versions/0/schema/openAPIV3Schema", value }],
  });
  const both = { metadata: { namespace: t.namespace, name: "both" }, spec: { source: { git: "", url: "" } } };
  await until(() =>
    t.admin.create(Gadget, both, { dryRun: true }).then(
      () => false,
      ({ code }) => code === 422,
    ),
  );
  await t.start(runnable);
  await t.edit(Gadget, "g", { spec: { source: { git: "theirs", note: "theirs" } } });
  await desire({ metadata: { name: "g" }, spec: { source: { url: "ours" } } });
  expect((await t.get(Gadget, "g"))!.spec).toEqual({ source: { url: "ours", note: "theirs" } });
});

test("an apply that is invalid in itself, or too large, removes nothing of others'", async () => {
  const { t, runnable, desire } = await applying(ConfigMap, { metadata: { name: "map" } });
  await t.start(runnable);
  const before = await t.edit(ConfigMap, "map", { data: { theirs: "x".repeat(600_000) } });
  for (const data of [{ ours: "x".repeat(600_000) }, { "not a key": "" }]) {
    await desire({ metadata: { name: "map" }, data });
    expect(await t.condition("w")).toMatchObject({ reason: "ReconcileError" });
    expect((await t.get(ConfigMap, "map"))!.metadata.resourceVersion).toBe(before.metadata.resourceVersion);
  }
});

test("replicas that are no longer named stay until someone sets them, unless they were zero", async () => {
  const { t, runnable, desire } = await applying(Deployment, deployment({ replicas: 5 }));
  const replicas = async () => (await t.get(Deployment, "web"))!.spec.replicas;
  await t.start(runnable);
  await desire(deployment());
  await desire(deployment({}, { image: "web:2" }));
  expect(await replicas()).toBe(5);
  await t.admin.subresource(Deployment, { namespace: t.namespace, name: "web" }, "scale", {
    patch: { merge: { spec: { replicas: 7 } } },
  });
  await t.settled();
  expect(await replicas()).toBe(7);
  await desire(deployment({ replicas: 0 }));
  await desire(deployment());
  expect(await replicas()).toBe(1);
});

test("of two variables with one name the last wins, and ports that cannot be one are named in the error", async () => {
  const env = ["info", "debug"].map((value) => ({ name: "LOG", value }));
  const { t, runnable, desire } = await applying(Deployment, deployment({}, { env }));
  await t.start(runnable);
  expect((await t.get(Deployment, "web"))!.spec.template.spec!.containers[0]!.env).toEqual([env[1]]);
  await desire(deployment({}, { ports: ["http", "metrics"].map((name) => ({ name, containerPort: 80 })) }));
  expect((await t.condition("w"))!.message).toMatch(/\.ports has two items with the key \[containerPort=80/);
});

test("a value that a webhook rewrote during someone else's write is applied again", async () => {
  const { t, runnable } = await applying(ConfigMap, { metadata: { name: "map" }, data: { value: "ours" } });
  await mutateWith(t, { apiGroups: [""], resources: ["configmaps"], operations: ["UPDATE"] }, ({ options }) =>
    options.fieldManager === "someone-else" ? [{ op: "replace", path: "/data/value", value: "rewritten" }] : [],
  );
  await t.start(runnable);
  await until(
    async () => ((await t.edit(ConfigMap, "map", { data: { theirs: "1" } })) as ConfigMap).data!.value === "rewritten",
  );
  await t.settled();
  expect((await t.get(ConfigMap, "map"))!.data).toEqual({ value: "ours", theirs: "1" });
});

test.each(["one operator", "two operators"])(
  "controllers of %s share a child, and the last to let go deletes it",
  async (how) => {
    const t = await rig();
    const sharing = (name: string) =>
      controller(name)
        .for(Widget)
        .owns(ConfigMap)
        .reconcile(async ({ spec }, ctx) => {
          const data = { [name]: "x", ...(spec.value !== name && { both: "x" }) };
          if (spec.names!.includes(name)) await ctx.apply(ConfigMap, { metadata: { name: "shared" }, data });
          await ctx.prune(ConfigMap);
        });
    const start = async () => {
      if (how === "one operator") return t.start([sharing("a"), sharing("b")]);
      await t.start(sharing("a"));
      return t.start(sharing("b"), { name: "other" });
    };
    const dataAfter = async (spec: object) => {
      await t.edit(Widget, "w", { spec });
      await t.settled();
      return (await t.get(ConfigMap, "shared"))?.data;
    };
    await t.widget("w", { names: ["a", "b"] });
    await start();
    expect((await t.writes()).length).toBeLessThanOrEqual(4);
    await t.stop();
    await start();
    expect(await t.writes()).toEqual([]);
    const { uid } = (await t.get(ConfigMap, "shared"))!.metadata;
    expect(await dataAfter({ value: "a" })).toEqual({ a: "x", b: "x", both: "x" });
    expect(await t.writes()).toHaveLength(1);
    expect(await dataAfter({ names: ["b"] })).toEqual({ b: "x", both: "x" });
    expect(await dataAfter({ names: ["a", "b"] })).toEqual({ a: "x", b: "x", both: "x" });
    expect(await dataAfter({ names: ["a"] })).toEqual({ a: "x" });
    expect((await t.get(ConfigMap, "shared"))!.metadata.uid).toBe(uid);
    expect(await dataAfter({ names: [] })).toBeUndefined();
  },
);

test.each([{ operator: "renamed" }, { name: "renamed" }])(
  "a controller for keys keeps its children under a new name: %j",
  async (names) => {
    const t = await rig();
    const start = ({ operator = "op", name = "keys" }, data: Record<string, string>) =>
      t.start(
        controller(name)
          .forKeys([{ namespace: t.namespace, name: "key" }])
          .owns(ConfigMap)
          .reconcile(async (_key, ctx) => {
            await ctx.apply(ConfigMap, { metadata: { name: "child" }, data });
          }),
        { name: operator },
      );
    await start({}, { alice: "x", mallory: "x" });
    await t.stop();
    await start(names, { alice: "y" });
    expect((await t.get(ConfigMap, "child"))!.data).toEqual({ alice: "y" });
  },
);
