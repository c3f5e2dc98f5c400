import { expect, test } from "vitest";
import { systemClock } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { childManager, gate } from "@keelson/manager";
import type { Gate } from "@keelson/manager";
import { controller, every, toAll } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

test("200 child managers with controllers leave no watch, timer, listener or metric series behind", async () => {
  const t = await rig();
  const timers = new Set<unknown>();
  const clock: Clock = {
    ...systemClock,
    after(ms, callback) {
      const cancel = systemClock.after(ms, () => (timers.delete(cancel), callback()));
      timers.add(cancel);
      return () => (timers.delete(cancel), cancel());
    },
  };
  let listeners = 0;
  const door: Gate = { ...gate("door"), subscribe: () => (listeners++, () => listeners--) };
  const ran = new Set<number>();
  const child = (index: number) =>
    childManager(`child-${index}`, (inner) => {
      inner.add(
        controller("inner", { timeout: "1h", retry: { initial: "1h", max: "1h" } })
          .for(Widget)
          .reads(ConfigMap, { labelSelector: `group=${index % 10}` })
          .watches(every("1h"))
          .reconcile(async (_widget, ctx) => {
            await ctx.list(ConfigMap);
            ctx.isOpen(door);
            ctx.requeueAfter("1h");
            ran.add(index);
          }),
      );
    });
  await t.widget("w");
  const resident = controller("resident")
    .for(Widget)
    .reconcile(() => {});
  const manager = await t.start(resident, { clock }, [child(0)]);
  const census = async () => ({
    informers: manager.inspect().watches.length,
    runnables: manager.inspect().runnables.length,
    timers: timers.size,
    listeners,
    series: (await manager.metrics.registry.metrics())
      .split("\n")
      .filter((line) => /^(?:keelson_|controller_runtime_|workqueue_)/.test(line))
      .map((line) => line.replace(/ \S+$/, "")),
  });
  const before = await census();

  const children = Array.from({ length: 200 }, (_, index) => manager.add(child(index)));
  await t.settled();
  expect([ran.size, listeners, timers.size >= 600]).toEqual([200, 200, true]);
  await until(() => t.proxy.watches.length === 11);
  await Promise.all(children.map((each) => manager.remove(each)));
  await t.settled();
  expect(await census()).toEqual(before);
  await until(() => t.proxy.watches.length === 1);
});

test("a large backlog is queued over several turns of the event loop, and each key runs once", async () => {
  const t = await rig();
  const keys = Array.from({ length: 50_000 }, (_, at) => ({ name: `${at % 45_000}` }));
  let [runs, queuedAtFirst] = [0, 0];
  await t.start(
    controller("many", { workers: 64 })
      .forKeys(keys)
      .reconcile(() => {
        if (runs++ === 0) queuedAtFirst = t.summary().queued;
      }),
  );
  expect(queuedAtFirst).toBeLessThan(44_000);
  expect(runs).toBe(45_000);
});

test("so are changes that concern every key, and the last of them reaches all", async () => {
  const t = await rig();
  const keys = Array.from({ length: 30_000 }, (_, at) => ({ name: `${at}` }));
  const heard = new Set<string>();
  const seen = new Map<string, number>();
  let queuedAtFirst: number | undefined;
  await t.start(
    controller("everyone", { workers: 64 })
      .forKeys(keys)
      .watches(Secret, ({ metadata }) => void heard.add(metadata.name))
      .watches(Secret, toAll)
      .reconcile(({ name }) => {
        if (heard.size > 0) queuedAtFirst ??= t.summary().queued;
        seen.set(name, heard.size);
      }),
  );
  await Promise.all(["a", "b", "c", "d"].map((name) => t.create(Secret, name)));
  await t.settled();
  expect(queuedAtFirst).toBeLessThan(29_000);
  expect([seen.size, ...new Set(seen.values())]).toEqual([30_000, 4]);
});
