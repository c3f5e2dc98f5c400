import { beforeAll, expect, test } from "vitest";
import { aborted, systemClock } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import type { Lease } from "@keelson/api/kinds";
import { jumpingClock } from "@keelson/api/test/jumping-clock";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import type { RequestFilter, SharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import type { ManagerOptions, Runnable } from "../../src/index.ts";
import { actor, testManager } from "../managers.ts";

let plane: SharedControlPlane;
let namespace: string;
let leases: string;
beforeAll(async () => {
  plane = await sharedControlPlane();
  namespace = await freshNamespace(plane);
  leases = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
});

const roomy = { duration: "60s", renewDeadline: "40s", retryPeriod: "200ms" };
const renewal: RequestFilter = ({ resource, method }) => resource === "leases" && method === "PUT";
const record = async (name: string) => (await plane.request<Lease>("GET", `${leases}/${name}`)).spec;

function replica(name: string, options: Partial<ManagerOptions> = {}, more: Partial<Runnable> = {}) {
  const story: string[] = [];
  const made = testManager({ name, kubeconfig: plane.kubeconfig, namespace, leaderElect: true, ...options });
  const work = actor("work", story, { permissions: [{ kind: ConfigMap, verbs: ["create"] }], ...more });
  made.manager.add(work);
  void made.run();
  return { ...made, story, contexts: work.contexts, leads: () => until(() => story.at(-1) === "+work") };
}

test("of candidates that start together exactly one leads, and a standby stops without starting anything", async () => {
  const name = uniqueName();
  const all = Array.from({ length: 5 }, () => replica(name));
  await Promise.all(all.map(({ settled }) => settled()));
  const standbys = all.filter(({ story }) => story.length === 0);
  expect(standbys).toHaveLength(4);
  const held = await record(name);
  expect(held).toMatchObject({
    leaseDurationSeconds: 15,
    leaseTransitions: 0,
    holderIdentity: expect.stringMatching(/_[\da-f-]{36}$/),
  });
  expect(standbys[0]!.report("work")?.waitingFor).toEqual([
    { gate: "leader", reason: `${held.holderIdentity} holds the Lease` },
  ]);
  const status = await Promise.all(all.map(({ manager }) => manager.metrics.registry.metrics()));
  expect(status.filter((text) => text.includes(`leader_election_master_status{name="${name}"} 1`))).toHaveLength(1);
  await Promise.all(standbys.map(({ stop }) => stop()));
  expect(standbys.flatMap(({ story }) => story)).toEqual([]);
  expect((await record(name)).holderIdentity).toBe(held.holderIdentity);
});

test("a standby is warm, asks nothing while it waits, and takes over on release without a poll or a list", async () => {
  await using proxy = await startFaultProxy(plane);
  const name = uniqueName();
  const first = replica(name);
  await first.leads();
  const lease = { duration: "10m", renewDeadline: "9m", retryPeriod: "5m" };
  const second = replica(
    name,
    { kubeconfig: proxy.kubeconfig, lease },
    { declare: () => ({ reads: [{ kind: ConfigMap, namespace }] }) },
  );
  await until(() => proxy.watches.length === 2);
  await second.settled();
  proxy.requests.length = 0;
  await first.stop();
  await second.leads();
  expect(proxy.requests.filter(({ resource }) => resource === "leases").map(({ method }) => method)).toEqual(["PUT"]);
  expect((await record(name)).leaseTransitions).toBe(1);
  await second.stop();
  expect(await record(name)).toMatchObject({ holderIdentity: "", leaseDurationSeconds: 1, leaseTransitions: 1 });
});

test("another's Lease is taken one record duration after it was last seen to change, whatever its dates", async () => {
  await Promise.all(
    ["2001", "2099"].map(async (year) => {
      const name = uniqueName();
      const spec = {
        holderIdentity: "go",
        leaseDurationSeconds: 1,
        renewTime: `${year}-01-01T00:00:00.000000Z`,
        leaseTransitions: 7,
      };
      await plane.request("POST", leases, { metadata: { name, labels: { kept: "yes" } }, spec });
      const began = performance.now();
      await replica(name).leads();
      expect(performance.now() - began).toBeGreaterThan(1000);
      const taken = await plane.request<Lease>("GET", `${leases}/${name}`);
      expect(taken).toMatchObject({ metadata: { labels: { kept: "yes" } }, spec: { leaseTransitions: 8 } });
    }),
  );
});

test("the lease is renewed while work drains, and released when it ends, before the linger does", async () => {
  const name = uniqueName();
  const finish = Promise.withResolvers<void>();
  const serve = Promise.withResolvers<void>();
  let ahead = 0;
  const options = {
    lease: roomy,
    drainTimeout: "5m",
    connectionClock: { ...systemClock, monotonic: () => systemClock.monotonic() + ahead },
  };
  const first = replica(name, options, { run: () => finish.promise });
  first.manager.add(actor("server", [], { leader: false, linger: true, run: () => serve.promise }));
  await first.leads();
  const second = replica(name, options);
  await second.settled();
  void first.stop();
  // More than a duration passes, in steps. The second renewal began after the step, and the third shows that it has ended.
  for (let steps = 0; steps < 3; steps++) {
    ahead += 25_000;
    const renewals = new Set([(await record(name)).renewTime]);
    await until(async () => renewals.add((await record(name)).renewTime).size > 3);
  }
  expect(second.story).toEqual([]);
  await first.contexts[0]!.client.create(ConfigMap, { metadata: { namespace, name } });
  finish.resolve();
  await second.leads();
  expect(first.report("server")?.state).toBe("stopping");
  serve.resolve();
  expect(await first.stop()).toBeUndefined();
});

test("a renewal that hangs or loses its reply, or a deleted Lease, does not cost the leadership", async () => {
  await using proxy = await startFaultProxy(plane);
  const name = uniqueName();
  const options = { lease: roomy, connectionClock: jumpingClock() };
  const leader = replica(name, { kubeconfig: proxy.kubeconfig, ...options });
  await leader.leads();
  const standby = replica(name, options);
  await standby.settled();
  const renewsAgain = () => {
    proxy.requests.length = 0;
    return until(() => proxy.requests.filter((each) => renewal(each) && each.status === 200).length > 1);
  };
  for (const type of ["hang", "loseReply"] as const) {
    const rule = proxy.inject(renewal, { type }, { times: 1 });
    await until(() => rule.hits === 1);
    // Half of the renew deadline.
    if (type === "hang") options.connectionClock.jump(20_000);
    await renewsAgain();
  }
  await plane.request("DELETE", `${leases}/${name}`);
  await renewsAgain();
  expect([leader.story, standby.story]).toEqual([["+work"], []]);
});

test("no write is sent after the renew deadline, even before any timer has run, and the replica stands again", async () => {
  await using proxy = await startFaultProxy(plane);
  const name = uniqueName();
  // A pause, as code sees it that runs before the overdue timers do.
  let paused = 0;
  const connectionClock = { ...systemClock, monotonic: () => systemClock.monotonic() + paused };
  const leader = replica(name, { kubeconfig: proxy.kubeconfig, connectionClock });
  await leader.leads();
  const { client, forceSignal } = leader.contexts[0]!;
  paused = 10_000;
  expect(forceSignal.aborted).toBe(false);
  await expect(client.create(ConfigMap, { metadata: { namespace, name } })).rejects.toThrow("no longer leads");
  expect(forceSignal.aborted).toBe(true);
  await until(() => leader.story.length === 3);
  expect(proxy.requests.filter(({ resource }) => resource === "configmaps")).toEqual([]);
});

test("work that will not stop after a lost lease fails healthz, then the manager, and never wins again", async () => {
  const name = uniqueName();
  const connectionClock = jumpingClock();
  const leader = replica(
    name,
    { lease: roomy, connectionClock, healthProbeBindAddress: "127.0.0.1:0" },
    { run: () => new Promise(() => {}) },
  );
  await leader.leads();
  await plane.request("PATCH", `${leases}/${name}`, { spec: { holderIdentity: "usurper", leaseDurationSeconds: 1 } });
  await aborted(leader.contexts[0]!.forceSignal);
  connectionClock.jump(20_000);
  await until(async () => (await leader.probe("/healthz")).text.includes("[-]leader-work failed"));
  // The usurper's Lease has expired for the stuck replica a second before it does for this one.
  await replica(name).leads();
  connectionClock.jump(40_000);
  expect((await leader.run())?.message).toContain('"work" was still running 1m0s after the lease was lost');
  expect([leader.story, (await record(name)).leaseTransitions]).toEqual([["+work"], 1]);
});

test("work that outlasts the shutdown keeps the Lease from being released", async () => {
  const name = uniqueName();
  const leader = replica(name, { drainTimeout: 0 }, { run: () => new Promise(() => {}) });
  await leader.leads();
  expect((await leader.stop())?.message).toContain('"work" was still running');
  expect((await record(name)).holderIdentity).not.toBe("");
});

test("the described rules are enough to elect, watch and release", async () => {
  const name = uniqueName();
  const options = { watchNamespaces: [namespace], kubeconfig: await plane.writeKubeconfig({ user: name }) };
  const { rules } = testManager({ name, namespace, leaderElect: true, ...options }).manager.describe();
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  await plane.request("POST", `${rbac}/roles`, {
    metadata: { name },
    rules: rules.map((rule) => ({ ...rule, namespace: undefined })),
  });
  await plane.request("POST", `${rbac}/rolebindings`, {
    metadata: { name },
    roleRef: { kind: "Role", name },
    subjects: [{ kind: "User", name }],
  });
  const first = replica(name, options);
  await first.leads();
  const second = replica(name, options);
  await second.settled();
  await first.stop();
  await second.leads();
  expect(second.logs.filter(({ level }) => level !== "info")).toEqual([]);
});
