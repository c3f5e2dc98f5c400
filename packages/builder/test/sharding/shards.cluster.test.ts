import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { digest, microTime } from "@keelson/api";
import { ConfigMap, Lease } from "@keelson/api/kinds";
import { startFaultProxy } from "@keelson/controlplane";
import { rounds, seeded, until } from "@keelson/controlplane/test/support";
import type { Manager, ManagerOptions } from "@keelson/manager";
import { controller, generationChanged } from "../../src/index.ts";
import { pause, rig, Widget } from "../rig.ts";

const shard = "keelson.dev/shard";
const lease = { duration: "60s", renewDeadline: "40s", retryPeriod: "250ms" } as const;
const inShard = (name: string) => ({ leaderElect: true, lease, watchLabelSelector: `${shard}=${name}` });
const byDefault = { leaderElect: true, lease, watchLabelSelector: `${shard} notin (a,b)` };
const unsharded = { leaderElect: true, lease };

/** Processes that note each run's start and end. The first run of all lasts until the test releases it. */
async function processes({ finalizer = false } = {}) {
  const t = await rig();
  const story: string[] = [];
  const first = pause();
  const start = (name: string, options: Partial<ManagerOptions>) => {
    const base = controller("work", finalizer ? {} : { finalizer: false }).for(Widget, { on: [generationChanged] });
    const work = (finalizer ? base.finalize(() => void story.push(`${name} finalizes`)) : base).reconcile(
      async (_widget, ctx) => {
        story.push(`${name} begins`);
        if (story.length === 1) {
          ctx.signal.addEventListener("abort", () => first.release());
          await first.here();
        }
        story.push(`${name} ends`);
      },
    );
    return t.start(work, options);
  };
  const relabel = (value: string | null) => t.edit(Widget, "w", { metadata: { labels: { [shard]: value } } });
  return { t, story, first, start, relabel };
}

const waitsForHandover = (manager: Manager) =>
  until(() => JSON.stringify(manager.inspect().runnables).includes('"reason":"Handover"'));
const isOpposed = (manager: Manager) =>
  manager.inspect().gates.some(({ reason }) => reason.includes("turned on or off"));

test.each([{ finalizer: false }, { finalizer: true }])(
  "an object that is relabelled during its run starts in the new shard only once that run has ended: %j",
  async (options) => {
    const { t, story, first, start, relabel } = await processes(options);
    await start("a", inShard("a"));
    const b = await start("b", inShard("b"));
    await t.widget("w", {}, { [shard]: "a" });
    await first.reached;
    // It passes through a selector that nothing serves on the way.
    await relabel(null);
    await relabel("b");
    await waitsForHandover(b);
    expect(story).toEqual(["a begins"]);
    first.release();
    await until(() => story.includes("b ends"));
    expect(story).toEqual(["a begins", "a ends", "b begins", "b ends"]);
    expect((await t.get(Widget, "w"))!.metadata.labels).toEqual({ [shard]: "b" });

    await t.remove(Widget, "w");
    await until(async () => !(await t.get(Widget, "w")));
    expect(story.filter((line) => line.endsWith("finalizes"))).toEqual(options.finalizer ? ["b finalizes"] : []);
  },
);

test("however objects are relabelled, none has two runs at once, and each ends up with its shard", async () => {
  const t = await rig();
  const random = seeded();
  const names = ["u", "v", "w"];
  const running = new Set<string>();
  const overlaps: string[] = [];
  const last = new Map<string, string>();
  for (const [name, options] of Object.entries({ a: inShard("a"), b: inShard("b"), none: byDefault })) {
    const work = controller("work")
      .for(Widget)
      .reconcile(async ({ metadata }) => {
        if (running.has(metadata.name)) overlaps.push(metadata.name);
        running.add(metadata.name);
        await sleep(random.int(0, 60));
        running.delete(metadata.name);
        last.set(metadata.name, name);
      });
    await t.start(work, options);
  }
  await Promise.all(
    names.map(async (name) => {
      let value = "a";
      await t.widget(name, {}, { [shard]: value });
      for (let left = rounds(15, 100); left > 0; left--) {
        await sleep(random.int(0, 80));
        value = random.pick(["a", "b", "none"]);
        await t.edit(Widget, name, { metadata: { labels: { [shard]: value } } });
      }
      await until(async () => {
        await t.settled();
        return last.get(name) === value;
      });
    }),
  );
  expect(overlaps).toEqual([]);
});

test("a shard that has died holds its objects only until its Lease expires", async () => {
  const { t, story, first, start, relabel } = await processes();
  const link = await startFaultProxy(t.plane);
  await start("a", {
    ...inShard("a"),
    lease: { ...lease, duration: "4s", renewDeadline: "3s" },
    kubeconfig: link.kubeconfig,
  });
  await start("b", inShard("b"));
  await t.widget("w", {}, { [shard]: "a" });
  await first.reached;
  await link.close();
  await relabel("b");
  await until(() => story.includes("b ends"));
  expect(story).toEqual(["a begins", "a ends", "b begins", "b ends"]);
});

test("a claim is written with the finalizer, once, and never without shards or a selector", async () => {
  const t = await rig();
  const tidy = controller("tidy")
    .for(Widget)
    .reports("Ready")
    .finalize(() => {})
    .reconcile(() => {});
  const writes = async () => (await t.writes()).filter((each) => !each.includes("leases"));
  for (const [name, options] of Object.entries({ plain: {}, sharded: inShard("a") })) {
    await t.start(tidy, options);
    await writes();
    await t.widget(name, {}, name === "sharded" ? { [shard]: "a" } : undefined);
    expect(await writes()).toEqual([`PATCH widgets/${name}`, `PATCH widgets/${name}/status`]);
    await t.stop();
    await t.start(tidy, options);
    expect(await writes()).toEqual([]);
    await t.stop();
  }
  expect((await t.get(Widget, "plain"))!.metadata.annotations).toBeUndefined();
});

test.each([
  ["on", unsharded, inShard("a")],
  ["off", inShard("a"), unsharded],
])("when shards are turned %s, the new Pods lead only once the old have stopped", async (_way, before, after) => {
  const { t, story, first, start } = await processes();
  const old = await start("old", before);
  await t.widget("w", {}, { [shard]: "a" });
  await first.reached;
  void start("new", after);
  await until(() => t.logs.some((line) => line.includes("Not leading, since shards are being turned on or off")));
  old.stop("it is replaced");
  first.release();
  await until(() => story.includes("new ends"));
  expect(story).toEqual(["old begins", "old ends", "new begins", "new ends"]);
});

test("the Leases of the first release are waited for, unless they expired long ago, and keep their names", async () => {
  const t = await rig();
  const named = (selector: string) => `op-${digest(selector).slice(0, 10)}`;
  const record = (ago: number) => ({
    spec: { holderIdentity: "old", leaseDurationSeconds: 60, renewTime: microTime(Date.now() - ago) },
  });
  await t.create(Lease, named(`${shard}=gone`), record(3_600_000));
  await t.create(Lease, named(`!${shard}`), record(0));
  const idle = controller("idle")
    .for(ConfigMap)
    .reconcile(() => {});
  const plain = await t.start(idle, unsharded);
  expect([plain.inspect().leading, isOpposed(plain)]).toEqual([false, true]);
  expect(plain.inspect().gates[0]!.reason).not.toContain(named(`${shard}=gone`));
  expect((await t.start(idle, byDefault)).inspect().gates[0]!.reason).toBe("old holds the Lease");
});

test("the default Deployment takes an object whose label names no shard, and says so", async () => {
  const { t, story, first, start, relabel } = await processes({ finalizer: true });
  first.release();
  await start("a", inShard("a"));
  const manager = await start("default", byDefault);
  const count = async () =>
    (await manager.metrics.registry.getSingleMetricAsString("keelson_unknown_shard_objects")).split(" ").at(-1);
  await t.widget("w", {}, { [shard]: "a" });
  await t.settled();
  await relabel("typo");
  await until(() => story.includes("default ends"));
  expect(t.logs.filter((line) => line.includes(`${shard}=typo, which names no shard`))).toHaveLength(1);
  await until(() => t.proxy.requests.some(({ method, resource }) => method === "POST" && resource === "events"));
  expect(await count()).toBe("1");
  await t.remove(Widget, "w");
  await until(async () => !(await t.get(Widget, "w")) && (await count()) === "0");
  expect(story.at(-1)).toBe("default finalizes");
});
