import { aborted, microTime, systemClock } from "@keelson/api";
import { ConfigMap, Lease } from "@keelson/api/kinds";
import { startFaultProxy } from "@keelson/controlplane";
import { long, until } from "@keelson/controlplane/test/support";
import { childManager, gate, Manager } from "@keelson/manager";
import type { AddOptions, ManagerOptions, Runnable } from "@keelson/manager";
import { expect, onTestFinished, test } from "vitest";
import { controller, every } from "../../src/index.ts";
import { pause, rig, Widget } from "../rig.ts";

const names = Array.from({ length: 16 }, (_, index) => `w${index}`);
/** A replica that lost its membership to a stall of the machine would reconcile all its keys again. */
const lease = { duration: "15s", renewDeadline: "10s", retryPeriod: "300ms" };

/** A namespace of Widgets, and a way to start replicas, each behind a proxy of its own. */
async function replicas() {
  const world = await rig();
  const { namespace, plane, admin } = world;
  await Promise.all(names.map((name) => world.widget(name)));
  const start = async (runnables: (Runnable | [Runnable, AddOptions])[], options: Partial<ManagerOptions> = {}) => {
    const proxy = await startFaultProxy(plane);
    const manager = new Manager({
      name: "op",
      namespace,
      watchNamespaces: [namespace],
      kubeconfig: proxy.kubeconfig,
      healthProbeBindAddress: "0",
      explainPort: 0,
      logDestination: { write: (line: string) => void world.logs.push(line) },
      activeActive: true,
      lease,
      ...options,
    });
    for (const each of runnables) manager.add(...([each].flat() as [Runnable, AddOptions?]));
    const ended = manager.run();
    const stop = () => (manager.stop("the test says so"), ended);
    onTestFinished(async () => {
      proxy.heal();
      await stop();
      await proxy.close();
    });
    const held = () => manager.inspect().buckets?.held;
    const knows = (name: string) =>
      manager.inspect({ kind: "widget", namespace, name }).runnables.some(({ report }) => report !== undefined);
    return { manager, proxy, stop, held, knows };
  };
  type Replica = Awaited<ReturnType<typeof start>>;
  const balanced = async (...all: Replica[]) => {
    await until(() => all.every(({ held }) => held() === 60 / all.length));
    for (const { manager } of all) await manager.settled();
  };
  const leases = async () => (await admin.list(Lease, { namespace })).items;
  return { ...world, start, balanced, leases };
}

/** A controller that notes which keys it reconciles. */
function noting(seen: string[], name = "noting", workers = 4) {
  return controller(name, { workers })
    .for(Widget)
    .reconcile(({ metadata }) => void seen.push(metadata.name));
}

test("each object is reconciled, counted and explained by one replica, and one that leaves is not finalized", async () => {
  const { start, balanced, edit, get, leases } = await replicas();
  const seen: string[][] = [[], []];
  const finalized: string[] = [];
  const operator = (at: number) =>
    controller("widgets")
      .for(Widget)
      .owns(ConfigMap)
      .finalize(({ metadata }) => void finalized.push(metadata.name))
      .reconcile(async ({ metadata: { name }, spec }, ctx) => {
        if (spec.value) seen[at]!.push(name);
        await ctx.apply(ConfigMap, { metadata: { name } });
        ctx.requeueAfter("1h");
      });
  const a = await start([operator(0)]);
  await balanced(a);
  const { uid } = (await get(ConfigMap, "w0"))!.metadata;
  const b = await start([operator(1)]);
  await balanced(a, b);
  await Promise.all(names.map((name) => edit(Widget, name, { spec: { value: "new" } })));
  await balanced(a, b);

  expect(seen.flat().sort()).toEqual(names.toSorted());
  for (const [at, { manager, knows }] of [a, b].entries()) {
    const { length } = seen[at]!;
    expect(names.filter(knows).sort()).toEqual(seen[at]!.sort());
    expect(manager.inspect().runnables[0]!.report).toMatchObject({ delayed: length });
    const text = await manager.metrics.registry.metrics();
    const counts = [...text.matchAll(/^keelson_objects\{.*\} (\d+)$/gm)].map(([, count]) => Number(count));
    expect(counts.reduce((sum, count) => sum + count)).toBe(length);
    expect(text).toContain('keelson_buckets_held{name="op"} 30');
  }
  await a.stop();
  await balanced(b);
  expect([finalized, (await get(ConfigMap, "w0"))!.metadata.uid]).toEqual([[], uid]);
  // A busy API server takes its time over so many deletes.
  b.proxy.inject(({ method }) => method === "DELETE", { type: "delay", ms: 1100 }, { times: 1 });
  await b.stop();
  expect((await leases()).map(({ metadata, spec }) => [metadata.name, spec?.holderIdentity])).toEqual([["op", ""]]);
});

test("a slow reconcile keeps its own key through a handover, and no other", async () => {
  const { start, balanced, edit } = await replicas();
  const slow = pause();
  onTestFinished(() => slow.release());
  const seen: string[] = [];
  const first = controller("noting")
    .for(Widget)
    .reconcile(({ spec }) => (spec.value ? slow.here() : undefined));
  const a = await start([first]);
  await balanced(a);
  await edit(Widget, "w0", { spec: { value: "slow" } });
  await slow.reached;
  const b = await start([noting(seen)]);
  await until(() => b.held() === 30);
  const ended = a.stop();
  await balanced(b);
  expect(seen.toSorted()).toEqual(names.slice(1).sort());
  slow.release();
  await ended;
  await until(() => seen.includes("w0"));
});

test("a replica works on a bucket only once its caches show what the last holder wrote", async () => {
  const { start, balanced, admin, namespace, widget } = await replicas();
  const once = () =>
    controller("once")
      .for(Widget)
      .owns(ConfigMap)
      .reconcile(async (_widget, ctx) => {
        if ((await ctx.children(ConfigMap)).length === 0)
          await ctx.create(ConfigMap, { metadata: { generateName: "c-" } });
      });
  const [a, b] = [await start([once()]), await start([once()])];
  await balanced(a, b);
  const deliver = b.proxy.holdWatches(({ resource }) => resource === "configmaps");
  await Promise.all(names.map((name) => widget(`later-${name}`)));
  await a.manager.settled();
  b.proxy.requests.length = 0;
  await a.stop();
  await until(
    () =>
      b.held() === 60 && b.proxy.requests.some(({ resource, method }) => resource === "configmaps" && method === "GET"),
  );
  expect(names.filter((name) => b.knows(`later-${name}`)).length).toBeLessThan(names.length);
  deliver();
  await balanced(b);
  expect(
    (await admin.list(ConfigMap, { namespace })).items.filter(({ metadata }) => metadata.generateName),
  ).toHaveLength(32);
});

test("what cannot be spread stays with the leader, and a kept runnable runs on one replica", async () => {
  const { start, balanced, leases } = await replicas();
  const running: string[] = [];
  const runnable = (name: string): Runnable => ({
    name,
    async run({ signal }) {
      running.push(name);
      await aborted(signal);
      running.splice(running.indexOf(name), 1);
    },
  });
  const operator = (): Parameters<typeof start>[0] => {
    const open = gate("opened by anyone");
    open.open();
    const withSource = (name: string, source: Parameters<typeof every>[0] | undefined) =>
      controller(name)
        .for(Widget)
        .watches(source ? every(source) : async function* () {})
        .reconcile(() => {});
    const keeper = controller("keeper")
      .for(Widget)
      .reconcile(({ metadata }, ctx) => {
        for (const name of ["common", "w0-exporter", `own-${metadata.name}`]) ctx.keep(runnable(name));
      });
    return [
      runnable("keyless"),
      noting([], "serial", 1),
      [noting([], "gated"), { when: [open] }],
      withSource("fed", undefined),
      [withSource("fed-everywhere", undefined), { spread: true }],
      withSource("timed", "1h"),
      keeper,
      childManager("free", (child) => void child.add(noting([]))),
      [childManager("behind", (child) => void child.add(noting([]))), { when: [open] }],
    ];
  };
  const expected = ["keyless", "common", "w0-exporter", ...names.map((name) => `own-${name}`)].sort();
  const a = await start(operator());
  await balanced(a);
  const b = await start(operator());
  await balanced(a, b);
  await expect.poll(() => running.toSorted()).toEqual(expected);
  const waiting = b.manager.inspect().runnables.filter(({ waitingFor }) => waitingFor[0]?.gate === "leader");
  expect(waiting.map(({ name }) => name)).toEqual(["keyless", "serial", "gated", "fed", "behind/noting"]);
  await a.stop();
  await balanced(b);
  await expect.poll(() => running.toSorted()).toEqual(expected);
  await expect.poll(leases).toHaveLength(64 + names.length);
});

test("objects of one name in two namespaces each keep their own runnable, on whichever replicas", async () => {
  const [{ start, balanced, namespace }, other] = [await replicas(), await replicas()];
  const running: string[] = [];
  const keeper = () =>
    controller("keeper")
      .for(Widget)
      .reconcile(({ metadata }, ctx) => {
        const id = `${metadata.namespace}/${metadata.name}`;
        ctx.keep({
          name: `tail-${metadata.name}`,
          async run({ signal }) {
            running.push(id);
            await aborted(signal);
            running.splice(running.indexOf(id), 1);
          },
        });
      });
  const watchNamespaces = [namespace, other.namespace];
  const expected = watchNamespaces.flatMap((each) => names.map((name) => `${each}/${name}`)).sort();
  const [a, b] = [await start([keeper()], { watchNamespaces }), await start([keeper()], { watchNamespaces })];
  await balanced(a, b);
  await expect.poll(() => running.toSorted()).toEqual(expected);
});

test("a replica that divides the keys in another way stands by until the others have gone", async () => {
  const { start, balanced, logs, admin, namespace } = await replicas();
  const spec = { holderIdentity: "active-active-64-buckets-fnv", leaseDurationSeconds: 600 };
  await admin.create(Lease, { metadata: { namespace, name: "op" }, spec });
  const seen: string[][] = [[], []];
  const a = await start([noting(seen[0]!)]);
  await a.manager.settled();
  expect([seen[0], a.held()]).toEqual([[], undefined]);
  expect(logs.join("")).toContain("divide the keys in another way (active-active-64-buckets-fnv");
  await admin.patch(Lease, { namespace, name: "op" }, { merge: { spec: { holderIdentity: "" } } });
  await balanced(a);

  // The next release keeps the same controller with its leader.
  const b = await start([noting(seen[1]!, "noting", 1)]);
  await b.manager.settled();
  expect([seen[1], a.held()]).toEqual([[], 60]);
  await a.stop();
  await until(() => seen[1]!.length === names.length);
});

test("when the leader dies the others' keys go on, and its entry is removed", async () => {
  const { start, balanced, edit, get, logs } = await replicas();
  const seen: string[] = [];
  let ahead = 0;
  const connectionClock = { ...systemClock, monotonic: () => systemClock.monotonic() + ahead };
  const a = await start([noting([])], { connectionClock });
  await balanced(a);
  const b = await start([noting(seen)], { connectionClock, lease: { ...lease, duration: "2m", renewDeadline: "1m" } });
  await balanced(a, b);
  const own = names.filter(b.knows);
  seen.length = 0;
  a.proxy.stall();
  await Promise.all(names.map((name) => edit(Widget, name, { spec: { value: "new" } })));
  await until(() => seen.length >= own.length);
  expect(b.held()).toBe(30);
  // Only the first one's Lease runs out.
  ahead = 15_000;
  await until(() => a.held() === undefined);
  await until(() => b.held() === 60 && b.manager.inspect().leading && seen.length >= names.length);
  // Once each: a replica that had stopped would have started with all its keys again.
  expect([seen.slice(0, own.length).sort(), seen.length]).toEqual([own.sort(), names.length]);
  expect(logs.filter((line) => line.includes("Lost the lease"))).toHaveLength(1);
  expect(Object.keys((await get(Lease, "op"))!.metadata.annotations!)).toHaveLength(1);
});

test.runIf(long)(
  "deleted Leases of buckets come back with their holders, and one that is overwritten stops its holder",
  async () => {
    const { start, balanced, leases, admin, namespace, edit, logs } = await replicas();
    const [a, b] = [await start([noting([])]), await start([noting([])])];
    await balanced(a, b);
    const holders = async () => (await leases()).map(({ spec }) => spec?.holderIdentity);
    const before = await holders();
    await admin.deleteAll(Lease, { namespace, labelSelector: "keelson.dev/lease=op" });
    await expect.poll(holders).toEqual(before);
    await edit(Lease, "op.bucket-07", { spec: { holderIdentity: "someone" } });
    await until(() => logs.some((line) => line.includes("Someone else has written the Lease of bucket-07")));
    await balanced(a, b);
  },
);

test.runIf(long)(
  "when the Lease goes back in time, as after a restore, every replica stops before any takes a bucket",
  async () => {
    const { start, balanced, get, edit, logs } = await replicas();
    // They stand aside for one duration.
    const short = { lease: { ...lease, duration: "5s", renewDeadline: "4s" } };
    const [a, b] = [await start([noting([])], short), await start([noting([])], short)];
    await balanced(a, b);
    const annotationsNow = async () => (await get(Lease, "op"))!.metadata.annotations!;
    const annotations = await annotationsNow();
    await until(async () => Object.entries(await annotationsNow()).every(([key, text]) => text !== annotations[key]));
    for (const { manager } of [a, b]) await manager.settled();
    await edit(Lease, "op", { metadata: { annotations } });
    await until(() => a.held() === undefined && b.held() === undefined);
    expect(logs.join("")).toContain("The Lease has been edited, or restored from a backup");
    await balanced(a, b);
  },
);

test("a replica whose caches are cold gets no buckets, and one without its rights makes way", async () => {
  const { start, balanced, logs } = await replicas();
  const seen: string[] = [];
  const a = await start([noting([])]);
  await balanced(a);
  const b = await start([noting([])]);
  const cold = b.proxy.inject(({ resource }) => resource === "widgets", { type: "hang" });
  await until(() => b.held() !== undefined);
  await a.manager.settled();
  expect([a.held(), b.held()]).toEqual([60, 0]);
  cold.remove();
  b.proxy.cut();
  await balanced(a, b);

  // As when manifests that switch the mode off have been applied.
  b.proxy.inject(
    ({ resource, method, name }) =>
      resource === "leases" && (method === "PATCH" || (method === "PUT" && name !== "op")),
    {
      type: "status",
      code: 403,
    },
  );
  await start([noting(seen)], { activeActive: false, leaderElect: true });
  await a.stop();
  await until(() => seen.length === names.length);
  expect(logs.join("")).toContain("--active-active lacks a right on Leases");
});

test("a kind found at run time holds up no handover, and is read from the server until its watch has caught up", async () => {
  const { start, balanced, create } = await replicas();
  const counts = new Map<string, number>();
  const seeker = controller("seeker")
    .for(Widget)
    .permit({ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] })
    .reconcile(async ({ metadata }, ctx) => {
      const kind = await ctx.discover({ apiVersion: "v1", plural: "configmaps" });
      counts.set(metadata.name, (await ctx.list(kind!, { labelSelector: "late" })).length);
    });
  const [a, b] = [await start([noting([])]), await start([seeker])];
  await balanced(a, b);
  const gained = names.filter(a.knows);
  b.proxy.holdWatches(({ resource }) => resource === "configmaps");
  // Only the reconciles' own lists are answered.
  b.proxy.inject(({ resource, query }) => resource === "configmaps" && !query.has("labelSelector"), { type: "hang" });
  await create(ConfigMap, "late", { metadata: { labels: { late: "" } } });
  await a.stop();
  await until(() => gained.every((name) => counts.has(name)));
  expect(gained.map((name) => counts.get(name))).toEqual(gained.map(() => 1));
});

test("a gate that closes for a moment moves no bucket, and one that stays closed moves them all", async () => {
  const { start, balanced, get } = await replicas();
  const open = gate("open");
  open.open();
  const a = await start([[noting([]), { when: [open], spread: true }]]);
  const b = await start([noting([])]);
  await balanced(a, b);
  const closedAt = performance.now();
  open.close("for now");
  await until(() => a.held() !== 30);
  // A moment is two and a half retry periods.
  expect(performance.now() - closedAt).toBeGreaterThanOrEqual(750);
  expect(JSON.stringify((await get(Lease, "op"))!.metadata.annotations)).toContain("partial");
  await until(() => b.held() === 60);
  open.open();
  await balanced(a, b);
});

test("a replica joins although crashed ones have filled the Lease with their entries", async () => {
  const { start, balanced, admin, namespace, get } = await replicas();
  const entry = (id: string) => JSON.stringify({ id, state: "warming", finishing: [], leaseDurationSeconds: 1 });
  // The API server takes 256 KiB of annotations.
  const annotations = { "keelson.dev/replica-crashed": entry("x".repeat(256 * 1024 - 120)) };
  const spec = { holderIdentity: "active-active-60-buckets-crc32", leaseDurationSeconds: 1, renewTime: microTime(0) };
  await admin.create(Lease, { metadata: { namespace, name: "op", annotations }, spec });
  await balanced(await start([noting([])]));
  expect(Object.keys((await get(Lease, "op"))!.metadata.annotations!)).toHaveLength(1);
});

test.runIf(long)("each label shard divides its own objects among its own replicas", async () => {
  const { start, balanced, edit } = await replicas();
  const seen: string[][] = [[], [], []];
  const shards = ["keelson.dev/shard notin (b)", "keelson.dev/shard=b", "keelson.dev/shard=b"];
  const [a, b, c] = await Promise.all(
    shards.map((each, at) => start([noting(seen[at]!)], { watchLabelSelector: each })),
  );
  await Promise.all([balanced(a!), balanced(b!, c!)]);
  await Promise.all(names.map((name) => edit(Widget, name, { metadata: { labels: { "keelson.dev/shard": "b" } } })));
  await until(() => new Set([...seen[1]!, ...seen[2]!]).size === names.length);
  expect([new Set(seen[1]), new Set(seen[2])]).toEqual([b!, c!].map(({ knows }) => new Set(names.filter(knows))));
});
