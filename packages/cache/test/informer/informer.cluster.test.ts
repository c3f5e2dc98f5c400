import { expect, onTestFinished, test } from "vitest";
import { ownNamespace } from "@keelson/api";
import { ConfigMap, Role, RoleBinding, Secret } from "@keelson/api/kinds";
import { manualClock } from "@keelson/api/test/manual-clock";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { appliedFields, createCache, defineIndex } from "../../src/index.ts";
import { scopesOf } from "../../src/scope/scope.ts";
import { names, record, setUp, widgets } from "../support.ts";

test("users of one scope share an informer, which stops with the last of them", async () => {
  const { cache, proxy, reads, watching, signal } = await setUp();
  const first = cache.watch({ kind: ConfigMap, labelSelector: "a=1,b=2" });
  const second = cache.watch({ kind: ConfigMap, labelSelector: { matchLabels: { b: "2", a: "1" } } });
  await second.whenSynced(signal);
  await watching();
  expect(reads()).toHaveLength(1);
  first.release();
  first.release();
  expect(cache.status()).toMatchObject([{ state: "watching", synced: true }]);
  second.release();
  expect(cache.status()).toEqual([]);
  await until(() => proxy.watches.length === 0);
});

test("one handle spans namespaces and names, and a shard narrows it", async () => {
  const { plane, namespace: own, other } = await setUp();
  const second = await freshNamespace(plane);
  const { cache, signal } = await setUp({ watchNamespaces: [own, second], watchLabelSelector: "shard=a" });
  for (const namespace of [own, second]) {
    for (const name of ["a", "b", "c"]) {
      await other.create(ConfigMap, { metadata: { namespace, name, labels: { shard: name } } });
    }
  }
  const named = cache.watch({ kind: ConfigMap, names: ["a", "b"] });
  const sharded = cache.watch({ kind: ConfigMap, sharded: true });
  await cache.catchUp(signal);
  expect(names(named.list())).toEqual(["a", "b", "a", "b"]);
  expect(names(sharded.list())).toEqual(["a", "a"]);
  expect([named.covers({ namespace: own, name: "b" }), named.covers({ namespace: own, name: "c" })]).toEqual([
    true,
    false,
  ]);
  const placement = { namespace: "n", watchNamespaces: [] };
  expect(scopesOf({ kind: Secret, namespace: ownNamespace, names: ["x"] }, placement)).toMatchObject([
    { kind: Secret, namespace: "n", name: "x" },
  ]);
});

test("objects are frozen and trimmed, and keep the fields that their applier owns", async () => {
  const { cache, other, key, signal } = await setUp();
  const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";
  const annotations = { note: "kept", [lastApplied]: "{}" };
  const data = JSON.parse('{"__proto__":"x","constructor":"y"}');
  const apply = (name: string) =>
    other.apply(ConfigMap, { metadata: { ...key(name), annotations }, data }, { fieldManager: "op/me" });
  const [reply] = await Promise.all([apply("a"), apply("b")]);
  const [whole, metadata] = [cache.watch({ kind: ConfigMap }), cache.watch({ kind: ConfigMap, cache: "metadata" })];
  await cache.catchUp(signal);
  const [a, b] = whole.list() as [ConfigMap, ConfigMap];
  expect(JSON.stringify(a.data)).toBe('{"__proto__":"x","constructor":"y"}');
  expect(a.data).toBe(b.data);
  expect(Object.isFrozen(a.data)).toBe(true);
  expect(a.metadata.managedFields).toBeUndefined();
  expect(appliedFields(reply)).toHaveProperty(["op/me", "f:data"]);
  expect(JSON.stringify(appliedFields(a))).toBe(JSON.stringify(appliedFields(reply)));
  expect(appliedFields(a)).toBe(appliedFields(b));
  expect(metadata.get(key("a"))).toEqual({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { ...a.metadata, annotations: { note: "kept" } },
  });
  expect(appliedFields(metadata.get(key("a"))!)).toBe(appliedFields(a));
});

test("a list by index, owner or label follows changes, and calls an index once for each", async () => {
  const { cache, set, other, key, signal } = await setUp();
  let calls = 0;
  const byColour = defineIndex(ConfigMap, ({ data }) => (calls++, [data?.colour ?? ""]));
  const owner = await set("a", { colour: "red" }, { tier: "web" });
  await set("b", { colour: "red" });
  const informer = cache.watch({ kind: ConfigMap });
  await informer.whenSynced(signal);
  const ask = () =>
    [{ index: [byColour, "red"] as const }, { labelSelector: "tier in (web,db)" }, { owner: owner.metadata.uid }].map(
      (query) => names(informer.list(query)),
    );
  expect(ask()).toEqual([["a", "b"], ["a"], []]);
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "a", uid: owner.metadata.uid }];
  await other.patch(ConfigMap, key("b"), {
    merge: { metadata: { ownerReferences, labels: { tier: "db" } }, data: { colour: "blue" } },
  });
  await informer.catchUp(signal);
  expect(ask()).toEqual([["a"], ["a", "b"], ["b"]]);
  expect(calls).toBe(3);
});

test("a throwing listener, index or transform harms only itself", async () => {
  const { cache, set, logged, signal } = await setUp();
  const fail = ({ metadata }: { metadata: { name: string } }) => {
    if (metadata.name === "bad") throw new Error("no");
  };
  const informer = cache.watch({
    kind: ConfigMap,
    transform: (object) => (fail(object), { ...object, data: undefined }),
  });
  informer.subscribe(({ object }) => fail(object!));
  const { story } = record(informer);
  await set("bad", { a: "1" });
  await set("good", { a: "1" });
  await informer.catchUp(signal);
  expect(story()).toHaveLength(2);
  expect(informer.list()).toMatchObject([{ data: { a: "1" } }, expect.not.objectContaining({ data: { a: "1" } })]);
  expect(names(informer.list({ index: [defineIndex(ConfigMap, (object) => (fail(object), ["k"])), "k"] }))).toEqual([
    "good",
  ]);
  expect(logged.map((line) => line.split(" threw")[0])).toEqual(["A transform", "A listener", "An index"]);
});

test.for(["cut", "end", "tear"] as const)(
  "after a watch's %s it resumes without a list and misses nothing",
  async (fault) => {
    const { cache, proxy, set, other, key, reads, watching } = await setUp();
    const { story } = record(cache.watch({ kind: ConfigMap }));
    await watching();
    const release = proxy.holdWatches();
    await set("a");
    await set("a", { v: "2" });
    await other.delete(ConfigMap, key("a"));
    proxy.breakWatches(fault);
    release();
    await expect.poll(story, { timeout: 20_000 }).toEqual(["watch +a", "watch ~a", "watch -a"]);
    expect(reads()).toHaveLength(1);
  },
);

test("an in-stream 410 brings one list, which shows deletions and replacements", async () => {
  const { cache, proxy, set, other, key, reads, watching } = await setUp();
  for (const name of ["gone", "kept", "replaced"]) await set(name);
  const { story } = record(cache.watch({ kind: ConfigMap }));
  await watching();
  proxy.holdWatches();
  for (const name of ["gone", "replaced"]) await other.delete(ConfigMap, key(name));
  await set("replaced");
  proxy.breakWatches("expire");
  await expect
    .poll(() => story().slice(3), { timeout: 20_000 })
    .toEqual(["relist -gone", "relist -replaced", "relist +replaced"]);
  await until(() => proxy.requests.filter(({ watch }) => watch).length === 2);
  expect(reads()).toHaveLength(2);
});

test("watches that keep expiring are retried with backoff, and say why", async () => {
  const { cache, proxy, reads, logged } = await setUp();
  proxy.inject(({ watch }) => watch, { type: "expire" });
  cache.watch({ kind: ConfigMap });
  await until(() => reads().length >= 5);
  expect(reads()[4]!.time - reads()[1]!.time).toBeGreaterThan(600);
  expect(logged).toEqual([expect.stringMatching(/^Cannot watch configmaps in .*too old/)]);
});

test("a silent connection is replaced, and the missed changes arrive", async () => {
  const { cache, proxy, set, watching } = await setUp({ connection: { silenceTimeout: "1500ms" } });
  const { story } = record(cache.watch({ kind: ConfigMap }));
  await watching();
  proxy.stall({ newConnections: false });
  await set("a");
  await expect.poll(story, { timeout: 30_000 }).toEqual(["watch +a"]);
});

test("a forbidden kind names the rule, fails reads at once, and recovers when granted", async () => {
  const user = uniqueName("user");
  const { cache, other, key, set, logged, reads, signal } = await setUp({ user });
  await set("a");
  const informer = cache.watch({ kind: ConfigMap });
  await until(() => reads().length >= 3);
  const rule = '{apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"]}';
  expect(cache.status()).toMatchObject([{ state: "forbidden", synced: false }]);
  expect(logged).toEqual([
    `Cannot list ${cache.status()[0]!.name}: it is forbidden. Grant the operator ${rule} in a Role in ${key("").namespace}.`,
  ]);
  await expect(cache.reader([{ kind: ConfigMap }]).list(ConfigMap)).rejects.toMatchObject({ reason: "Forbidden" });

  await other.create(Role, {
    metadata: key("r"),
    rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] }],
  });
  const apiGroup = "rbac.authorization.k8s.io";
  await other.create(RoleBinding, {
    metadata: key("r"),
    roleRef: { apiGroup, kind: "Role", name: "r" },
    subjects: [{ kind: "User", name: user }],
  });
  await informer.whenSynced(signal);
  expect(names(informer.list())).toEqual(["a"]);
});

test("a kind that is not served is missing, is found once installed, and empties when removed", async () => {
  const { plane, cache, other, key, signal } = await setUp();
  const { Widget, install, uninstall } = widgets(plane);
  const [needed, optional] = [cache.watch({ kind: Widget }), cache.watch({ kind: Widget, optional: true })];
  const { story } = record(needed);
  await optional.whenSynced(signal);
  await cache.catchUp(signal);
  expect([needed.synced, optional.synced, cache.status()[0]!.state]).toEqual([false, true, "missing"]);
  await expect(cache.reader([{ kind: Widget }]).get(Widget, key("a"))).rejects.toMatchObject({ reason: "NotServed" });
  expect(await cache.reader([{ kind: Widget, optional: true }]).list(Widget)).toEqual([]);

  await install();
  await other.create(Widget, { metadata: key("a") });
  await until(() => needed.get(key("a")));
  await uninstall();
  await until(() => cache.status()[0]!.state === "missing");
  expect(story().map((step) => step.split(" ")[1])).toEqual(["+a", "-a"]);
  expect(needed.list()).toEqual([]);
});

test("catching up on a quiet kind takes one request for all callers", async () => {
  const { cache, other, key, reads, watching, signal } = await setUp();
  const informer = cache.watch({ kind: ConfigMap });
  await watching();
  await other.create(Secret, { metadata: key("moves-the-revision") });
  await Promise.all([informer.catchUp(signal), informer.catchUp(signal), cache.catchUp(signal)]);
  expect(reads()).toHaveLength(2);
});

test("catching up waits for a lagging watch, and gives up on a stuck one", async () => {
  const clock = manualClock();
  const { cache, proxy, set, other, key, reads, watching, signal } = await setUp({ clock });
  await set("a");
  const informer = cache.watch({ kind: ConfigMap });
  const { story } = record(informer);
  await watching();
  const release = proxy.holdWatches();
  await other.delete(ConfigMap, key("a"));
  const heard = informer.catchUp(signal).then(story);
  await until(() => reads()[1]?.endTime);
  release();
  expect(await heard).toEqual(["initial +a", "watch -a"]);

  proxy.holdWatches();
  await set("b");
  await expect(informer.catchUp(AbortSignal.timeout(10))).rejects.toThrow(/timeout/);
  let last: string | undefined;
  void informer.catchUp(signal).then(() => (last = story().at(-1)));
  await until(() => clock.advance(1000).then(() => last));
  expect(last).toBe("relist +b");
});

test("a cache needs a namespace only for ownNamespace, and takes its connection's", async () => {
  const { client, namespace, set, signal } = await setUp();
  await set("a");
  const [connected, bare] = [createCache({ client }), createCache({ client: client.with({}) })];
  onTestFinished(() => [connected, bare].forEach((cache) => cache.close()));
  const maps = bare.watch({ kind: ConfigMap, namespace, names: ["a"] });
  await maps.whenSynced(signal);
  expect(maps.list()).toHaveLength(1);
  const own = { kind: ConfigMap, namespace: ownNamespace };
  expect(() => bare.watch(own)).toThrow("give createCache a `namespace`");
  connected.watch(own);
  expect(connected.status()).toMatchObject([{ name: `configmaps in ${client.namespace}` }]);
});
