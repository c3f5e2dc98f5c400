import { expect, test } from "vitest";
import { ClusterRole, ConfigMap } from "@keelson/api/kinds";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { bySameName, controller, generationChanged, waiting } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const finalizersOf = async (t: Awaited<ReturnType<typeof rig>>) => (await t.get(Widget, "w"))?.metadata.finalizers;

test("the finalizer is there before the first reconcile, and goes only after clean-up succeeds", async () => {
  const t = await rig();
  const seen: unknown[] = [];
  await t.start(
    controller("tidy", { retry: { initial: "1h", max: "1h" } })
      .for(Widget, { on: [generationChanged] })
      .reports("Ready")
      .finalize(({ spec }) => {
        if (spec.value === "throw") throw new Error("boom");
        if (spec.value === "wait") return waiting("Draining", "");
      })
      .reconcile(({ metadata }) => void seen.push(metadata.finalizers)),
  );
  await t.widget("w", { value: "throw" });
  await t.settled();
  await t.remove(Widget, "w");
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ message: "boom" });
  await t.edit(Widget, "w", { spec: { value: "wait" } });
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ reason: "Draining" });
  await t.edit(Widget, "w", { spec: { value: null } });
  await t.settled();
  expect(await t.get(Widget, "w")).toBeUndefined();
  expect(seen).toEqual([["op.keelson.dev/tidy"]]);
});

test("controllers that remove their finalizers at once each remove only their own", async () => {
  const t = await rig();
  const everyone = Promise.withResolvers<void>();
  let arrived = 0;
  const tidy = (name: string) =>
    controller(name)
      .for(Widget)
      .finalize(() => {
        if (++arrived === 3) everyone.resolve();
        return everyone.promise;
      })
      .reconcile(() => {});
  await t.create(Widget, "w", { metadata: { finalizers: ["example.com/theirs"] }, spec: {} });
  await t.start([tidy("a"), tidy("b"), tidy("c")]);
  expect(await finalizersOf(t)).toHaveLength(4);
  await t.remove(Widget, "w");
  await t.settled();
  expect(await finalizersOf(t)).toEqual(["example.com/theirs"]);
});

test("a former finalizer is replaced, and one that is no longer needed is removed", async () => {
  const t = await rig();
  await t.create(Widget, "w", { metadata: { finalizers: ["example.com/old", "example.com/theirs"] }, spec: {} });
  const base = controller("tidy", { formerFinalizers: ["example.com/old"] }).for(Widget);
  await t.start(base.finalize(() => {}).reconcile(() => {}));
  expect(await finalizersOf(t)).toEqual(["example.com/theirs", "op.keelson.dev/tidy"]);
  await t.stop();
  await t.start(base.reconcile(() => {}));
  expect(await finalizersOf(t)).toEqual(["example.com/theirs"]);
});

async function farChildren() {
  const t = await rig();
  const elsewhere = { namespace: await freshNamespace(t.plane), name: "far" };
  const far = controller("far", { ownership: { keyAnnotation: "example.com/owner" } })
    .for(Widget)
    .owns(ClusterRole)
    .owns(ConfigMap, { crossNamespace: true })
    .reports("Ready")
    .reconcile(async (_widget, ctx) => {
      await ctx.apply(ClusterRole, { metadata: { name: t.namespace } });
      await ctx.apply(ConfigMap, { metadata: elsewhere, data: { a: "b" } });
    });
  const start = () => t.start(far, { watchNamespaces: [t.namespace, elsewhere.namespace] });
  const owner = await t.widget("w");
  await start();
  const children = () => Promise.all([t.get(ClusterRole, t.namespace), t.admin.get(ConfigMap, elsewhere)]);
  return { t, elsewhere, owner, start, children };
}

test("children that cannot have an owner reference are marked, repaired, and gone before their owner", async () => {
  const { t, elsewhere, owner, children } = await farChildren();
  for (const child of await children()) {
    expect(child!.metadata.ownerReferences).toBeUndefined();
    expect(child!.metadata).toMatchObject({
      labels: { "keelson.dev/owner-uid": owner.metadata.uid },
      annotations: { "example.com/owner": `${t.namespace}/w`, "keelson.dev/owner-kind": "Widget.builder.keelson.dev" },
    });
  }
  await t.admin.patch(ConfigMap, elsewhere, {
    merge: { data: { a: "edited" }, metadata: { finalizers: ["example.com/hold"] } },
  });
  await t.settled();
  await t.remove(Widget, "w");
  await t.settled();
  expect(await children()).toMatchObject([undefined, { data: { a: "b" } }]);
  expect(await t.condition("w")).toMatchObject({ reason: "Deleting" });
  await t.admin.patch(ConfigMap, elsewhere, { merge: { metadata: { finalizers: null } } });
  await t.settled();
  expect(await t.get(Widget, "w")).toBeUndefined();
});

test("the marked children of an owner that is absent stay, and are reported in the log, a metric and explain", async () => {
  const { t, elsewhere, start, children } = await farChildren();
  await t.stop();
  await t.edit(Widget, "w", { metadata: { finalizers: null } });
  await t.remove(Widget, "w");
  const before = await children();
  const manager = await start();
  expect(await children()).toEqual(before);
  const owner = `Widget ${t.namespace}/w`;
  expect(t.summary().orphans).toEqual([
    { object: `ClusterRole ${t.namespace}`, owner },
    { object: `ConfigMap ${elsewhere.namespace}/far`, owner },
  ]);
  expect(t.report("w").orphans).toHaveLength(2);
  expect(t.logs.filter((line) => line.includes(`stays, though the ${owner}`))).toHaveLength(2);
  expect(await manager.metrics.registry.metrics()).toContain('keelson_orphaned_children{controller="far"} 2');

  await t.admin.delete(ConfigMap, elsewhere);
  await t.settled();
  expect(t.summary().orphans).toHaveLength(1);
  await t.widget("w");
  await t.settled();
  expect(t.summary().orphans).toEqual([]);
});

test("an owner that only leaves the selector keeps its children and is not finalized", async () => {
  const t = await rig();
  let finalized = 0;
  await t.widget("w", {}, { mine: "yes" });
  await t.start(
    controller("picky")
      .for(Widget, { labelSelector: "mine=yes" })
      .owns(ClusterRole)
      .finalize(() => void (finalized += 1))
      .reconcile(async (_widget, ctx) => {
        await ctx.apply(ClusterRole, { metadata: { name: t.namespace } });
      }),
  );
  await t.writes();
  await t.edit(Widget, "w", { metadata: { labels: null } });
  expect([await t.writes(), finalized]).toEqual([[], 0]);
});

test.each([{}, { fieldSelector: "metadata.name!=other" }])(
  "a delete that follows from an absence waits for a live read to confirm it: %j",
  async (options) => {
    const t = await rig();
    await t.start(
      controller("janitor")
        .forKeys()
        .watches(ConfigMap, bySameName)
        .reads(Widget, options)
        .writes(ConfigMap, ["delete"])
        .reconcile(async (key, ctx) => {
          const map = await ctx.get(ConfigMap, key);
          if (map && !(await ctx.get(Widget, key))) await ctx.delete(ConfigMap, map);
        }),
    );
    const release = t.proxy.holdWatches(({ resource }) => resource === "widgets");
    await t.widget("w");
    await t.create(ConfigMap, "w");
    await until(() => t.summary().runs.some(({ reads }) => reads.some((read) => read.includes("from the server"))));
    release();
    await t.settled();
    expect(await t.get(ConfigMap, "w")).toBeDefined();
    await t.remove(Widget, "w");
    await t.settled();
    expect(await t.get(ConfigMap, "w")).toBeUndefined();
  },
);

test.each(["both shards up", "the old shard down", "the new shard down"])(
  "a relabelled object moves shard with its children, and nothing is finalized, pruned or made twice: %s",
  async (during) => {
    const t = await rig();
    let finalized = 0;
    const sharded = controller("sharded")
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .finalize(() => void (finalized += 1))
      .reconcile(async (_widget, ctx) => {
        const children = await ctx.children(ConfigMap);
        if (!children.some(({ metadata }) => metadata.generateName)) {
          await ctx.create(ConfigMap, { metadata: { generateName: "made-" } });
        }
        await ctx.apply(ConfigMap, { metadata: { name: "applied" } });
        await ctx.prune(ConfigMap);
      });
    const start = (selector: string) => t.start(sharded, { watchLabelSelector: selector });
    const children = async () =>
      (await t.admin.list(ConfigMap, { namespace: t.namespace })).items.map(({ metadata }) => [
        metadata.uid,
        metadata.labels?.shard,
      ]);
    await t.widget("w", {}, { shard: "a" });
    await start("shard=a");
    const uids = (await children()).map(([uid]) => uid);
    expect(await children()).toEqual([
      [uids[0], "a"],
      [uids[1], "a"],
    ]);

    if (during === "the old shard down") await t.stop();
    if (during !== "the new shard down") await start("shard=b");
    await t.edit(Widget, "w", { metadata: { labels: { shard: "b" } } });
    await t.settled();
    if (during === "the new shard down") await start("shard=b");
    expect(await children()).toEqual(uids.map((uid) => [uid, "b"]));

    await start("!shard");
    await t.edit(Widget, "w", { metadata: { labels: null } });
    await t.settled();
    expect(await children()).toEqual(uids.map((uid) => [uid, undefined]));
    expect(finalized).toBe(0);
  },
);
