// Reconciles that reach beyond the namespace of their key.
import { controller, defineKind, findCondition, z } from "keelson";
import type { Manager, Runnable } from "keelson";
import { aborted } from "keelson/api";
import { ConfigMap, Namespace, RoleBinding, SubjectAccessReview } from "keelson/kinds";
import { expect, test } from "vitest";
import { uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { Locker, tenants } from "./tenants.ts";

const Roll = defineKind({
  group: "namespaces.test",
  version: "v1",
  kind: "Roll",
  scope: "Cluster",
  spec: z.object({ place: z.string() }),
});

type Tenants = Awaited<ReturnType<typeof tenants>>;

const ready = async (t: Tenants, key: { name: string }) =>
  findCondition((await t.client.get(Roll, key))!.status?.conditions ?? [], "Ready");

const childrenIn = async (t: Tenants, namespace: string) =>
  (await t.client.list(ConfigMap, { namespace })).items.flatMap(({ metadata }) =>
    metadata.ownerReferences ? metadata.name : [],
  );

test("a child with a generated name is not made again in a namespace that has left", async () => {
  const key = { name: uniqueName("roll") };
  const rolls = controller("roll")
    .for(Roll, { names: [key.name] })
    .owns(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      if ((await ctx.children(ConfigMap)).length === 0)
        await ctx.create(ConfigMap, { metadata: { namespace: spec.place, generateName: "only-" } });
    });
  const t = await tenants({ installs: [Locker, Roll], setup: (manager) => manager.add(rolls) });
  const place = await t.tenant("on");
  await t.client.create(Roll, { metadata: key, spec: { place } });
  await (await t.start()).settled();
  await t.unlabel(place);
  await until(async () => (await ready(t, key))?.message.includes("does not serve that namespace"));
  await t.label(place);
  await until(async () => (await ready(t, key))?.status === "True");
  expect(await childrenIn(t, place)).toHaveLength(1);
});

test.each(["goes on running", "is restarted"])(
  "what was made from a namespace's objects is not pruned while that is forbidden, if the operator %s",
  async (fate) => {
    const key = { name: uniqueName("roll") };
    const rolls = controller("roll")
      .for(Roll, { names: [key.name] })
      .reads(Locker)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        for (const { metadata } of await ctx.list(Locker, { allNamespaces: true }))
          await ctx.apply(ConfigMap, { metadata: { namespace: spec.place, name: metadata.namespace } });
        await ctx.prune(ConfigMap);
      });
    const t = await tenants({ rightsPerNamespace: true, installs: [Locker, Roll], setup: (each) => each.add(rolls) });
    const [place, namespace] = await Promise.all([t.tenant("on"), t.tenant("on")]);
    await Promise.all([t.grant(place), t.grant(namespace)]);
    await t.client.create(Roll, { metadata: key, spec: { place } });
    const operator = await t.start();
    await until(async () => (await childrenIn(t, place)).length === 2);

    await t.client.delete(RoleBinding, { namespace, name: "any-name" });
    const resourceAttributes = { namespace, verb: "list", group: Locker.group, resource: Locker.plural };
    const spec = { user: `system:serviceaccount:${t.home}:${t.name}`, resourceAttributes };
    await until(async () => !(await t.client.create(SubjectAccessReview, { metadata: {}, spec })).status?.allowed);
    if (fate === "is restarted") await operator.stop();
    await t.deleteLocker(place);
    if (fate === "is restarted") await t.start();
    await until(async () => (await ready(t, key))?.reason === "NamespaceForbidden");
    expect(await childrenIn(t, place)).toContain(namespace);

    await t.unlabel(namespace);
    await t.client.patch(Roll, key, { merge: { metadata: { labels: { again: "" } } } });
    await until(async () => (await childrenIn(t, place)).length === 0);
  },
);

test("a key that is declared in a namespace which is not selected lists only those that are", async () => {
  let seen: unknown;
  const t = await tenants({
    rightsPerNamespace: true,
    setup: (manager) =>
      manager.add(
        controller("census")
          .forKeys([{ namespace: "default", name: "all" }])
          .reads(Locker)
          .reconcile(async (_, ctx) => {
            seen = (await ctx.list(Locker, { allNamespaces: true })).map(({ metadata }) => metadata.namespace);
          }),
      ),
  });
  const namespace = await t.tenant("on");
  await t.grant(namespace);
  await t.start();
  await until(() => String(seen) === namespace);
  expect(t.complaints()).not.toContain("The reconcile failed");
});

test("a key that comes from outside its namespace is reconciled when that joins", async () => {
  const seen: unknown[] = [];
  const defaults = controller("defaults")
    .forKeys()
    .watches(Namespace, ({ metadata }) => ({ namespace: metadata.name, name: "defaults" }), { on: [() => false] })
    .reconcile(({ namespace }) => void seen.push(namespace));
  const t = await tenants({ setup: (manager) => manager.add(defaults) });
  const namespace = await t.tenant();
  const operator = await t.start();
  await operator.settled();
  expect(seen).not.toContain(namespace);
  await t.label(namespace);
  await operator.settled();
  expect(seen).toContain(namespace);
});

test("a list that lacks a forbidden namespace overwrites nothing, and fails outside a reconcile", async () => {
  const key = { name: uniqueName("roll") };
  const rolls = controller("roll")
    .for(Roll, { names: [key.name] })
    .reads(Locker)
    .owns(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      const all = (await ctx.list(Locker, { allNamespaces: true })).map(({ metadata }) => metadata.namespace);
      const apply = (name: string, data: Record<string, string>) =>
        ctx.apply(ConfigMap, { metadata: { namespace: spec.place, name }, data });
      await apply("keys", Object.fromEntries(all.map((each) => [each, "here"])));
      await apply("count", { count: String(all.length) });
    });
  let listAll: (() => Promise<unknown[]>) | undefined;
  const census: Runnable = {
    name: "census",
    declare: () => ({ reads: [{ kind: Locker }] }),
    async run({ cache, signal }) {
      const reader = cache.reader([{ kind: Locker }]);
      // As a webhook reads.
      listAll = () => reader.from!({}).list(Locker);
      await aborted(signal);
    },
  };
  const setup = (manager: Manager) => [manager.add(rolls), manager.add(census)];
  const t = await tenants({ rightsPerNamespace: true, installs: [Locker, Roll], setup });
  const [place, late, forbidden] = await Promise.all([t.tenant("on"), t.tenant(), t.tenant("on")]);
  await Promise.all([t.grant(place), t.grant(late)]);
  const data = async (name: string) => (await t.client.get(ConfigMap, { namespace: place, name }))?.data ?? {};
  await t.client.create(Roll, { metadata: key, spec: { place } });
  let operator = await t.start();
  await until(async () => (await ready(t, key))?.reason === "NamespaceForbidden");
  expect(await data("count")).toEqual({ count: "1" });
  await expect(listAll!()).rejects.toThrow(`${forbidden} is selected, and has not given`);

  await t.label(late);
  await until(async () => late in (await data("keys")));
  await operator.stop();
  expect(await data("count")).toEqual({ count: "1" });

  await t.grant(forbidden);
  operator = await t.start();
  await until(async () => (await ready(t, key))?.status === "True");
  expect([await data("count"), (await listAll!()).length]).toEqual([{ count: "3" }, 3]);
  await operator.stop();

  await t.client.delete(RoleBinding, { namespace: forbidden, name: "any-name" });
  const resourceAttributes = { namespace: forbidden, verb: "list", group: Locker.group, resource: Locker.plural };
  const spec = { user: `system:serviceaccount:${t.home}:${t.name}`, resourceAttributes };
  await until(async () => !(await t.client.create(SubjectAccessReview, { metadata: {}, spec })).status?.allowed);
  await t.start();
  await until(async () => (await ready(t, key))?.reason === "NamespaceForbidden");
  expect([(await data("keys"))[forbidden], await data("count")]).toEqual(["here", { count: "3" }]);
});
