import { certificates, controller, defineKind, defineOperator, deny, findCondition, webhookServer, z } from "keelson";
import { ConfigMap, Namespace, Secret } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import { startOperator } from "keelson/testing";
import { expect, test } from "vitest";
import { uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { Locker, tenants } from "./tenants.ts";

const Fleet = defineKind({
  group: "namespaces.test",
  version: "v1",
  kind: "Fleet",
  scope: "Cluster",
  spec: z.object({ source: z.string().optional() }),
});

test("a namespace is served while it has the label, and one that leaves keeps its children and costs no memory", async () => {
  const t = await tenants();
  const [early, late] = await Promise.all([t.tenant("on"), t.tenant()]);
  const operator = await t.start();
  await operator.settled();
  expect([await t.textIn(early), await t.textIn(late)]).toEqual(["first", undefined]);

  await t.label(late);
  await until(() => t.textIn(late));
  await operator.settled();
  expect(t.reconciled).toEqual([`${early}/a`, `${late}/a`]);

  const writes: unknown[] = [];
  operator.manager.onWrite(({ request }) => request.kind.kind === "Event" || writes.push(request));
  await Promise.all([t.unlabel(early), t.unlabel(late)]);
  await operator.settled();
  await t.edit(late, "second");
  await operator.settled();
  expect([await t.textIn(late), writes, t.finalized, t.complaints()]).toEqual(["first", [], [], []]);
  expect(["lockers", "configmaps", "secrets"].map(operator.cached)).toEqual([0, 0, 0]);
  expect(await operator.metrics()).toMatch(/^keelson_orphaned_children\S* 0$/m);

  await t.label(late);
  await until(async () => (await t.textIn(late)) === "second");
  expect(await operator.metrics()).toContain('keelson_selected_namespaces{state="served"} 1');
});

test.each(["goes on running", "is restarted", "is down when it leaves"])(
  "an object in a namespace that has left is finalized with true reads, if the operator %s",
  async (fate) => {
    const t = await tenants();
    const namespace = await t.tenant("on");
    const operator = await t.start();
    await operator.settled();
    if (fate === "is down when it leaves") await operator.stop();
    await t.unlabel(namespace);
    if (fate !== "is down when it leaves") await operator.settled();
    if (fate === "is restarted") await operator.stop();
    if (fate !== "goes on running") await t.start();
    await t.deleteLocker(namespace);
    expect([t.finalized, t.complaints()]).toEqual([[`${namespace}/a: brass`], []]);
  },
);

test("so is one that was served before there was a selector, after a wait", async () => {
  const t = await tenants();
  const namespace = await t.tenant();
  const merge = { metadata: { finalizers: [`${t.name}.keelson.dev/locker`] } };
  await t.client.patch(Locker, { namespace, name: "a" }, { merge });
  await t.client.delete(Locker, { namespace, name: "a" });
  const early = await t.start();
  await early.settled();
  await early.stop();
  expect(t.finalized).toEqual([]);
  const after = (ms: number, callback: () => void) => clearTimeout.bind(undefined, setTimeout(callback, ms));
  await t.start({ clock: { after, monotonic: () => performance.now(), now: () => Date.now() + 30_000 } });
  await until(async () => !(await t.client.get(Locker, { namespace, name: "a" })));
  expect(t.finalized).toHaveLength(1);
});

test("a namespace that passes to another install is finalized by that one alone", async () => {
  const t = await tenants();
  const namespace = await t.tenant("on");
  const startOther = await t.installFor("other", "other ");
  const [first, second] = await Promise.all([t.start(), startOther()]);
  await first.settled();
  await t.label(namespace, "other");
  await second.settled();
  await t.unlabel(namespace);
  await Promise.all([first.settled(), second.settled()]);
  await t.deleteLocker(namespace);
  await first.settled();
  expect(t.finalized).toEqual([`other ${namespace}/a: brass`]);
});

test("a reconcile that is under way when its namespace leaves sees nothing as absent, and deletes nothing", async () => {
  const resume = Promise.withResolvers<void>();
  const seen: unknown[] = [];
  let paused = false;
  const lockers = controller("locker")
    .for(Locker)
    .reads(Secret)
    .owns(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      if (spec.text === "first") {
        await ctx.apply(ConfigMap, { metadata: { name: "a" }, data: spec });
        return;
      }
      paused = true;
      await resume.promise;
      const everywhere = await ctx.list(Secret, { allNamespaces: true });
      const found = [await ctx.get(Secret, "key"), await ctx.get(ConfigMap, "a"), ...everywhere];
      seen.push(...found.map((each) => each?.metadata.name));
      await ctx.prune(ConfigMap);
    });
  const t = await tenants({ setup: (manager) => manager.add(lockers) });
  const namespace = await t.tenant("on");
  const operator = await t.start();
  await operator.settled();
  await t.edit(namespace, "second");
  await until(() => paused);
  await t.unlabel(namespace);
  await until(() => operator.cached("lockers") === 0);
  resume.resolve();
  await operator.settled();
  expect([seen, await t.textIn(namespace), t.complaints()]).toEqual([["key", "a", "key"], "first", []]);
});

test("a cluster-scoped owner keeps its children in a namespace that leaves, and cannot read there", async () => {
  const fleets = (name: string) =>
    controller("fleet")
      .for(Fleet, { names: [name] })
      .reads(Locker)
      .reads(Secret)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        if (spec.source) await ctx.get(Secret, { namespace: spec.source, name: "key" });
        for (const { metadata, spec } of await ctx.list(Locker, { allNamespaces: true }))
          await ctx.apply(ConfigMap, { metadata: { namespace: metadata.namespace, name: "a" }, data: spec });
        await ctx.prune(ConfigMap);
      });
  const key = { name: uniqueName("fleet") };
  const t = await tenants({ installs: [Locker, Fleet], setup: (manager) => manager.add(fleets(key.name)) });
  const [stays, leaves] = await Promise.all([t.tenant("on"), t.tenant("on")]);
  await t.client.create(Fleet, { metadata: key, spec: {} });
  const operator = await t.start();
  await operator.settled();
  await t.unlabel(leaves);
  await operator.settled();
  await t.edit(stays, "second");
  await operator.settled();
  expect([await t.textIn(stays), await t.textIn(leaves), t.complaints()]).toEqual(["second", "first", []]);

  const ready = async () => findCondition((await t.client.get(Fleet, key))!.status?.conditions ?? [], "Ready");
  await t.client.patch(Fleet, key, { merge: { spec: { source: leaves } } });
  await until(async () => (await ready())?.message.includes("does not serve that namespace"));
  await t.label(leaves);
  await until(async () => (await ready())?.status === "True");
});

test("a list of all namespaces runs again for one that joins, and others' objects there cost no memory", async () => {
  const counts: number[] = [];
  const census = controller("census")
    .forKeys([{ name: "all" }])
    .reads(Secret)
    .reconcile(async (_, ctx) => {
      counts.push((await ctx.list(Secret, { allNamespaces: true, labelSelector: "counted" })).length);
    });
  const t = await tenants({ setup: (manager) => manager.add(census) });
  const namespace = await t.tenant();
  const metadata = { namespace, name: "large", labels: { counted: "" } };
  const stringData = { text: "x".repeat(10_000) };
  await t.client.create(Secret, { metadata, stringData });
  await t.client.create(Secret, { metadata: { namespace, name: "unread" }, stringData });
  await t.client.patch(Secret, { namespace, name: "key" }, { merge: { metadata: { labels: metadata.labels } } });
  const kept: number[] = [];
  const operator = await t.start();
  for (const change of [async () => {}, () => t.label(namespace), () => t.unlabel(namespace)]) {
    await change();
    await operator.settled();
    kept.push(operator.cached("secrets"));
  }
  expect([counts, kept]).toEqual([
    [0, 2, 0],
    [0, 2, 0],
  ]);
});

test("a controller without an object of its own is not told that the keys of a namespace which left are gone", async () => {
  const seen: string[] = [];
  const tally = controller("tally")
    .forKeys()
    .watches(Locker, ({ metadata }) => metadata.name)
    .reconcile(async (key, ctx) => void seen.push((await ctx.get(Locker, key))?.spec.text ?? "absent"));
  const t = await tenants({ setup: (manager) => manager.add(tally) });
  const namespace = await t.tenant("on");
  const operator = await t.start();
  for (const change of [
    async () => {},
    () => t.unlabel(namespace),
    () => t.label(namespace),
    () => t.deleteLocker(namespace),
  ]) {
    await change();
    await operator.settled();
  }
  expect(seen).toEqual(["first", "first", "absent"]);
});

test("a reconcile can make a labelled namespace, and write there at once", async () => {
  const key = { name: uniqueName("fleet") };
  const t = await tenants({
    installs: [Fleet],
    setup: (manager) =>
      manager.add(
        controller("fleet")
          .for(Fleet, { names: [key.name] })
          .owns(Namespace)
          .owns(ConfigMap)
          .reconcile(async (_, ctx) => {
            await ctx.apply(Namespace, { metadata: { ...key, labels: { [manager.operator.name]: "on" } } });
            await ctx.apply(ConfigMap, { metadata: { namespace: key.name, name: "a" }, data: { text: "made" } });
          }),
      ),
  });
  await t.client.create(Fleet, { metadata: key, spec: {} });
  await (await t.start()).settled();
  expect([await t.textIn(key.name), t.complaints()]).toEqual(["made", []]);
});

test("webhooks follow the label, within their own selector", async () => {
  const label = uniqueName("guarded");
  const operator = defineOperator({
    name: "guard",
    setup: (manager) =>
      manager.add(
        webhookServer({ certs: certificates() })
          .reads(Secret)
          .validate(ConfigMap, { namespaceSelector: "!exempt" }, async ({ metadata }, ctx) => {
            if (metadata.name === "probe") return deny("data", `${(await ctx.list(Secret)).length} Secrets`);
          }),
      ),
  });
  await using t = await startOperator(operator, { args: [`--watch-namespace-selector=${label}`] });
  const { metadata } = await t.create(Namespace, { metadata: { name: uniqueName("tenant") } });
  await t.create(Secret, { metadata: { namespace: metadata.name, name: "key" } });
  const probe = { metadata: { namespace: metadata.name, name: "probe" } };
  const verdict = () => t.client.create(ConfigMap, probe, { dryRun: true }).then(() => "admitted", String);
  expect(await verdict()).toBe("admitted");
  for (const [labels, wanted] of [
    [{ [label]: "" }, "1 Secrets"],
    [{ exempt: "" }, "admitted"],
    [{ exempt: null }, "1 Secrets"],
    [{ [label]: null }, "admitted"],
  ] as const) {
    await t.patch(Namespace, metadata, { metadata: { labels } });
    await until(async () => (await verdict()).includes(wanted));
  }
  expect(t.logs.filter(({ level }) => level === "error")).toEqual([]);
});

test("with --active-active, the replicas share the namespaces' objects, and one of them finalizes each", async () => {
  const t = await tenants({ args: ["--active-active"] });
  const namespaces = await Promise.all(Array.from({ length: 8 }, () => t.tenant()));
  const [first, second] = await Promise.all([t.start(), t.start()]);
  await Promise.all(namespaces.map((each) => t.label(each)));
  for (const each of namespaces) await until(() => t.textIn(each));
  await Promise.all(namespaces.map(t.unlabel));
  await until(() => first.cached("lockers") + second.cached("lockers") === 0);
  await Promise.all(namespaces.slice(0, 4).map(t.deleteLocker));
  await Promise.all([first.stop(), ...namespaces.slice(4).map(t.deleteLocker)]);
  expect(t.finalized.toSorted()).toEqual(namespaces.map((each) => `${each}/a: brass`).sort());
});

test.each([
  [["--watch-namespace-selector=team=a b"], "--watch-namespace-selector: "],
  [["--watch-namespace-selector=size>3"], "cannot be selected with < or >"],
  [["--watch-namespace-selector=team=a", "--watch-namespace=b"], "Give only one of"],
])("%j is refused", async (args, message) => {
  const operator = defineOperator({ name: "refused", setup() {} });
  await expect(loadOperator(operator, { args })).rejects.toThrow(message);
});
