import { expect, onTestFinished, test } from "vitest";
import { aborted, systemClock } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { manualClock } from "@keelson/api/test/manual-clock";
import { until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { pause, rig, Widget } from "../rig.ts";

const once = { retry: { initial: "1h", max: "1h" } };

test("a step gives its result, shows while it runs, and names itself when it fails", async () => {
  const t = await rig();
  const hold = pause();
  const caught: unknown[] = [];
  const refusal = new Error("no entry for hunter2hunter2");
  await t.create(Secret, "admin", { stringData: { password: "hunter2hunter2" } });
  const manager = await t.start(
    controller("db", once)
      .for(Widget)
      .reads(Secret)
      .reports("Ready")
      .finalize((_widget, ctx) => ctx.step("drop", () => void caught.push("dropped")))
      .reconcile(async (_widget, ctx) => {
        await ctx.get(Secret, "admin");
        ctx.metrics.counter({ name: "lookups_total", help: "Lookups" }).inc();
        ctx.log.info({ seen: ctx.id }, "Looking");
        ctx.status.value = await ctx.step("look up", { reads: true }, () => hold.here().then(() => "found"));
        await ctx
          .step("create", () => Promise.reject(refusal))
          .catch((error) => {
            caught.push(error);
            throw error;
          });
      }),
  );
  await t.widget("w");
  await hold.reached;
  expect(t.report("w").active).toMatchObject({ waitsIn: "ctx.step(look up)", steps: [{ result: "running" }] });
  hold.release();
  await t.settled();
  expect((await t.get(Widget, "w"))!.status!.value).toBe("found");
  expect((await t.condition("w"))!.message).toMatch(/^The step "create" failed: no entry for (?!hunter2)/);
  const line = JSON.parse(t.logs.find((each) => each.includes("Looking"))!);
  expect(line.seen).toBe(line.reconcileID);
  expect(await manager.metrics.registry.metrics()).toContain("lookups_total 1");
  await t.remove(Widget, "w");
  await t.settled();
  expect(caught[0]).toBe(refusal);
  expect([caught[1], await t.get(Widget, "w")]).toEqual(["dropped", undefined]);
});

test.each([
  ["obeys its signal", false, true, 2],
  ["reads, and hangs", true, false, 2],
  ["changes, and hangs", false, false, 1],
])("a step that %s fails at its deadline, and no change has another beside it", async (_, reads, obeys, runs) => {
  const t = await rig();
  const clock = manualClock();
  const hang = pause();
  onTestFinished(() => hang.release());
  const signals: AbortSignal[] = [];
  await t.start(
    controller("db")
      .for(Widget)
      .reports("Ready")
      .reconcile((_widget, ctx) =>
        ctx.step("call", { reads, timeout: "5s" }, async (signal) => {
          if (signals.push(signal) === 1) await (obeys ? aborted(signal) : hang.here());
        }),
      ),
    { clock },
  );
  await t.widget("w");
  await until(() => signals.length === 1);
  await clock.advance(4999);
  expect(signals[0]!.aborted).toBe(false);
  await clock.advance(1);
  await t.settled();
  expect((await t.condition("w"))!.message).toContain('The step "call" had no answer within 5s');
  await clock.advance(1000);
  await t.settled();
  expect([signals[0]!.aborted, signals.length]).toEqual([true, runs]);
  hang.release();
  await until(async () => (await t.condition("w"))!.status === "True");
});

test("a dry run performs the steps that read, and ends at the first that changes something", async () => {
  const t = await rig();
  const done: string[] = [];
  await t.widget("w");
  await t.start(
    controller("db")
      .for(Widget)
      .reconcile(async (_widget, ctx) => {
        await ctx.step("look up", { reads: true }, () => done.push("look up"));
        await ctx.step("create", () => done.push("create"));
        done.push("the rest");
      }),
    { dryRun: true },
  );
  expect(done).toEqual(["look up"]);
  expect(t.report("w").runs).toMatchObject([{ result: "waiting", reason: "DryRun" }]);
  expect(t.logs.join()).toContain('the step \\"create\\" is not performed');
});

test("no step begins once the Lease is in doubt, even before a timer has noticed", async () => {
  const t = await rig();
  let frozen = 0;
  const connectionClock = { ...systemClock, monotonic: () => systemClock.monotonic() + frozen };
  const result = Promise.withResolvers<unknown>();
  await t.start(
    controller("db")
      .for(Widget)
      .reconcile(async (_widget, ctx) => {
        if (frozen > 0) return;
        await ctx.step("first", () => {});
        frozen = 60_000;
        result.resolve(await ctx.step("second", () => "performed").catch((error: Error) => error.message));
      }),
    { leaderElect: true, connectionClock },
  );
  await t.widget("w");
  expect(await result.promise).toContain("no longer leads");
  await t.stop().catch(() => {});
});

test("a step that changes something never rests on an outdated read", async () => {
  const t = await rig();
  const hold = pause();
  const sent: unknown[] = [];
  await t.create(ConfigMap, "wanted", { data: { size: "old" } });
  await t.start(
    controller("db")
      .for(Widget)
      .reads(ConfigMap)
      .reconcile(async (_widget, ctx) => {
        const { data } = (await ctx.get(ConfigMap, "wanted"))!;
        await hold.here();
        await ctx.step("resize", () => sent.push(data!.size));
      }),
  );
  await t.widget("w");
  await hold.reached;
  await t.edit(ConfigMap, "wanted", { data: { size: "new" } });
  hold.release();
  await t.settled();
  expect(new Set(sent)).toEqual(new Set(["new"]));
});

test("a note is written at once, is no copy's, and is not passed on to children", async () => {
  const t = await rig();
  const recalled: Record<string, unknown> = {};
  const name = `any/name ${"x".repeat(80)}`;
  await t.widget("w");
  await t.start(
    controller("db", once)
      .for(Widget)
      .owns(ConfigMap)
      .reconcile(async ({ metadata }, ctx) => {
        recalled[metadata.name] = await ctx.recall(name);
        await Promise.all([ctx.remember(name, { of: metadata.name }), ctx.remember("other", 1)]);
        await ctx.apply(ConfigMap, { metadata: { name: metadata.name, annotations: metadata.annotations } });
        throw new Error("and then it fails");
      }),
  );
  const { annotations } = (await t.get(Widget, "w"))!.metadata;
  expect(Object.keys(annotations!)).toHaveLength(2);
  await t.create(Widget, "copy", { metadata: { annotations }, spec: {} });
  await t.edit(Widget, "w", { spec: { value: "again" } });
  await t.settled();
  expect(recalled).toEqual({ w: { of: "w" }, copy: undefined });
  expect(JSON.stringify((await t.get(ConfigMap, "w"))!.metadata.annotations)).not.toContain("notes.keelson.dev");
});
