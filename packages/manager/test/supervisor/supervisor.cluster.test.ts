import { setTimeout as pause } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { aborted, dynamicKind, systemClock } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import type { SharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { childManager, crdsServed, gate, periodic, remoteCluster } from "../../src/index.ts";
import type { Gate, ManagerOptions, RunContext } from "../../src/index.ts";
import { actor, testManager } from "../managers.ts";

let plane: SharedControlPlane;
let namespace: string;
beforeAll(async () => {
  plane = await sharedControlPlane();
  namespace = await freshNamespace(plane);
});
const make = (options: Partial<ManagerOptions> = {}) =>
  testManager({ kubeconfig: plane.kubeconfig, namespace, watchNamespaces: [namespace], ...options });
const probes = { healthProbeBindAddress: "127.0.0.1:0" };
const readsMaps = { declare: () => ({ reads: [{ kind: ConfigMap }] }) };

/** A clock that counts its pending timers, and runs `speed` times too fast. */
function countingClock(speed = 1): Clock & { pending: Map<unknown, number> } {
  const pending = new Map<unknown, number>();
  return {
    ...systemClock,
    pending,
    after(ms, callback) {
      const cancel = systemClock.after(ms / speed, () => (pending.delete(cancel), callback()));
      pending.set(cancel, ms);
      return () => (pending.delete(cancel), cancel());
    },
  };
}

test("a gate that shuts and opens at once starts its runnable afresh, after the last run has settled", async () => {
  const { manager, run, settled, report } = make();
  const story: string[] = [];
  const door = gate("door", { reason: "locked" });
  manager.add(actor("a", story, { run: ({ signal }) => aborted(signal).then(() => pause(30)) }), { when: [door] });
  void run();
  await settled();
  expect(report("a")).toMatchObject({ state: "waiting", waitingFor: [{ gate: "door", reason: "locked" }] });
  door.open();
  await settled();
  door.close("briefly");
  door.open();
  await settled();
  expect(story).toEqual(["+a", "-a", "+a"]);
});

test("a long wait is logged, and a stop while gates are shut is clean", async () => {
  const { manager, run, logs, stop } = make({ connectionClock: countingClock(20) });
  const story: string[] = [];
  manager.add(actor("a", story), { when: [gate("door", { reason: "locked" })] });
  void run();
  await until(() => logs.some(({ msg, runnable }) => runnable === "a" && msg === "Waiting for door (locked)"));
  expect(await stop()).toBeUndefined();
  expect(story).toEqual([]);
});

test("shutdown fails readyz, then stops work, then lingering servers, then the keepers of their gates", async () => {
  const { manager, run, settled, stop, probe } = make({ ...probes, shutdownDelay: 50 });
  const story: string[] = [];
  const finish = Promise.withResolvers<void>();
  const certs = actor("certs", story, { leader: false, run: ({ signal }) => (ready.open(), aborted(signal)) });
  const ready = gate("certs", { keeper: certs });
  manager.add(actor("server", story, { leader: false, linger: true, when: [ready] }));
  manager.add(actor("work", story, { when: [ready], run: () => finish.promise }));
  void run();
  await settled();
  expect((await probe("/readyz")).status).toBe(200);
  story.length = 0;
  const stopped = stop();
  expect((await probe("/readyz")).text).toContain("[-]shutdown failed");
  expect((await probe("/healthz")).status).toBe(200);
  await pause(150);
  finish.resolve();
  expect(await stopped).toBeUndefined();
  expect(story).toEqual(["-work", "-server", "-certs"]);
});

test("a lingering server stays for the shutdown delay", async () => {
  const { manager, run, settled, stop } = make({ shutdownDelay: 300 });
  manager.add(actor("server", [], { leader: false, linger: true }));
  void run();
  await settled();
  const began = performance.now();
  await stop();
  expect(performance.now() - began).toBeGreaterThan(290);
});

test("forceSignal follows the drain timeout, and rejecting with a signal's reason is a clean stop", async () => {
  const { manager, run, settled, stop } = make({ drainTimeout: 200 });
  let drained = 0;
  manager.add(async function slow({ signal, forceSignal }) {
    await aborted(signal);
    const began = performance.now();
    await aborted(forceSignal);
    drained = performance.now() - began;
    forceSignal.throwIfAborted();
  });
  manager.add(({ signal }) => pause(1e6, undefined, { signal }));
  void run();
  await settled();
  expect(await stop()).toBeUndefined();
  expect(drained).toBeGreaterThan(150);
});

test("a runnable that throws stops the others and is named", async () => {
  const { manager, run } = make();
  const story: string[] = [];
  manager.add(actor("bystander", story));
  manager.add(
    childManager("child", (child) => void child.add({ name: "bad", run: () => Promise.reject(new Error("boom")) })),
  );
  expect((await run())?.message).toBe('The runnable "child/bad" failed: boom');
  expect(story).toEqual(["+bystander", "-bystander"]);
});

test("restart brings back a runnable, or the child manager around it, with growing delays", async () => {
  const { manager, run, logs, stop } = make({ clock: countingClock(50) });
  const story: string[] = [];
  let runs = 0;
  const child = childManager("child", (inner) => {
    inner.add(actor("sibling", story));
    inner.add(async function flaky({ signal }) {
      if (++runs <= 3) throw new Error("not yet");
      await aborted(signal);
    });
  });
  manager.add(child, { restart: true });
  void run();
  await until(() => runs === 4);
  expect(logs.filter(({ level }) => level === "error").map(({ msg }) => msg.split(" ").at(-1))).toEqual([
    "500ms",
    "1s",
    "2s",
  ]);
  expect(story.filter((each) => each === "+child/sibling")).toHaveLength(4);
  expect(await stop()).toBeUndefined();
});

test("a periodic runnable outlives a call that throws, and can stop the manager cleanly", async () => {
  const { manager, run } = make();
  let calls = 0;
  manager.add(
    periodic("tick", 5, (context) => {
      if (++calls === 1) throw new Error("once");
      if (calls === 3) context.manager.stop("enough");
    }),
  );
  expect(await run()).toBeUndefined();
  expect(calls).toBe(3);
});

test("what a task adds outlives the task, but not the task's gate", async () => {
  const { manager, run, settled, report } = make();
  const story: string[] = [];
  const door = gate("door");
  door.open();
  manager.add(async (context) => void context.manager.add(actor("late", story)), { name: "task", when: [door] });
  void run();
  await settled();
  expect([report("task")?.state, report("late")?.state]).toEqual(["finished", "running"]);
  door.close("briefly");
  door.open();
  await settled();
  expect(story).toEqual(["+late", "-late", "+late"]);
});

test("a runnable may add and remove others, and remove itself, while the manager stops", async () => {
  const { manager, run, settled, stop } = make();
  const story: string[] = [];
  const parent = manager.add(async (context) => {
    const child = context.manager.add(childManager("child", (inner) => void inner.add(actor("a", story))));
    await aborted(context.signal);
    await context.manager.remove(child);
    await context.manager.remove(context.manager.add(actor("never", story)));
    await context.manager.remove(parent);
  });
  void run();
  await settled();
  expect(await stop()).toBeUndefined();
  expect(story).toEqual(["+child/a", "-child/a"]);
});

test("the client and cache refuse what was not declared, with the line to add, and die with the run", async () => {
  const { manager, run, settled } = make();
  const a = actor("a", [], { ...readsMaps, permissions: [{ kind: ConfigMap, verbs: ["create"] }] });
  manager.add(a);
  manager.permit({ kind: Secret, verbs: ["get"], names: ["open"] });
  void run();
  await settled();
  const { client, cache, reader } = a.contexts[0]!;
  const key = { namespace, name: uniqueName() };
  const made = await client.create(ConfigMap, { metadata: key, data: { a: "b" } });
  expect(made.metadata.managedFields?.[0]?.manager).toBe("test/a");
  expect((await reader.get(ConfigMap, key))?.data).toEqual({ a: "b" });
  expect(await client.get(Secret, { namespace, name: "open" })).toBeUndefined();
  await expect(client.delete(ConfigMap, key)).rejects.toThrow('Add { kind: ConfigMap, verbs: ["delete"] }');
  await expect(client.with({}).get(Secret, key)).rejects.toThrow('"a" did not declare that it may get secrets');
  await expect(client.get(ConfigMap, { ...key, namespace: "other" })).rejects.toThrow('namespace: "other" }');
  await expect(client.list(ConfigMap)).rejects.toThrow(`since the operator watches only ${namespace}`);
  expect(() => cache.watch({ kind: Secret })).toThrow("may list secrets");
  cache.watch({ kind: ConfigMap, labelSelector: "a=b" });
  await manager.remove(a);
  expect(manager.inspect().watches).toEqual([]);
  await expect(client.get(ConfigMap, key)).rejects.toThrow("it was removed");
});

test("a child manager's members have its permissions, and stop only that child", async () => {
  const { manager, run, settled } = make();
  const story: string[] = [];
  const child = childManager("child", (inner) => {
    inner.add(actor("sibling", story));
    inner.add(async (context) => {
      await context.client.get(Secret, { namespace, name: "any" });
      context.manager.stop("done");
    });
  });
  manager.add(child, { permissions: [{ kind: Secret, verbs: ["get"] }] });
  void run();
  await settled();
  expect(story).toEqual(["+child/sibling", "-child/sibling"]);
  expect(manager.inspect()).toMatchObject({ state: "running", runnables: [] });
});

test("a runnable added after start must fit what set-up declared", async () => {
  const { manager, run, settled } = make();
  const story: string[] = [];
  manager.permit(actor("template", story, readsMaps));
  void run();
  await settled();
  manager.add(actor("fits", story, readsMaps));
  const greedy = childManager(
    "greedy",
    (child) => void child.add(actor("a", story), { permissions: [{ kind: Secret, verbs: ["get"] }] }),
  );
  expect(() => manager.add(greedy)).toThrow(/"greedy" is added after start and needs to get secrets.*manager\.permit/);
  expect(() => manager.permit(greedy)).toThrow("before it runs");
  await settled();
  expect(story).toEqual(["+fits"]);
});

test("crdsServed follows CRDs as they come and go, and stays open while one is terminating", async () => {
  const group = `${uniqueName()}.example`;
  const name = `widgets.${group}`;
  const Widget = dynamicKind({ apiVersion: `${group}/v1`, kind: "Widget" });
  const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  const widgets = `/apis/${group}/v1/namespaces/${namespace}/widgets`;
  const { manager, run, settled, probe, logs } = make(probes);
  const story: string[] = [];
  const served = crdsServed([Widget]);
  const otherVersion = crdsServed([dynamicKind({ apiVersion: `${group}/v2`, kind: "Widget" })]);
  manager.add(actor("a", story, { declare: () => ({ reads: [{ kind: Widget }] }) }), { when: [served] });
  manager.add(actor("never", story), { when: [otherVersion] });
  void run();
  await settled();
  expect(served.missing).toEqual([name]);
  expect((await probe("/readyz")).status).toBe(200);
  expect(logs.filter(({ level }) => level !== "info")).toEqual([]);

  const schema = { openAPIV3Schema: { type: "object" } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  await plane.request("POST", crds, {
    metadata: { name },
    spec: { group, scope: "Namespaced", names: { kind: "Widget", plural: "widgets" }, versions },
  });
  await until(() => story.length > 0);
  const metadata = { name: "w", finalizers: ["a.example/hold"] };
  await plane.request("POST", widgets, { apiVersion: Widget.apiVersion, kind: "Widget", metadata });
  await plane.request("DELETE", `${crds}/${name}`);
  await settled();
  expect([served.isOpen, served.missing]).toEqual([true, []]);
  await plane.request("PATCH", `${widgets}/w`, { metadata: { finalizers: null } });
  await until(() => story.length > 1);
  expect(story).toEqual(["+a", "-a"]);
  expect(served.reason).toBe(`not served: ${name}/v1`);
});

test("leader work starts only once the state of crdsServed is known", async () => {
  await using proxy = await startFaultProxy(plane);
  proxy.inject(({ resource }) => resource === "customresourcedefinitions", { type: "delay", ms: 200 }, { times: 1 });
  const { manager, run, settled } = make({ kubeconfig: proxy.kubeconfig });
  const served = crdsServed(["nothings.a.example"]);
  let seen: Gate["reason"] | undefined;
  manager.add(async () => void (seen = served.reason));
  manager.add(served);
  void run();
  await settled();
  expect(seen).toBe("not served: nothings.a.example");
});

test("200 child managers leave no watch, timer or metric series behind", async () => {
  await using proxy = await startFaultProxy(plane);
  const clock = countingClock();
  const { manager, run, settled } = make({ kubeconfig: proxy.kubeconfig, clock, connectionClock: clock });
  const child = (index: number) =>
    childManager(`child-${index}`, (inner) => {
      const door = gate(`door-${index}`);
      door.open();
      const reads = [{ kind: ConfigMap }, { kind: ConfigMap, labelSelector: `group=${index % 20}` }];
      inner.add(actor("reader", [], { declare: () => ({ reads }) }), { when: [door] });
      inner.add(periodic("tick", "1h", () => {}));
      inner.add(actor("waiter", []), { when: [crdsServed(["nothings.a.example"])] });
    });
  manager.permit(child(0));
  manager.add(actor("resident", [], readsMaps));
  const census = async () => ({
    watches: proxy.watches.length,
    runnables: manager.inspect().runnables.length,
    // The resident's watch sets timers of a second, as it opens and when others delete ConfigMaps.
    timers: [...clock.pending.values()].filter((ms) => ms > 1000).length,
    series: (await manager.metrics.registry.metrics())
      .split("\n")
      .filter((line) => line.startsWith("keelson_"))
      .map((line) => line.replace(/ \S+$/, "")),
  });
  void run();
  await settled();
  await until(() => proxy.watches.length === 1);
  const before = await census();

  const children = Array.from({ length: 200 }, (_, index) => manager.add(child(index)));
  await settled();
  expect(manager.inspect().runnables.filter(({ state }) => state === "running")).toHaveLength(801);
  await until(() => proxy.watches.length === 22);
  await Promise.all(children.map((each) => manager.remove(each)));
  await settled();
  await until(() => proxy.watches.length === 1);
  expect(await census()).toEqual(before);
  expect(clock.pending.size).toBeLessThanOrEqual(before.timers + 2);
});

test("a stopped manager leaves no timer", async () => {
  const clock = countingClock();
  const { manager, run, settled, stop } = make({
    ...probes,
    clock,
    connectionClock: clock,
    leaderElect: true,
    lease: { name: uniqueName() },
  });
  manager.add(actor("a", [], readsMaps));
  manager.add(actor("b", []), { when: [gate("shut")] });
  void run();
  await settled();
  await stop();
  expect(clock.pending.size).toBe(0);
});

test("settled waits out a chain of reactions to writes, also while watches lag", async () => {
  await using proxy = await startFaultProxy(plane);
  const { manager, run, settled } = make({ kubeconfig: proxy.kubeconfig });
  const key = { namespace, name: uniqueName() };
  let last = 0;
  const count = async ({ cache, client, signal }: RunContext) => {
    cache.watch({ kind: ConfigMap }).subscribe(({ object }) => {
      if (object?.metadata.name !== key.name) return;
      last = Number(object.data!.n);
      if (last < 15) void client.patch(ConfigMap, key, { merge: { data: { n: String(last + 1) } } });
    });
    await aborted(signal);
  };
  manager.add({ name: "counter", ...readsMaps, permissions: [{ kind: ConfigMap, verbs: ["patch"] }], run: count });
  void run();
  await settled();
  setTimeout(proxy.holdWatches(), 200);
  await plane.request("POST", `/api/v1/namespaces/${namespace}/configmaps`, { metadata: key, data: { n: "1" } });
  await settled();
  expect(last).toBe(15);
});

test("a dry run takes no Lease and stores nothing, here or in a second cluster", async () => {
  await using proxy = await startFaultProxy(plane);
  await using second = await startFaultProxy(plane);
  const { manager, run } = make({ kubeconfig: proxy.kubeconfig, dryRun: true, leaderElect: true });
  const remote = remoteCluster("spoke", { kubeconfig: second.kubeconfig });
  const write = async (context: RunContext) => {
    const object = { metadata: { namespace, name: "dry" } };
    context.events.normal(await context.client.create(ConfigMap, object), "Made", "made");
    await remote.client.create(Secret, object);
    context.manager.stop("done");
  };
  manager.add(write, { when: [remote.ready], permissions: [{ kind: ConfigMap, verbs: ["create"] }] });
  expect(await run()).toBeUndefined();
  const writes = ({ requests }: typeof proxy) =>
    requests.filter(({ method }) => method !== "GET").map(({ resource, query }) => [resource, query.get("dryRun")]);
  expect([writes(proxy), writes(second)]).toEqual([[["configmaps", "All"]], [["secrets", "All"]]]);
  expect(() => remote.client).toThrow("not connected");
});

test("a forbidden watch fails readyz, but not healthz, nor readyz where webhooks are served", async () => {
  const kubeconfig = await plane.writeKubeconfig({ user: "nobody" });
  const plain = make({ ...probes, kubeconfig });
  const hooked = make({ ...probes, kubeconfig });
  hooked.manager.add(
    actor("hooks", [], { leader: false, declare: () => ({ conversions: [{ kind: Secret, path: "/convert" }] }) }),
  );
  for (const { manager, run, report } of [plain, hooked]) {
    manager.add(actor("a", [], readsMaps));
    void run();
    await until(() => /catching up on configmaps: .*(forbid|may not|RBAC)/i.test(report("a")!.waitingFor[0]!.reason));
  }
  expect([(await plain.probe("/healthz")).status, (await plain.probe("/readyz")).status]).toEqual([200, 500]);
  expect(await hooked.probe("/readyz?verbose")).toMatchObject({
    status: 200,
    text: expect.stringContaining("[-]informer-sync"),
  });
  const metrics = await plain.manager.metrics.registry.metrics();
  expect(metrics).toMatch(/^keelson_watch_error\{watch="configmaps.*"\} 1$/m);
  expect(metrics).toMatch(/^rest_client_requests_total\{code="403",method="GET",host="127.0.0.1:\d+"\} \d+$/m);
});

test("a manager that cannot start says why, through run and started", async () => {
  const first = make(probes);
  void first.run();
  const { probePort } = await first.manager.started;
  const { manager, run } = make({ healthProbeBindAddress: `127.0.0.1:${probePort}` });
  const story: string[] = [];
  manager.add(actor("a", story));
  expect((await run())?.message).toContain("--health-probe-bind-address");
  await expect(manager.started).rejects.toThrow("--health-probe-bind-address");
  await expect(manager.run()).rejects.toThrow("only once");
  expect(story).toEqual([]);
});
