import { EventEmitter, on } from "node:events";
import { expect, test } from "vitest";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { gate } from "@keelson/manager";
import type { Gate } from "@keelson/manager";
import { manualClock } from "@keelson/api/test/manual-clock";
import { controller, toAll } from "../../src/index.ts";
import { rig } from "../rig.ts";

test("what was read for keys that no mapper gives any more is forgotten, and for the others it is kept", async () => {
  const t = await rig();
  let listeners = 0;
  const door: Gate = { ...gate("door"), subscribe: () => (listeners++, () => listeners--) };
  const ran = new Set<string>();
  await t.create(ConfigMap, "stays", { data: { keys: "stays" } });
  await t.start(
    controller("mapped")
      .forKeys([{ namespace: t.namespace, name: "fixed" }])
      .watches(ConfigMap, ({ data }) => data!.keys!.split(" "))
      .reads(Secret)
      .reconcile(async ({ name }, ctx) => {
        ran.add(name);
        ctx.isOpen(door);
        await ctx.get(Secret, "shared");
      }),
  );
  for (const round of ["a", "b", "c", "d", "e"]) {
    await t.create(ConfigMap, round, { data: { keys: Array.from({ length: 200 }, (_, at) => round + at).join(" ") } });
    await t.settled();
    expect(listeners).toBeGreaterThanOrEqual(202);
    await t.remove(ConfigMap, round);
    await t.settled();
    expect(listeners).toBeLessThanOrEqual(2 + 64);
  }
  ran.clear();
  await t.create(Secret, "shared");
  await t.settled();
  expect([ran.has("stays"), ran.has("fixed"), ran.size <= 2 + 64]).toEqual([true, true, true]);
});

test('resync, "all" and toAll reach a key that only a source has yielded', async () => {
  const t = await rig();
  const clock = manualClock();
  const outside = new EventEmitter();
  let runs = 0;
  await t.start(
    controller("keyed", { resync: "1h" })
      .forKeys()
      .watches(async function* ({ signal }) {
        for await (const [target] of on(outside, "key", { signal })) yield target;
      })
      .watches(Secret, toAll)
      .reconcile(() => {
        runs++;
      }),
    { clock },
  );
  const causes = [
    () => outside.emit("key", { name: "k" }),
    () => outside.emit("key", "all"),
    () => clock.advance(4_000_000),
    () => t.create(Secret, "s"),
  ];
  for (const [at, cause] of causes.entries()) {
    await cause();
    await until(() => runs === at + 1);
  }
  expect(t.summary().runs.map(({ key }) => key)).toEqual(["k", "k", "k", "k"]);
});

test("the event loop runs during a burst of events, and of runs", async () => {
  const t = await rig();
  const turns = { events: new Set<number>(), runs: new Set<number>() };
  let turn = 0;
  const work = (seen: Set<number>): undefined => {
    if (!seen.has(turn)) setImmediate(() => turn++);
    seen.add(turn);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  };
  const names = Array.from({ length: 20 }, (_, at) => `m${at}`);
  await t.start(
    controller("bursts", { workers: 100 })
      .forKeys(names.map((name) => ({ name })))
      .watches(ConfigMap, () => work(turns.events))
      .reconcile(() => work(turns.runs)),
  );
  const deliver = t.proxy.holdWatches();
  await Promise.all(names.map((name) => t.create(ConfigMap, name)));
  deliver();
  await t.settled();
  expect(Math.min(turns.events.size, turns.runs.size)).toBeGreaterThanOrEqual(10);
});
