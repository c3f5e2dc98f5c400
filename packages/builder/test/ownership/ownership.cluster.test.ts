// A cluster with a past: restores, orphaning deletes, copies, and caches that miss something.
import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { controllerOf, systemClock } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { ClusterRole, ConfigMap, Namespace, Secret, ServiceAccount } from "@keelson/api/kinds";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { configMapStore } from "@keelson/manager";
import { controller, waiting } from "../../src/index.ts";
import { collectorHasSeen, erase, inFormat1, recreate } from "../past.ts";
import { pause, rig, Widget } from "../rig.ts";

type Rig = Awaited<ReturnType<typeof rig>>;

const errors = (t: Rig) => t.logs.filter((line) => line.includes('"level":"error"'));
const uids = (objects: readonly (KubeObject | undefined)[]) => objects.map((each) => each?.metadata.uid);

const tenants = controller("tenants")
  .for(Widget)
  .owns(Namespace)
  .reports("Ready")
  .reconcile(async ({ metadata }, ctx) => {
    await ctx.apply(Namespace, { metadata: { name: `${metadata.namespace}-${metadata.name}` } });
  });

test("a restored Namespace keeps its content, and the restored owner owns it", async () => {
  const t = await rig();
  await t.widget("a");
  await t.start(tenants);
  await t.stop();
  const [owner, made] = [(await t.get(Widget, "a"))!, (await t.get(Namespace, `${t.namespace}-a`))!];
  // A Namespace takes long to go, so the backup is restored under the next name.
  const rename = <T>(object: T): T => JSON.parse(JSON.stringify(object).replaceAll(/(?<=builder-\w{8}[-/])a"/g, 'b"'));
  const restored = await recreate(t.admin, Namespace, inFormat1(rename(made)));
  await t.start(tenants);
  expect(t.summary().orphans).toEqual([{ object: `Namespace ${t.namespace}-b`, owner: `Widget ${t.namespace}/b` }]);
  const { metadata } = await recreate(t.admin, Widget, owner, { name: "b" });
  await t.settled();
  const taken = (await t.get(Namespace, `${t.namespace}-b`))!;
  expect(taken.metadata).toMatchObject({
    uid: restored.metadata.uid,
    labels: { "keelson.dev/owner-uid": metadata.uid },
  });
  expect([taken.metadata.deletionTimestamp, t.summary().orphans]).toEqual([undefined, []]);
  expect(await t.condition("b")).toMatchObject({ status: "True" });
  await t.remove(Widget, "b");
  await until(
    async () => (await t.get(Namespace, `${t.namespace}-b`))?.metadata.deletionTimestamp ?? !(await t.get(Widget, "b")),
  );
});

test.each(["up", "down"])(
  "an orphaning delete leaves every child, even to a finalizer, with the operator %s",
  async (state) => {
    const t = await rig();
    const operator = controller("orphans")
      .for(Widget)
      .owns([ClusterRole, ConfigMap])
      .finalize(async (_widget, ctx) => {
        for (const role of await ctx.children(ClusterRole)) await ctx.delete(ClusterRole, role);
        const map = await ctx.get(ConfigMap, "child");
        if (map) await ctx.delete(ConfigMap, map);
      })
      .reconcile(async (_widget, ctx) => {
        await ctx.apply(ClusterRole, { metadata: { name: t.namespace } });
        await ctx.apply(ConfigMap, { metadata: { name: "child" } });
      });
    const children = () => Promise.all([t.get(ClusterRole, t.namespace), t.get(ConfigMap, "child")]);
    await t.start(operator);
    const { metadata } = await t.widget("w");
    expect(await t.writes()).toEqual([
      "PATCH widgets/w",
      `PATCH clusterroles/${t.namespace}`,
      "PATCH configmaps/child",
    ]);
    const before = uids(await children());

    if (state === "down") await t.stop();
    await collectorHasSeen(t.admin, ConfigMap);
    await t.admin.delete(Widget, metadata, { propagationPolicy: "Orphan" });
    // The garbage collector learns of a new kind within 30 s.
    await until(async () => !(await t.get(Widget, "w"))?.metadata.finalizers?.includes("orphan"), { timeout: 90_000 });
    if (state === "down") await t.start(operator);
    await until(async () => !(await t.get(Widget, "w")));
    expect(uids(await children())).toEqual(before);

    const successor = await t.widget("w");
    await t.settled();
    expect(uids(await children())).toEqual(before);
    expect(controllerOf((await children())[1]!)?.uid).toBe(successor.metadata.uid);
    await t.remove(Widget, "w");
    await t.settled();
    expect(await children()).toEqual([undefined, undefined]);
  },
);

test("an owner whose record of how it was deleted has been erased leaves its children", async () => {
  const t = await rig();
  const roles = controller("roles")
    .for(Widget)
    .owns(ClusterRole)
    .reconcile(async (_widget, ctx) => {
      await ctx.apply(ClusterRole, { metadata: { name: t.namespace } });
    });
  await t.widget("w");
  await t.start(roles);
  await t.stop();
  await t.edit(Widget, "w", { metadata: { managedFields: [{}] } });
  await t.remove(Widget, "w");
  await t.start(roles);
  expect([await t.get(Widget, "w"), t.summary().orphans.length]).toEqual([undefined, 1]);
});

const everySort = controller("sorts")
  .for(Widget)
  .owns([Secret, ConfigMap])
  .owns(ServiceAccount, { crossNamespace: true })
  .reports("Ready")
  .reconcile(async (_widget, ctx) => {
    const [secret] = await ctx.children(Secret);
    await ctx.apply(Secret, { metadata: { name: "s" }, data: secret?.data ?? { password: btoa(randomUUID()) } });
    if ((await ctx.children(ConfigMap)).length === 0) await ctx.create(ConfigMap, { metadata: { generateName: "m-" } });
    await ctx.apply(ServiceAccount, { metadata: { name: "applied" } });
    if ((await ctx.children(ServiceAccount)).length < 2)
      await ctx.create(ServiceAccount, { metadata: { generateName: "once-" } });
    await ctx.prune(ServiceAccount);
  });

async function childrenOf(t: Rig) {
  const kinds: Kind[] = [Secret, ConfigMap, ServiceAccount];
  const lists = kinds.map(async (kind) =>
    (await t.admin.list(kind, { namespace: t.namespace })).items.map((object) => ({ kind, object })),
  );
  return (await Promise.all(lists)).flat().filter(({ object }) => object.metadata.labels);
}

test("a backup whose children have only the marks of format 1 is taken back whole", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(everySort);
  await t.stop();
  const [owner, before] = [(await t.get(Widget, "w"))!, await childrenOf(t)];
  for (const { kind, object } of [...before, { kind: Widget, object: owner }]) await erase(t.admin, kind, object);
  const restored = [];
  for (const { kind, object } of before) restored.push(await recreate(t.admin, kind, inFormat1(object)));
  await t.start(everySort);
  expect(t.summary().orphans).toHaveLength(3);

  const { metadata } = await recreate(t.admin, Widget, owner);
  await t.settled();
  const after = (await childrenOf(t)).map(({ object }) => object);
  expect(uids(after)).toEqual(uids(restored));
  expect(after.map((child) => child.metadata.labels!["keelson.dev/owner-uid"])).toEqual(Array(4).fill(metadata.uid));
  expect(after[0]).toMatchObject({ data: (before[0]!.object as Secret).data });
  expect([t.summary().orphans, errors(t)]).toEqual([[], []]);
});

test.each(["today's", "format 1's"])(
  "a copy that has %s marks is never written, pruned or deleted with the owner",
  async (format) => {
    const t = await rig();
    const third = await freshNamespace(t.plane);
    const start = () => t.start(everySort, { watchNamespaces: [t.namespace, third] });
    await t.widget("w");
    await start();
    const copies = [];
    for (const { kind, object } of await childrenOf(t)) {
      const marked = format === "today's" ? object : inFormat1(object);
      copies.push({ kind, object: await recreate(t.admin, kind, marked, { namespace: third }, "replicator") });
    }
    await t.settled();
    await t.remove(Widget, "w");
    await t.settled();
    expect([await t.get(Widget, "w"), await t.get(ServiceAccount, "applied")]).toEqual([undefined, undefined]);
    for (const { kind, object } of copies) expect(await t.admin.get(kind, object.metadata)).toEqual(object);
  },
);

test.each([
  ["get", "has lost the selector's label"],
  ["get", "never had it"],
  ["get", "is not shown by a lagging watch"],
  ["list", "has lost the selector's label"],
  ["list", "never had it"],
  ["list", "is not shown by a lagging watch"],
  ["children", "has lost the selector's label"],
  ["children", "never had it"],
  ["children", "is not shown by a lagging watch"],
] as const)("a generated password that is read by %s stays when its Secret %s", async (how, why) => {
  const t = await rig();
  const passwords = (labelSelector?: string) =>
    controller("passwords")
      .for(Widget)
      .owns(Secret, { labelSelector })
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        const reads = {
          get: async () => [await ctx.get(Secret, "s")],
          list: () => ctx.list(Secret),
          children: () => ctx.children(Secret),
        };
        const password = (await reads[how]())[0]?.data?.password ?? btoa(randomUUID());
        const data = { password, user: btoa(spec.value ?? "") };
        // The run starts again even where the function swallows the error.
        await ctx.apply(Secret, { metadata: { name: "s", labels: { app: "db" } }, data }).catch(() => {});
      });
  await t.widget("w");
  await t.start(passwords());
  await t.stop();
  const before = (await t.get(Secret, "s"))!;
  if (why === "has lost the selector's label") await t.edit(Secret, "s", { metadata: { labels: { app: null } } });
  await t.start(passwords(why === "never had it" ? "tier=new" : "app=db"));
  if (why === "is not shown by a lagging watch") {
    await t.remove(Widget, "w");
    await erase(t.admin, Secret, before);
    await t.settled();
    t.proxy.holdWatches(({ resource }) => resource === "secrets");
    await recreate(t.admin, Secret, before);
    await t.widget("w");
  }
  await t.edit(Widget, "w", { spec: { value: "admin" } });
  await until(async () => (await t.condition("w"))?.observedGeneration === 2);
  expect((await t.get(Secret, "s"))!.data).toEqual({ password: before.data!.password, user: btoa("admin") });
  expect([(await t.condition("w"))!.status, errors(t)]).toEqual(["True", []]);
});

test("a value that someone changed during the run is not overwritten with the one that the run read", async () => {
  const t = await rig();
  const held = pause();
  await t.widget("w");
  await t.start(
    controller("passwords")
      .for(Widget)
      .owns(Secret)
      .reconcile(async ({ spec }, ctx) => {
        const password = (await ctx.get(Secret, "s"))?.data?.password ?? btoa("first");
        if (spec.value) await held.here();
        await ctx.apply(Secret, { metadata: { name: "s" }, data: { password } });
      }),
  );
  await t.edit(Widget, "w", { spec: { value: "slow" } });
  await held.reached;
  await t.edit(Secret, "s", { data: { password: btoa("rotated") } });
  held.release();
  await t.settled();
  expect((await t.get(Secret, "s"))!.data).toEqual({ password: btoa("rotated") });
});

test.each(["a list", "an object", "live settings", "the owner"])(
  "nothing is pruned on a stale read of %s",
  async (what) => {
    const t = await rig();
    const store = configMapStore({ name: "settings", schema: z.object({ wanted: z.string() }) });
    await t.create(ConfigMap, "settings", { data: { wanted: "no" } });
    await t.create(ServiceAccount, "switch");
    await t.widget("w");
    await t.create(ClusterRole, t.namespace);
    let runs = 0;
    const secrets = controller("secrets")
      .for(Widget)
      .reads(ServiceAccount)
      .reads(ClusterRole, { names: [t.namespace] })
      .owns(Secret)
      .reconcile(async ({ spec }, ctx) => {
        const reasons = [
          await ctx.get(ClusterRole, t.namespace),
          (await ctx.list(ServiceAccount, { labelSelector: "wants" })).length,
          (await ctx.get(ServiceAccount, "switch"))?.metadata.annotations,
          ctx.snapshot(store).wanted === "yes",
          spec.value,
        ];
        if (reasons.some(Boolean)) await ctx.apply(Secret, { metadata: { name: "s" } });
        await ctx.prune(Secret).finally(() => (runs += reasons[0] ? 0 : 1));
      });
    await t.start([store, { ...secrets, when: [store.ready] }]);
    const before = await until(() => t.get(Secret, "s"));

    t.proxy.holdWatches(({ resource }) => resource !== "clusterroles");
    if (what === "a list") await t.create(ServiceAccount, "new", { metadata: { labels: { wants: "" } } });
    if (what === "an object") await t.edit(ServiceAccount, "switch", { metadata: { annotations: { on: "" } } });
    if (what === "live settings") await t.edit(ConfigMap, "settings", { data: { wanted: "yes" } });
    if (what === "the owner") await t.edit(Widget, "w", { spec: { value: "yes" } });
    await t.admin.delete(ClusterRole, { name: t.namespace });
    await until(() => runs >= 2);
    t.proxy.heal();
    await t.settled();
    expect([await t.get(Secret, "s"), errors(t)]).toEqual([before, []]);
  },
);

test("a child that loses its labels while its watch lags is not made a second time", async () => {
  const t = await rig();
  const operator = controller("once")
    .for(Widget)
    .owns(ConfigMap, { crossNamespace: true })
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      // The delete has the server confirm the reads, so the run starts again on what the server says.
      const children = await ctx.children(ConfigMap);
      for (const child of children) if (spec.value && child.data?.spare) await ctx.delete(ConfigMap, child);
      if (!children.some(({ data }) => data?.once)) {
        await ctx.create(ConfigMap, { metadata: { generateName: "once-" }, data: { once: "yes" } });
        await ctx.create(ConfigMap, { metadata: { generateName: "spare-" }, data: { spare: "yes" } });
      }
    });
  const children = async () =>
    (await t.admin.list(ConfigMap, { namespace: t.namespace })).items.filter(({ data }) => data?.once ?? data?.spare);
  await t.widget("a");
  await t.start(operator);
  const [once] = await children();
  t.proxy.holdWatches(({ resource }) => resource === "configmaps");
  await t.edit(ConfigMap, once!.metadata.name, { metadata: { labels: null } });
  await t.edit(Widget, "a", { spec: { value: "delete the spare" } });
  await until(async () => (await t.get(Widget, "a"))?.status?.observedGeneration === 2);
  expect(uids(await children())).toEqual(uids([once]));
});

test("nor is one that loses its labels in the middle of a run", async () => {
  const t = await rig();
  const [midway, seen] = [pause(), Promise.withResolvers<void>()];
  const operator = controller("once")
    .for(Widget)
    .owns(ConfigMap, { crossNamespace: true })
    .watches(ConfigMap, ({ metadata, data }) => {
      if (data?.once && !metadata.labels) seen.resolve();
      return [];
    })
    .reconcile(async ({ spec }, ctx) => {
      if (spec.value) await midway.here();
      if ((await ctx.children(ConfigMap)).length > 0) return;
      await ctx.create(ConfigMap, { metadata: { generateName: "once-" }, data: { once: "yes" } });
    });
  const children = async () =>
    (await t.admin.list(ConfigMap, { namespace: t.namespace })).items.filter(({ data }) => data?.once);
  await t.widget("a");
  await t.start(operator);
  const [once] = await children();
  await t.edit(Widget, "a", { spec: { value: "pause" } });
  await midway.reached;
  await t.edit(ConfigMap, once!.metadata.name, { metadata: { labels: null } });
  await seen.promise;
  midway.release();
  await t.settled();
  expect(uids(await children())).toEqual(uids([once]));
});

test.each(["apply", "create"])(
  "an owner that Velero restores first waits for the child that it would %s",
  async (how) => {
    const t = await rig();
    const operator = controller("logins")
      .for(Widget)
      .owns(Secret)
      .reports("Ready")
      .reconcile(async ({ metadata: { name } }, ctx) => {
        const [known] = await ctx.children(Secret);
        const data = known?.data ?? { password: btoa(randomUUID()) };
        if (how === "apply") await ctx.apply(Secret, { metadata: { name }, data });
        else if (!known) await ctx.create(Secret, { metadata: { generateName: `${name}-` }, data });
      });
    const secrets = async () => (await t.admin.list(Secret, { namespace: t.namespace })).items;
    await t.widget("a");
    await t.start(operator);
    await t.stop();
    const [owner, saved] = [(await t.get(Widget, "a"))!, (await secrets())[0]!];
    await erase(t.admin, Secret, saved);
    await erase(t.admin, Widget, owner);

    await t.start(operator);
    const labels = { "velero.io/restore-name": "monday" };
    await recreate(t.admin, Widget, owner, { labels });
    await t.settled();
    expect([await t.condition("a"), await secrets()]).toMatchObject([{ reason: "Restoring" }, []]);
    await recreate(t.admin, Secret, saved);
    await t.settled();
    expect([await t.condition("a"), await secrets()]).toMatchObject([{ status: "True" }, [{ data: saved.data }]]);

    // The label of a manifest tells of no restore.
    await t.admin.apply(Widget, { metadata: { namespace: t.namespace, name: "b", labels }, spec: {} });
    await t.settled();
    expect(await t.condition("b")).toMatchObject({ status: "True" });
  },
);

test("a child that a restore never brings is made once the wait is over", async () => {
  const t = await rig();
  await t.widget("a", {}, { "velero.io/restore-name": "monday" });
  const created = Date.parse((await t.get(Widget, "a"))!.metadata.creationTimestamp);
  let now = created + 119_900;
  await t.start(tenants, { clock: { ...systemClock, now: () => now } });
  expect(await t.condition("a")).toMatchObject({ reason: "Restoring" });
  now += 100;
  await until(async () => (await t.condition("a"))?.status === "True");
});

test("a key runs again once a child that it deleted has gone, unless the run replaced it", async () => {
  const t = await rig();
  await t.widget("w", { value: "one" });
  await t.start(
    controller("jobs")
      .for(Widget)
      .owns([ConfigMap, Secret])
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        for (const old of await ctx.children(Secret)) await ctx.delete(Secret, old);
        await ctx.create(Secret, { metadata: { generateName: "each-run-" } });
        const job = await ctx.get(ConfigMap, "job");
        if (job && job.data!.input !== spec.value) {
          await ctx.delete(ConfigMap, job);
          return waiting("Replacing", "");
        }
        await ctx.apply(ConfigMap, { metadata: { name: "job" }, immutable: true, data: { input: spec.value! } });
      }),
  );
  await t.edit(Widget, "w", { spec: { value: "two" } });
  await t.settled();
  expect((await t.get(ConfigMap, "job"))!.data).toEqual({ input: "two" });
  expect(t.report("w").runs.map(({ result }) => result)).toEqual(["done", "waiting", "done"]);
});

test("a create with no namespace goes to the one that its declaration names", async () => {
  const t = await rig();
  const audit = await freshNamespace(t.plane);
  await t.widget("w");
  await t.start(
    controller("audit")
      .for(Widget)
      .writes(ConfigMap, ["create"], { namespace: audit })
      .reconcile(async (_widget, ctx) => {
        await ctx.create(ConfigMap, { metadata: { name: "entry" } });
      }),
  );
  expect(await t.admin.get(ConfigMap, { namespace: audit, name: "entry" })).toBeDefined();
});
