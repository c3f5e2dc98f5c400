import { EventEmitter, on } from "node:events";
import { expect, test } from "vitest";
import { aborted, systemClock } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { ConfigMap, CustomResourceDefinition, Secret, Service, ServiceAccount } from "@keelson/api/kinds";
import { defineIndex } from "@keelson/cache";
import { until } from "@keelson/controlplane/test/support";
import { gate } from "@keelson/manager";
import type { Runnable } from "@keelson/manager";
import { byIndex, byLabel, controller, every, generationChanged, labelsChanged, toAll } from "../../src/index.ts";
import { installCrd, newKind, pause, rig, Widget } from "../rig.ts";

/** A rig that notes which keys run. */
async function watched() {
  const t = await rig();
  const ran: string[] = [];
  const runsAfter = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return [...new Set(ran.splice(0))].sort();
  };
  return { t, ran, runsAfter };
}

/** A clock whose long timers fire a hundred times sooner. */
const hurried: Clock = { ...systemClock, after: (ms, callback) => systemClock.after(ms / 100, callback) };

test("predicates compose, and never hide a new object under an old name", async () => {
  const { t, ran, runsAfter } = await watched();
  await t.widget("w");
  const picky = controller("picky").for(Widget, { on: [generationChanged, labelsChanged] });
  expect(await runsAfter(t.start(picky.reconcile(({ metadata }) => void ran.push(metadata.name))))).toEqual(["w"]);
  expect(await runsAfter(t.edit(Widget, "w", { metadata: { annotations: { a: "b" } } }))).toEqual([]);
  expect(await runsAfter(t.edit(Widget, "w", { metadata: { labels: { a: "b" } } }))).toEqual(["w"]);
  expect(await runsAfter(t.edit(Widget, "w", { spec: { value: "x" } }))).toEqual(["w"]);

  await runsAfter(t.widget("reborn"));
  const release = t.proxy.holdWatches();
  await t.remove(Widget, "reborn");
  await t.widget("reborn");
  t.proxy.inject(({ watch }) => watch, { type: "expire" }, { times: 1 });
  t.proxy.breakWatches("cut");
  release();
  expect(await runsAfter(Promise.resolve())).toEqual(["reborn"]);
});

test("watches map the old and the new state: by label, index, function or to all", async () => {
  const { t, ran, runsAfter } = await watched();
  const byValue = defineIndex(Widget, ({ spec }) => (spec.value ? [spec.value] : []));
  await Promise.all([t.widget("a", { value: "s" }), t.widget("b", { value: "s" }), t.widget("c")]);
  await until(() => t.get(ServiceAccount, "default"));
  const mapped = controller("mapped")
    .for(Widget)
    .watches(ConfigMap, byLabel("widget"))
    .watches(
      Secret,
      byIndex(byValue, ({ metadata }) => metadata.name),
    )
    .watches(Service, ({ metadata }) => metadata.name.split("-"))
    .watches(ServiceAccount, toAll)
    .reconcile(({ metadata }) => void ran.push(metadata.name));
  await runsAfter(t.start(mapped));
  expect(await runsAfter(t.create(ConfigMap, "m", { metadata: { labels: { widget: "a" } } }))).toEqual(["a"]);
  expect(await runsAfter(t.edit(ConfigMap, "m", { metadata: { labels: { widget: "c" } } }))).toEqual(["a", "c"]);
  expect(await runsAfter(t.remove(ConfigMap, "m"))).toEqual(["c"]);
  expect(await runsAfter(t.create(Secret, "s"))).toEqual(["a", "b"]);
  expect(await runsAfter(t.create(Service, "b-c-nobody", { spec: { clusterIP: "None" } }))).toEqual(["b", "c"]);
  expect(await runsAfter(t.create(ServiceAccount, "x"))).toEqual(["a", "b", "c"]);
});

test("what a run reads is a dependency, even if it throws, until it is no longer read", async () => {
  const { t, ran, runsAfter } = await watched();
  await Promise.all([t.widget("getter", { names: ["m"], value: "throw" }), t.widget("lister")]);
  const reader = controller("reader", { retry: { initial: "1h", max: "1h" } })
    .for(Widget)
    .reads(ConfigMap)
    .reconcile(async ({ metadata, spec }, ctx) => {
      ran.push(metadata.name);
      for (const name of spec.names ?? []) await ctx.get(ConfigMap, name);
      if (!spec.names) await ctx.list(ConfigMap, { labelSelector: "team=a,!hidden" });
      if (spec.value === "throw") throw new Error("boom");
    });
  await runsAfter(t.start(reader));
  expect(t.report("getter")).toMatchObject({ failures: 1, runs: [{ reads: [`ConfigMap ${t.namespace}/m (absent)`] }] });
  expect(await runsAfter(t.create(ConfigMap, "m"))).toEqual(["getter"]);
  expect(await runsAfter(t.create(ConfigMap, "n", { metadata: { labels: { team: "a", hidden: "" } } }))).toEqual([]);
  expect(await runsAfter(t.edit(ConfigMap, "n", { metadata: { labels: { hidden: null } } }))).toEqual(["lister"]);
  expect(await runsAfter(t.edit(ConfigMap, "n", { metadata: { labels: null } }))).toEqual(["lister"]);
  await runsAfter(t.edit(Widget, "getter", { spec: { names: [] } }));
  expect(await runsAfter(t.remove(ConfigMap, "m"))).toEqual([]);
});

test("a change between a read and the end of the run is not lost", async () => {
  const t = await rig();
  const hold = pause();
  await t.create(ConfigMap, "m", { data: { value: "old" } });
  const copier = controller("copier")
    .for(Widget)
    .reads(ConfigMap)
    .reports()
    .reconcile(async (_widget, ctx) => {
      ctx.status.value = (await ctx.get(ConfigMap, "m"))?.data?.value;
      await hold.here();
    });
  const manager = await t.start(copier);
  await t.widget("w");
  await hold.reached;
  await t.edit(ConfigMap, "m", { data: { value: "new" } });
  await t.create(ConfigMap, "marker");
  await until(() => manager.inspect().watches.some(({ objects }) => objects === 2));
  hold.release();
  await t.settled();
  expect((await t.get(Widget, "w"))!.status!.value).toBe("new");
});

test.each(["objects", "metadata", "none"] as const)(
  "a named Secret is read with least rights (cache: %s)",
  async (cache) => {
    const t = await rig();
    await t.create(Secret, "s", { stringData: { value: "one" } });
    await t.widget("w");
    const manager = await t.start(
      controller("copier", { finalizer: false })
        .for(Widget)
        .reads(Secret, { namespace: t.namespace, names: ["s"], cache })
        .reports()
        .reconcile(async (_widget, ctx) => {
          ctx.status.value = (await ctx.get(Secret, "s"))?.data?.value;
        }),
    );
    await t.edit(Secret, "s", { stringData: { value: "two" } });
    await t.settled();
    expect((await t.get(Widget, "w"))!.status!.value).toBe(btoa(cache === "none" ? "one" : "two"));
    expect(manager.describe().rules.filter(({ resources }) => resources?.includes("secrets"))).toMatchObject([
      { namespace: t.namespace, resourceNames: ["s"], verbs: cache === "none" ? ["get"] : ["get", "list", "watch"] },
    ]);
  },
);

test("a write to a foreign object does not run its author again, but does run others that read it", async () => {
  const { t, ran, runsAfter } = await watched();
  await Promise.all([t.create(ConfigMap, "m", { data: { theirs: "1" } }), t.widget("reader")]);
  const writer = controller("writer")
    .for(Widget)
    .reads(ConfigMap)
    .writes(ConfigMap, ["patch"])
    .reconcile(async ({ metadata, spec }, ctx) => {
      ran.push(`${metadata.name} ${ran.length}`);
      const map = (await ctx.get(ConfigMap, "m"))!;
      if (spec.value) await ctx.patch(ConfigMap, map, (draft) => void (draft.data!.ours = spec.value!));
    });
  await runsAfter(t.start(writer));
  expect(await runsAfter(t.widget("author", { value: "x" }))).toEqual(["author 0", "reader 1"]);
  expect((await t.get(ConfigMap, "m"))!.data).toEqual({ theirs: "1", ours: "x" });
  expect(await t.writes()).toEqual(["PATCH configmaps/m"]);
});

test("sources, timers and gates run keys, and a source that throws starts again", async () => {
  const { t, ran } = await watched();
  const outside = new EventEmitter();
  const door = gate("door");
  const keyed = controller("keyed")
    .forKeys([{ name: "singleton" }])
    .watches(async function* ({ signal }) {
      for await (const [name] of on(outside, "key", { signal })) yield { name };
    })
    .reconcile(({ name }, ctx) => void ran.push(`${name} ${name === "singleton" && ctx.isOpen(door)}`));
  await t.start(keyed);
  outside.emit("error", new Error("lost"));
  await until(() => t.logs.join().includes("lost") && outside.listenerCount("key") === 1);
  outside.emit("key", "a/b");
  await until(() => ran.length === 2);
  door.open();
  await t.settled();
  expect(ran.splice(0)).toEqual(["singleton false", "a/b false", "singleton true"]);

  const ticking = controller("ticking")
    .forKeys([{ name: "tick" }])
    .watches(every("2s"));
  const resyncing = controller("resyncing", { resync: "2s" }).forKeys([{ name: "resync" }]);
  await t.start(
    [ticking, resyncing].map((each) => each.reconcile(({ name }) => void ran.push(name))),
    { clock: hurried },
  );
  await until(() => ["tick", "resync"].every((name) => ran.filter((each) => each === name).length > 2));
});

test("an optional kind, and one found at run time, is watched while its CRD is served", async () => {
  const t = await rig();
  const [Optional, Found] = [newKind(), newKind()];
  await t.widget("w");
  const counter = controller("counter")
    .for(Widget)
    .reads(Optional, { optional: true })
    .permit({ apiGroups: [Found.group], resources: ["*"], verbs: ["get", "list", "watch"] })
    .reports()
    .reconcile(async (_widget, ctx) => {
      const kind = await ctx.discover({ apiVersion: Found.apiVersion, plural: "gadgets" });
      ctx.status.value = `${(await ctx.list(Optional)).length} ${kind && (await ctx.list(kind)).length}`;
    });
  await t.start(counter, { clock: hurried });
  const sees = (value: string) =>
    until(async () => (await t.get(Widget, "w"))!.status!.value === value, { what: value });
  await sees("0 undefined");
  const crds = await Promise.all([installCrd(t.admin, Optional), installCrd(t.admin, Found)]);
  await sees("0 0");
  await Promise.all([t.create(Optional, "a"), t.create(Found, "a")]);
  await sees("1 1");
  for (const { metadata } of crds) await t.admin.delete(CustomResourceDefinition, metadata);
  await sees("0 undefined");
  await until(() => !t.proxy.watches.some(({ resource }) => resource === "gadgets"));
});

test("a kept runnable runs while some object asks for it", async () => {
  const t = await rig();
  const running: string[] = [];
  const worker = (name: string): Runnable => ({
    name,
    async run({ signal }) {
      running.push(name);
      await aborted(signal);
      running.splice(running.indexOf(name), 1);
    },
  });
  const keeper = controller("keeper")
    .for(Widget)
    .reconcile(({ spec }, ctx) => spec.names?.forEach((name) => ctx.keep(worker(name))));
  const after = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return running.toSorted();
  };
  await Promise.all([t.widget("a", { names: ["shared", "own"] }), t.widget("b", { names: ["shared"] })]);
  expect(await after(t.start(keeper))).toEqual(["own", "shared"]);
  expect(await after(t.edit(Widget, "a", { spec: { names: null } }))).toEqual(["shared"]);
  expect(await after(t.remove(Widget, "b"))).toEqual([]);
  expect(await after(t.widget("b", { names: ["shared"] }))).toEqual(["shared"]);
  expect(await after(t.stop())).toEqual([]);
});

test("keys that look for the same missing kind share one request", async () => {
  const t = await rig();
  const { apiVersion, group, plural } = newKind();
  for (const name of ["a", "b", "c"]) await t.widget(name);
  const found: unknown[] = [];
  const seeker = controller("seeker", { workers: 1 })
    .for(Widget)
    .permit({ apiGroups: [group], resources: ["*"], verbs: ["get"] })
    .reconcile(async (_widget, ctx) => void found.push(await ctx.discover({ apiVersion, plural })));
  await t.start(seeker, { clock: { now: Date.now, monotonic: () => 0, after: () => () => {} } });
  expect(found).toEqual([undefined, undefined, undefined]);
  expect(t.proxy.requests.filter(({ path }) => path.includes(group))).toHaveLength(1);
});
