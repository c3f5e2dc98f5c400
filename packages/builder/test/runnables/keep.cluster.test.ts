import { expect, test } from "vitest";
import { aborted } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { childManager } from "@keelson/manager";
import type { Runnable } from "@keelson/manager";
import { manualClock } from "@keelson/api/test/manual-clock";
import { controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

/** Makes runnables that write down when they start and stop. */
function recorder() {
  const history: string[] = [];
  const worker = (name: string, value: unknown): Runnable => ({
    name,
    async run({ signal }) {
      history.push(`+${String(value)}`);
      await aborted(signal);
      history.push(`-${String(value)}`);
    },
  });
  return { history, worker };
}

test.each<[string, (runnable: Runnable) => Runnable]>([
  ["itself", (runnable) => runnable],
  ["in a child manager", (runnable) => childManager(runnable.name, (child) => void child.add(runnable))],
  [
    "in what it added",
    (inner) => ({
      name: inner.name,
      run: async ({ manager }) => void manager.add(inner, { name: `${inner.name}-inner` }),
    }),
  ],
])("a kept runnable that throws (%s) fails only its object, backs off and recovers", async (_where, wrap) => {
  const t = await rig();
  const clock = manualClock();
  let [broken, starts] = [true, 0];
  await Promise.all([t.widget("bad"), t.widget("good")]);
  const keeper = controller("keeper")
    .for(Widget)
    .reports("Ready")
    .reconcile(({ metadata: { name } }, ctx) => {
      const run: Runnable["run"] = async ({ signal }) => {
        if (name === "bad" && ++starts && broken) throw new Error("no route to the broker");
        await aborted(signal);
      };
      ctx.keep(wrap({ name, run }));
    });
  await t.start(keeper, { clock });
  const after = async (ms: number) => {
    await clock.advance(ms);
    await t.settled();
    return [starts, (await t.condition("bad"))!.status];
  };
  expect((await t.condition("bad"))!.message).toBe('The kept runnable "bad" failed (no route to the broker)');
  expect(await t.condition("good")).toMatchObject({ status: "True" });
  expect([await after(499), await after(1), await after(999)]).toEqual([
    [1, "False"],
    [2, "False"],
    [2, "False"],
  ]);
  broken = false;
  expect([await after(1), await after(2000)]).toEqual([
    [3, "False"],
    [3, "True"],
  ]);
});

test("a kept runnable is replaced when its spec or what was read for it changes, and at no other run", async () => {
  const t = await rig();
  const { history, worker } = recorder();
  await Promise.all([t.widget("w", { value: "a" }), t.create(ConfigMap, "m", { data: { n: "1" } })]);
  const keeper = controller("keeper")
    .for(Widget)
    .reads(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      ctx.keep(worker("poller", `${spec.value}${(await ctx.get(ConfigMap, "m"))!.data!.n}`));
      await ctx.get(ConfigMap, "later");
    });
  const after = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return history.splice(0);
  };
  const clock = manualClock();
  expect(await after(t.start(keeper, { clock }))).toEqual(["+a1"]);
  expect(await after(t.edit(Widget, "w", { metadata: { annotations: { a: "b" } } }))).toEqual([]);
  expect(await after(t.edit(Widget, "w", { status: { other: "x" } }, "status"))).toEqual([]);
  expect(await after(t.create(ConfigMap, "later"))).toEqual([]);
  expect(await after(t.edit(Widget, "w", { spec: { value: "b" } }))).toEqual(["-a1", "+b1"]);
  for (const n of [2, 3, 4]) {
    expect(await after(t.edit(ConfigMap, "m", { data: { n: `${n}` } }))).toEqual([`-b${n - 1}`, `+b${n}`]);
  }
  // The runnable may be what keeps changing it.
  expect(await after(t.edit(ConfigMap, "m", { data: { n: "5" } }))).toEqual([]);
  expect(await after(clock.advance(500))).toEqual(["-b4", "+b5"]);
});

test("an edit replaces a failed runnable at once, and a shared one passes to a key that is left", async () => {
  const t = await rig();
  const { history, worker } = recorder();
  const keeper = controller("keeper")
    .for(Widget)
    .reports("Ready")
    .reconcile(({ spec: { value } }, ctx) =>
      ctx.keep(value ? worker("shared", value) : { name: "shared", run: () => Promise.reject(new Error("no value")) }),
    );
  await t.widget("first");
  await t.start(keeper, { clock: manualClock() });
  const after = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return [(await t.condition("second"))!.status, ...history.splice(0)];
  };
  expect(await after(t.widget("second", { value: "2" }))).toEqual(["False"]);
  expect(await after(t.edit(Widget, "first", { spec: { value: "1" } }))).toEqual(["True", "+1"]);
  expect(await after(t.remove(Widget, "first"))).toEqual(["True", "-1", "+2"]);
});

test("equal names from two controllers, or from objects of one name in two namespaces, do not collide", async () => {
  const t = await rig();
  const other = await freshNamespace(t.plane, "builder");
  const { history, worker } = recorder();
  await t.widget("db", { value: "here" });
  await t.admin.create(Widget, { metadata: { namespace: other, name: "db" }, spec: { value: "there" } });
  const keepers = ["one", "two"].map((name) =>
    controller(name)
      .for(Widget)
      .reconcile(({ metadata, spec }, ctx) => {
        ctx.keep(worker(`poll-${metadata.name}`, `${name} ${spec.value}`));
        ctx.keep(worker("pool", `${name} pool`));
      }),
  );
  await t.start(keepers, { watchNamespaces: [t.namespace, other] });
  expect(history.splice(0).sort()).toEqual([
    "+one here",
    "+one pool",
    "+one there",
    "+two here",
    "+two pool",
    "+two there",
  ]);
  await t.remove(Widget, "db");
  await until(() => history.includes("-one here") && history.includes("-two here"));
  expect(history.join()).not.toContain("there");
});
