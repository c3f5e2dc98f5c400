import { expect, test } from "vitest";
import { aborted, systemClock } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { pause, rig, Widget } from "../rig.ts";

test("a throwing object holds up no other, and a slow one holds one worker", async () => {
  const t = await rig();
  const hold = pause();
  let slowRuns = 0;
  await t.start(
    controller("mixed", { workers: 2 })
      .for(Widget)
      .reports("Ready")
      .reconcile(async ({ metadata: { name } }) => {
        if (name === "bad") throw new Error("boom");
        if (name === "slow" && ++slowRuns) await hold.here();
      }),
  );
  await t.widget("slow");
  await hold.reached;
  for (const value of ["1", "2", "3"]) await t.edit(Widget, "slow", { spec: { value } });
  for (const name of ["bad", "good"]) await t.widget(name);
  await until(async () => (await t.condition("good"))?.status === "True");
  expect([slowRuns, t.report("slow").next]).toEqual([1, "running"]);
  hold.release();
  await until(async () => (await t.condition("slow"))?.observedGeneration === 4);
  expect(slowRuns).toBe(2);
  expect(JSON.parse(t.logs.find((line) => line.includes("boom"))!)).toMatchObject({
    controller: "mixed",
    namespace: t.namespace,
    name: "bad",
    reconcileID: expect.any(String),
  });
});

test("a fresh change goes before the start-up backlog", async () => {
  const t = await rig();
  const hold = pause();
  const order: string[] = [];
  await Promise.all(["a", "b", "c", "d"].map((name) => t.widget(name)));
  const started = t.start(
    controller("ordered", { workers: 1 })
      .for(Widget)
      .reconcile(({ metadata }) => {
        order.push(metadata.name);
        return hold.here();
      }),
  );
  await hold.reached;
  await t.widget("fresh");
  await until(() => t.summary().queued === 4);
  hold.release();
  await started;
  expect(order).toEqual(["a", "fresh", "b", "c", "d"]);
});

test("backoff starts from the beginning after a success that asked for a timer", async () => {
  const t = await rig();
  const delays: number[] = [];
  const clock: Clock = {
    ...systemClock,
    after(ms, callback) {
      if (ms > 3_600_000) return systemClock.after(ms, callback);
      delays.push(ms);
      return systemClock.after(0, callback);
    },
  };
  const script = ["throw", "throw", "throw", "timer", "throw"];
  const flaky = controller("flaky", { retry: { initial: "1s" } })
    .forKeys([{ name: "only" }])
    .reconcile((_key, ctx) => {
      const step = script.shift();
      if (step === "throw") throw new Error("boom");
      if (step === "timer") for (const delay of ["1m", "30s", "2m"]) ctx.requeueAfter(delay);
    });
  const manager = await t.start(flaky, { clock });
  await until(() => t.summary().runs.length === 6);
  expect(delays.map((ms) => Math.ceil(ms / 1000))).toEqual([1, 2, 4, 30, 1]);

  const metrics = await manager.metrics.registry.metrics();
  for (const line of [
    'controller_runtime_reconcile_total{controller="flaky",result="error"} 4',
    'controller_runtime_reconcile_total{controller="flaky",result="requeue_after"} 1',
    'controller_runtime_reconcile_total{controller="flaky",result="requeue"} 0',
    'controller_runtime_reconcile_time_seconds_count{controller="flaky"} 6',
    'workqueue_retries_total{name="flaky",controller="flaky"} 5',
  ]) {
    expect(metrics).toContain(line);
  }
  await t.stop();
  expect(await manager.metrics.registry.metrics()).not.toContain('controller="flaky"');
});

test("the timeout aborts the signal, and the failure is still reported", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("slow", { timeout: 20, retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .reports("Ready")
      .reconcile(async (_widget, { signal }) => {
        await aborted(signal);
        signal.throwIfAborted();
      }),
  );
  expect((await t.condition("w"))!.message).toContain("timeout of 20 ms");
  expect(Date.parse(t.report("w").next)).toBeGreaterThan(Date.now());
});

test("a controller that is told to stop takes no new key, and aborts a run only after the drain timeout", async () => {
  const t = await rig();
  const hold = pause();
  const ran: string[] = [];
  const draining = controller("draining", { workers: 2 })
    .for(Widget)
    .reports("Ready")
    .reconcile(async ({ metadata: { name } }, { signal }) => {
      ran.push(name);
      await (name === "stuck" ? aborted(signal) : hold.here());
    });
  await t.start(draining, { drainTimeout: "2s" });
  for (const name of ["stuck", "finishing", "queued"]) await t.widget(name);
  await until(() => t.summary().queued === 1 && ran.length === 2);
  const stopped = t.stop();
  hold.release();
  await stopped;
  expect(ran).toEqual(["stuck", "finishing"]);
  expect([await t.condition("finishing"), await t.condition("stuck")]).toMatchObject([{ status: "True" }, undefined]);
});

test("the context refuses what was not declared with the line to add, and everything once its run has ended", async () => {
  const t = await rig();
  const errors: string[] = [];
  let leaked: any;
  await t.widget("w");
  await t.start(
    controller("loose")
      .for(Widget)
      .reads(ConfigMap)
      .reconcile(async (widget, ctx: any) => {
        leaked = ctx;
        const calls = [
          () => ctx.get(Secret, "s"),
          () => ctx.apply(ConfigMap, { metadata: { name: "m" } }),
          () => ctx.delete(Widget, widget),
          () => ctx.status,
          () => ctx.client,
          () => ((widget.spec as any).value = "x"),
        ];
        for (const call of calls) await (async () => call())().catch((error) => errors.push(error.message));
      }),
  );
  const advice = [
    ".reads(Secret)",
    ".owns(ConfigMap)",
    '.writes(Widget, ["delete"])',
    ".reports()",
    ".permit(",
    "not extensible",
  ];
  expect(errors).toEqual(advice.map((each) => expect.stringContaining(each)));
  expect(() => leaked.get(ConfigMap, "m")).toThrow("a run that has ended");
  expect(t.proxy.requests.filter(({ resource }) => resource === "secrets")).toEqual([]);
});

test("a dry run stores nothing and comes to rest", async () => {
  const t = await rig();
  const before = await t.widget("w");
  const busy = controller("busy")
    .for(Widget)
    .owns(ConfigMap)
    .reports("Ready")
    .finalize(() => {})
    .reconcile(async (_widget, ctx) => {
      await ctx.apply(ConfigMap, { metadata: { name: "m" } });
    });
  await t.start(busy, { dryRun: true });
  expect(t.report("w").runs).toMatchObject([{ result: "done", writes: { length: 3 } }]);
  expect([await t.get(Widget, "w"), await t.get(ConfigMap, "m")]).toEqual([before, undefined]);
});

test("a stray return value counts as done, but one in controller-runtime's style is refused", async () => {
  const t = await rig();
  await Promise.all([t.widget("stray"), t.widget("go")]);
  const returning = ({ metadata }: Widget): any => (metadata.name === "go" ? { requeueAfter: 5 } : new Map());
  await t.start(
    controller("returning", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .reports("Ready")
      .reconcile(returning),
  );
  expect(await t.condition("stray")).toMatchObject({ status: "True" });
  expect((await t.condition("go"))!.message).toContain("a fault in its own code");
  expect(t.logs.join()).toContain("ctx.requeueAfter");
});
