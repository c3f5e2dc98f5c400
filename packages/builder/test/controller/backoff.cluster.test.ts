import { expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { manualClock } from "@keelson/api/test/manual-clock";
import { controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

// The clock stands still, so a key that did not back off would keep the manager from settling.

test.each(["its function throws", "its status is refused", "its child's name is taken"])(
  "a run that asks to run again at once does not when %s",
  async (trouble) => {
    const t = await rig();
    const clock = manualClock();
    await Promise.all([t.widget("w"), t.create(ConfigMap, "taken")]);
    if (trouble.includes("status"))
      t.proxy.inject(({ subresource }) => subresource === "status", { type: "status", code: 403 });
    let runs = 0;
    const eager = controller("eager")
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async (_widget, ctx) => {
        runs++;
        ctx.requeueAfter(0);
        if (trouble.includes("throws")) throw new Error("boom");
        if (trouble.includes("child")) await ctx.apply(ConfigMap, { metadata: { name: "taken" } });
      });
    await t.start(eager, { clock });
    expect(runs).toBe(1);
    await clock.advance(1000);
    await t.settled();
    expect(runs).toBe(2);
  },
);

test("a failing run that wakes itself backs off, while an edit still runs a failing key at once", async () => {
  const t = await rig();
  const clock = manualClock();
  let runs = 0;
  await t.widget("w");
  const restless = controller("restless", { retry: { initial: "1h", max: "1h" } })
    .for(Widget)
    .permit({ kind: Widget, verbs: ["patch"] })
    .reconcile(async ({ metadata, spec }, ctx) => {
      const annotations = { attempt: `${++runs}` };
      if (!spec.value) await ctx.client.patch(Widget, metadata, { merge: { metadata: { annotations } } });
      throw new Error("boom");
    });
  const after = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return runs;
  };
  expect(await after(t.start(restless, { clock }))).toBe(6);
  expect([await after(clock.advance(100)), await after(clock.advance(199)), await after(clock.advance(1))]).toEqual([
    7, 7, 8,
  ]);
  await t.edit(Widget, "w", { spec: { value: "quiet" } });
  await t.settled();
  expect([await after(clock.advance(400)), await after(clock.advance(60_000))]).toEqual([9, 9]);
  expect(await after(t.edit(Widget, "w", { spec: { value: "again" } }))).toBe(10);
});

test("a source that fails after each key backs off, and is counted", async () => {
  const t = await rig();
  const clock = manualClock();
  let starts = 0;
  const flaky = controller("flaky")
    .forKeys()
    .watches(async function* () {
      yield { name: `${++starts}` };
      throw new Error("lost");
    })
    .reconcile(() => {});
  const manager = await t.start(flaky, { clock });
  for (const [at, ms] of [100, 200, 400, 800].entries()) {
    const counted = `keelson_source_errors_total{controller="flaky"} ${at + 1}`;
    await until(async () => (await manager.metrics.registry.metrics()).includes(counted));
    await clock.advance(ms - 1);
    expect(starts).toBe(at + 1);
    await clock.advance(1);
  }
});
