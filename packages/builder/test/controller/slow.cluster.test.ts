import { expect, onTestFinished, test } from "vitest";
import { ConfigMap, CoreEvent, Lease } from "@keelson/api/kinds";
import { formatObject, formatOperator } from "@keelson/cli/test/explain";
import { freePort } from "@keelson/controlplane";
import { until } from "@keelson/controlplane/test/support";
import { gate } from "@keelson/manager";
import type { Manager, ManagerOptions, Runnable } from "@keelson/manager";
import { jumpingClock } from "@keelson/api/test/jumping-clock";
import { manualClock } from "@keelson/api/test/manual-clock";
import { testManager } from "@keelson/manager/test/managers";
import { controller } from "../../src/index.ts";
import { pause, rig, Widget } from "../rig.ts";

/** A rig on a clock that stands still, with a call that ignores every signal and returns only when told to. */
async function hanging() {
  const t = await rig();
  const clock = manualClock();
  const hang = pause();
  onTestFinished(() => hang.release());
  const port = await freePort();
  let manager: Manager;
  return {
    ...t,
    clock,
    hang,
    start: async (runnable: Runnable, options?: Partial<ManagerOptions>) =>
      (manager = await t.start(runnable, { clock, healthProbeBindAddress: `127.0.0.1:${port}`, ...options })),
    healthy: async () => (await fetch(`http://127.0.0.1:${port}/healthz`, { method: "HEAD" })).ok,
    metric: async (name: string) =>
      Number(new RegExp(`^${name}{.*} (\\S+)$`, "m").exec(await manager.metrics.registry.metrics())![1]),
    explain: (name: string) => formatObject(manager.inspect({ kind: "widget", namespace: t.namespace, name }))!,
    async eventReasons(name: string) {
      const { items } = await t.admin.list(CoreEvent, {
        namespace: t.namespace,
        fieldSelector: `involvedObject.name=${name}`,
      });
      return items.map(({ reason }) => reason);
    },
    logged: (text: string) => t.logs.filter((line) => line.includes(text)).length,
  };
}

test("a slow run is logged, recorded and explained once, and gives its place to another key", async () => {
  const t = await hanging();
  const ran: string[] = [];
  const manager = await t.start(
    controller("hung")
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ metadata: { name } }, ctx) => {
        await ctx.get(ConfigMap, "settings");
        await ctx.apply(ConfigMap, { metadata: { name } });
        ran.push(name);
        if (name !== "healthy") await t.hang.here();
      }),
  );
  for (const name of ["a", "b", "c", "d", "healthy"]) await t.widget(name);
  await until(() => ran.length === 4 && t.summary().queued === 1);
  await t.clock.advance(29_999);
  expect([t.summary().queued, t.summary().slow]).toEqual([1, []]);
  await t.clock.advance(1);
  await until(async () => (await t.condition("healthy"))?.status === "True" && t.summary().running === 4);
  await t.clock.advance(60_000);

  expect([t.logged("The run has taken 30s"), await t.metric("keelson_slow_reconciles")]).toEqual([4, 4]);
  expect(t.explain("a")).toMatch(
    /Running since \S+, for 90 s, which is slow\n.*because +Widget \S+\/a appeared\n.*read +ConfigMap \S+settings \(absent\)\n.*wrote .*ConfigMap \S+\/a\n.*waits in +the reconcile function's own code/,
  );
  expect(formatOperator(manager.inspect())).toMatch(/Slow runs\n +hung +\S+\/a +slow, 90 s/);
  await until(async () => (await t.eventReasons("a")).includes("SlowReconcile"));
  t.hang.release();
  await t.settled();
  expect([(await t.condition("a"))!.status, await t.metric("keelson_slow_reconciles")]).toEqual(["True", 0]);
});

test.each(["reconcile", "finalize"])(
  "a %s that never returns is reported on its object after 10 minutes, and keeps its key",
  async (step) => {
    const t = await hanging();
    let calls = 0;
    let late: unknown;
    const builder = controller("hung").for(Widget).owns(ConfigMap).reports("Ready");
    const hung: Parameters<typeof builder.reconcile>[0] = async (_widget, ctx) => {
      if (calls++ > 0) return;
      await t.hang.here();
      late = await (async () => ctx.apply(ConfigMap, { metadata: { name: "late" } }))().catch((error) => error);
    };
    await t.start(step === "finalize" ? builder.finalize(hung).reconcile(() => {}) : builder.reconcile(hung));
    await t.widget("w");
    if (step === "finalize") await t.settled().then(() => t.remove(Widget, "w"));
    await t.hang.reached;
    await until(() => t.clock.timers.size === 2);
    await t.clock.advance(599_999);
    expect(await t.metric("controller_runtime_reconcile_timeouts_total")).toBe(0);
    await t.clock.advance(1001);
    await t.settled();
    const reported = {
      status: "False",
      message: expect.stringMatching(/timeout of 10m0s, and has not stopped\. Nothing more is done/),
    };
    expect(t.logs.join()).toMatch(new RegExp(`has not stopped. It waits in the ${step} function.*pass ctx.signal`));
    expect(await t.condition("w")).toMatchObject(reported);
    expect([await t.metric("keelson_stuck_reconciles"), await t.healthy()]).toEqual([1, true]);

    // A report that is lost is made again, and no change or retry starts a second run.
    await t.edit(Widget, "w", { status: { conditions: null } }, "status");
    await t.settled();
    await t.clock.advance(30_000);
    await t.settled();
    expect([calls, await t.condition("w")]).toMatchObject([1, reported]);

    t.hang.release();
    await until(() => calls === 2);
    await t.settled();
    expect([late, await t.get(ConfigMap, "late")]).toEqual([expect.any(Error), undefined]);
    expect((await t.condition("w"))?.status).toBe(step === "finalize" ? undefined : "True");
  },
);

test.each([
  ["that were set", { workers: 2 }, 70, 2],
  ["and spare ones", {}, 70, 68],
  ["that its one key needs", {}, 1, 1],
])("healthz fails while stuck runs hold all the workers %s", async (_which, options, keys, most) => {
  const t = await hanging();
  const open = gate("open");
  let running = 0;
  const manager = await t.start({ name: "idle", run: async () => {} });
  manager.add(
    controller("hung", options)
      .forKeys(Array.from({ length: keys }, (_, at) => ({ name: `${at}` })))
      .reconcile(() => (running++, t.hang.here())),
    { when: [open] },
  );
  open.open();
  await until(() => running === Math.min(4, most));
  for (let step = 0; step < 19; step++) {
    await t.clock.advance(30_000);
    await until(() => running >= Math.min(most, 4 * (step + 2)));
  }
  expect([running, await t.healthy()]).toEqual([most, true]);
  await t.clock.advance(700_000);
  await until(async () => !(await t.healthy()));
  expect([running, t.logged("it can run nothing") > 0]).toEqual([most, true]);
  t.hang.release();
  await until(t.healthy);
});

test("explain names the call on ctx that a run waits in", async () => {
  const t = await hanging();
  let explained = "";
  await t.start(
    controller("held")
      .for(Widget)
      .owns(ConfigMap)
      .permit({ kind: ConfigMap, verbs: ["create"] })
      .reconcile(async (_widget, ctx) => {
        const raw = ctx.client.create(ConfigMap, { metadata: { namespace: t.namespace, name: "raw" } });
        const child = ctx.apply(ConfigMap, { metadata: { name: "child" }, data: { secret: "value" } });
        explained = t.explain("w");
        await Promise.all([raw, child]);
      }),
  );
  await t.widget("w");
  await t.settled();
  expect(explained).toMatch(/waits in +ctx.client.create\(ConfigMap, raw\), ctx.apply\(ConfigMap, child\)$/);
});

test("a controller that a hung run keeps from starting again names the run, and fails healthz", async () => {
  const t = await hanging();
  const open = gate("open");
  const connectionClock = manualClock();
  const manager = await t.start({ name: "idle", run: async () => {} }, { connectionClock, drainTimeout: "1s" });
  let runs = 0;
  manager.add(
    controller("hung")
      .forKeys([{ name: "k" }])
      .reconcile(() => (runs++, t.hang.here())),
    { when: [open] },
  );
  open.open();
  await t.hang.reached;
  open.close("for a moment");
  open.open();
  await connectionClock.advance(0);
  await connectionClock.advance(1000);
  await until(() => t.logs.some((line) => line.includes("this run goes on") && line.includes('"name":"k"')));
  await connectionClock.advance(10_000);
  expect([runs, await t.healthy()]).toEqual([1, false]);
  t.hang.release();
  await until(() => runs === 2);
  expect(await t.healthy()).toBe(true);
});

test.each(["a shutdown", "the loss of the lease"])("a stuck run cannot outlast %s, nor free the Lease", async (end) => {
  const t = await hanging();
  const { namespace, clock } = t;
  const lease = { name: "op", duration: "60s", renewDeadline: "40s", retryPeriod: "200ms" };
  const connectionClock = jumpingClock();
  const { manager, run, stop, logs } = testManager({
    kubeconfig: t.plane.kubeconfig,
    namespace,
    clock,
    connectionClock,
    leaderElect: true,
    lease,
    drainTimeout: 0,
  });
  let runs = 0;
  manager.add(
    controller("hung")
      .forKeys([{ name: "k" }])
      .reconcile(() => (runs++, t.hang.here())),
  );
  const outcome = run();
  await until(() => runs === 1 && clock.timers.size === 2);
  await clock.advance(601_000);
  await until(() => logs.some(({ msg }) => msg === "The reconcile failed"));
  if (end === "a shutdown") void stop();
  else {
    await t.edit(Lease, "op", { spec: { holderIdentity: "usurper" } });
    await until(() => logs.some(({ msg }) => msg.startsWith("Lost the lease")));
    connectionClock.jump(60_000);
  }
  expect((await outcome)?.message).toContain('"hung" was still running');
  expect(logs).toContainEqual(expect.objectContaining({ name: "k", msg: expect.stringContaining("this run goes on") }));
  expect([runs, (await t.get(Lease, "op"))?.spec?.holderIdentity]).toEqual([1, expect.stringMatching(/./)]);
});
