import { expect, onTestFinished, test } from "vitest";
import { ownerReference } from "@keelson/api";
import { ConfigMap, ServiceAccount } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { names, setUp } from "../support.ts";

const large = (seed: string, size = 400_000) => ({ value: seed.padEnd(size, ".") });

/** A cache of a namespace in which others have more than it would keep in any case. */
async function crowded(count = 10) {
  const rig = await setUp();
  onTestFinished(() => rig.other.deleteAll(ConfigMap, { namespace: rig.namespace }));
  await Promise.all(Array.from({ length: count }, (_, at) => rig.set(`other-${at}`, large(`${at}`), { n: `${at}` })));
  const declaration = { kind: ConfigMap, keeps: { label: "mine", ownerKind: ServiceAccount } };
  const start = async () => {
    const informer = rig.cache.watch(declaration);
    await informer.whenSynced(rig.signal);
    await until(() => rig.proxy.watches.some(({ resource, status }) => resource === "configmaps" && status === 200));
    rig.proxy.requests.length = 0;
    return { informer, reader: rig.cache.reader([declaration]) };
  };
  return { ...rig, start };
}

test("among others' objects only children and what is read are kept, and each is fetched once", async () => {
  const { cache, start, set, other, key, reads, signal } = await crowded();
  const owner = await other.create(ServiceAccount, { metadata: key("owner") });
  await cache.watch({ kind: ServiceAccount }).whenSynced(signal);
  await set("labelled", { a: "1" }, { mine: "stale" });
  await other.create(ConfigMap, { metadata: { ...key("referring"), ownerReferences: [ownerReference(owner)] } });
  const { informer, reader } = await start();
  expect(informer.list()).toMatchObject([{ data: { a: "1" } }, { metadata: { name: "referring" } }]);

  expect(await reader.get(ConfigMap, key("absent"))).toBeUndefined();
  expect(names(await reader.list(ConfigMap, { owner: owner.metadata.uid }))).toEqual(["referring"]);
  expect(names(await reader.list(ConfigMap, { labelSelector: "mine=stale" }))).toEqual(["labelled"]);
  expect(reads()).toEqual([]);

  for (const _pass of [1, 2]) {
    const [first, second] = await Promise.all([1, 2].map(() => reader.get(ConfigMap, key("other-1"))));
    expect([first?.data?.value?.[0], first === second, Object.isFrozen(first)]).toEqual(["1", true, true]);
    expect(names(await reader.list(ConfigMap, { labelSelector: "n in (2,3)" }))).toEqual(["other-2", "other-3"]);
  }
  await set("other-1", { value: "new" });
  await set("other-4", large("4"), { n: "2" });
  await expect.poll(() => names(informer.list({ labelSelector: "n=2" }))).toEqual(["other-2", "other-4"]);
  expect((await reader.get(ConfigMap, key("other-1")))?.data).toEqual({ value: "new" });
  expect(reads()).toHaveLength(2);
});

test("a list whose selector compares numbers fetches the matches that were left out", async () => {
  const { start } = await crowded();
  const { reader } = await start();
  expect(names(await reader.list(ConfigMap, { labelSelector: "n>3,n<6" }))).toEqual(["other-4", "other-5"]);
});

test("objects that were read long ago give way, and are fetched again when they are next read", async () => {
  const { start, other, key } = await crowded(0);
  const all = Array.from({ length: 20 }, (_, at) => `m${at}`);
  await Promise.all(all.map((name) => other.create(ConfigMap, { metadata: key(name), data: large(name, 1_000_000) })));
  const { informer, reader } = await start();
  for (const name of [...all, "m0"]) expect((await reader.get(ConfigMap, key(name)))?.metadata.name).toBe(name);
  expect(names(informer.list())).toEqual(["m0", ...all.slice(5)].sort());
});

test("a declaration that keeps everything shares the watch, and is synced only once it has everything", async () => {
  const { cache, start, signal } = await crowded();
  const { informer } = await start();
  const heard: unknown[] = [];
  informer.subscribe((change) => heard.push(change));
  const whole = cache.watch({ kind: ConfigMap });
  expect([informer.synced, whole.synced]).toEqual([true, false]);
  await whole.whenSynced(signal);
  expect([whole.list().length, cache.status().length, heard]).toEqual([10, 1, []]);
});

test("many children are listed by their label, and many different lists cost a bounded number of requests", async () => {
  const { cache, start, set, reads, signal } = await crowded();
  await Promise.all(Array.from({ length: 110 }, (_, at) => set(`child-${at}`, { a: "1" }, { mine: "", id: `${at}` })));
  await Promise.all([1, 2, 3, 4].map((at) => set(`before-${at}`, large("a", 900_000))));
  await cache.watch({ kind: ConfigMap, keeps: { label: "mine", ownerKind: ServiceAccount } }).whenSynced(signal);
  expect(reads()).toHaveLength(3);
  const { informer, reader } = await start();
  for (let id = 0; id < 110; id++) {
    expect(await reader.list(ConfigMap, { labelSelector: `id=${id}` })).toMatchObject([{ data: { a: "1" } }]);
  }
  expect([reads().length, informer.list().length]).toEqual([17, 110]);
});
