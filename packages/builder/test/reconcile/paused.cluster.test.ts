import { expect, test } from "vitest";
import { ConfigMap, CoreEvent } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, generationChanged } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const paused = (value: string | null) => ({ metadata: { annotations: { "keelson.dev/paused": value } } });

test("a paused object is neither reconciled nor finalized, says so, and catches up afterwards", async () => {
  const t = await rig();
  const calls: string[] = [];
  await t.widget("w", { value: "1" });
  await t.start(
    controller("web")
      .for(Widget, { on: [generationChanged] })
      .owns(ConfigMap)
      .reports("Ready")
      .finalize(() => void calls.push("finalize"))
      .reconcile(async ({ spec }, ctx) => {
        calls.push(spec.value!);
        await ctx.apply(ConfigMap, { metadata: { name: "m" } });
      }),
  );
  await t.edit(Widget, "w", paused("true"));
  await t.settled();
  expect(await t.condition("w", "Paused")).toMatchObject({ status: "True" });
  await t.edit(Widget, "w", { spec: { value: "2" } });
  await t.settled();
  await t.writes();
  await t.remove(ConfigMap, "m");
  expect(await t.writes()).toEqual([]);
  expect((await t.get(Widget, "w"))!.status!.observedGeneration).toBe(1);
  expect(await t.condition("w")).toMatchObject({ status: "True", observedGeneration: 1 });
  expect(t.report("w").runs.at(-1)).toMatchObject({ result: "waiting", reason: "Paused" });

  await t.edit(Widget, "w", paused("false"));
  await t.settled();
  expect([calls, await t.condition("w", "Paused")]).toEqual([["1", "2"], undefined]);
  expect(await t.get(ConfigMap, "m")).toBeDefined();

  await t.edit(Widget, "w", paused("true"));
  await t.remove(Widget, "w");
  await t.settled();
  expect((await t.condition("w", "Paused"))!.message).toContain("Its deletion waits");
  await t.edit(Widget, "w", paused(null));
  await t.settled();
  expect([calls, await t.get(Widget, "w")]).toEqual([["1", "2", "finalize"], undefined]);
});

test("an object without a status says in an Event that it is paused", async () => {
  const t = await rig();
  const calls: string[] = [];
  await t.create(ConfigMap, "m", paused("true") as object);
  await t.start(
    controller("maps")
      .for(ConfigMap)
      .reconcile(({ metadata }) => void calls.push(metadata.name)),
  );
  await until(async () => (await t.admin.list(CoreEvent, { namespace: t.namespace })).items[0]?.reason === "Paused");
  expect(calls).not.toContain("m");
});
