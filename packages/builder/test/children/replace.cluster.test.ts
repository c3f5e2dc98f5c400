import { expect, test } from "vitest";
import { ConfigMap, StatefulSet } from "@keelson/api/kinds";
import { ownerReference } from "@keelson/api";
import { until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import type { ApplyOptions } from "../../src/index.ts";
import { collectorHasSeen } from "../past.ts";
import { rig, Widget } from "../rig.ts";

/** A StatefulSet with a dependent, which stands for its Pods. The Widget's value is its service, and its name is its label. */
async function databases(replace: ApplyOptions["replace"]) {
  const t = await rig();
  await t.widget("w", { value: "one" });
  await t.start(
    controller("db", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .owns(StatefulSet)
      .reports("Ready")
      .reconcile(async ({ spec: { value, names: [app = "db"] = [] } }, ctx) => {
        const template = { metadata: { labels: { app } }, spec: { containers: [{ name: "db", image: "db" }] } };
        const spec = { serviceName: value!, replicas: 0, selector: { matchLabels: { app } }, template };
        await ctx.apply(StatefulSet, { metadata: { name: "db" }, spec }, { replace });
      }),
  );
  const first = (await t.get(StatefulSet, "db"))!;
  const metadata = { ownerReferences: [ownerReference(first, { controller: true })] };
  await t.create(ConfigMap, "dependent", { metadata });
  const change = async (spec: object) => (await t.edit(Widget, "w", { spec }), t.settled());
  const isFirst = async () => {
    const { uid, deletionTimestamp } = (await t.get(StatefulSet, "db"))!.metadata;
    return uid === first.metadata.uid && !deletionTimestamp;
  };
  return { ...t, change, isFirst };
}

test.each(["cascade", "orphan"] as const)(
  "replace: %s makes a child anew when an immutable field changes",
  async (replace) => {
    const t = await databases(replace);
    await collectorHasSeen(t.admin, ConfigMap);
    await t.change({ value: "two" });
    await until(async () => (await t.get(StatefulSet, "db"))?.spec.serviceName === "two", { timeout: 90_000 });
    await t.settled();
    expect(await t.condition("w")).toMatchObject({ status: "True" });
    expect((await t.get(ConfigMap, "dependent")) !== undefined).toBe(replace === "orphan");
  },
);

test.each([
  ["by default", undefined, { value: "two" }, "cannot be changed once the object exists. Undo the change"],
  ["for an object that is invalid", "cascade", { value: "two", names: ["no label!"] }, "Invalid"],
  ["if its Pods would be left behind", "orphan", { names: ["other"] }, "would leave its Pods behind"],
] as const)("a child is not replaced %s", async (_, replace, spec, message) => {
  const t = await databases(replace);
  await t.change(spec);
  expect([await t.isFirst(), (await t.condition("w"))!.message]).toEqual([true, expect.stringContaining(message)]);
});

test("a child without Pods is replaced within the run", async () => {
  const t = await rig();
  await t.widget("w", { value: "one" });
  await t.start(
    controller("maps")
      .for(Widget)
      .owns(ConfigMap)
      .reconcile(async ({ spec }, ctx) => {
        const map = { metadata: { name: "m" }, immutable: true, data: { value: spec.value! } };
        await ctx.apply(ConfigMap, map, { replace: "cascade" });
      }),
  );
  await t.edit(Widget, "w", { spec: { value: "two" } });
  await t.settled();
  expect((await t.get(ConfigMap, "m"))!.data).toEqual({ value: "two" });
  expect(t.report("w").runs.map(({ result }) => result)).toEqual(["done", "done"]);
});
