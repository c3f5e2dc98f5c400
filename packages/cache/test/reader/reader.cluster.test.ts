import { expect, test } from "vitest";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import type { InformerHandle } from "../../src/informer/handle.ts";
import { defineIndex, type Informer } from "../../src/index.ts";
import { names, record, setUp, widgets } from "../support.ts";

function hasOverlay(informer: Informer): boolean {
  const { overlay } = (informer as InformerHandle).informers[0]!.indexer;
  return overlay.needsCheck || [...overlay.keys()].length > 0;
}

test("own writes show at once, while listeners hear only the server's history", async () => {
  const { cache, client, proxy, map, key, watching } = await setUp();
  const informer = cache.watch({ kind: ConfigMap });
  const { story, changes } = record(informer);
  const byValue = defineIndex(ConfigMap, ({ data }) => Object.values(data ?? {}));
  const filed = (value: string) => names(informer.list({ index: [byValue, value] }));
  await watching();
  const release = proxy.holdWatches();

  const created = await client.create(ConfigMap, map("a", { v: "1" }));
  expect(filed("1")).toEqual(["a"]);
  expect([Object.isFrozen(created.data), created.metadata.managedFields?.length]).toEqual([false, 1]);
  const patched = await client.patch(ConfigMap, key("a"), { merge: { data: { v: "2" } } });
  expect([filed("1"), filed("2")]).toEqual([[], ["a"]]);
  await client.delete(ConfigMap, key("a"));
  await client.create(ConfigMap, map("dry"), { dryRun: true });
  expect([informer.list(), filed("2"), story()]).toEqual([[], [], []]);

  const seen: unknown[] = [];
  informer.subscribe(() => seen.push(informer.get(key("a"))));
  release();
  await until(() => changes.length === 3);
  expect(story()).toEqual(["watch +a", "watch ~a", "watch -a"]);
  expect(changes.slice(0, 2).map((change) => change.resourceVersion)).toEqual(
    [created, patched].map(({ metadata }) => metadata.resourceVersion),
  );
  expect(seen).toEqual([undefined, undefined, undefined]);
  expect(hasOverlay(informer)).toBe(false);
});

test("own writes honour selectors, and an object that left one can come back", async () => {
  const { cache, client, proxy, map, key, set, watching, signal } = await setUp();
  await set("a", {}, { in: "yes" });
  const informer = cache.watch({ kind: ConfigMap, labelSelector: "in=yes" });
  await watching();
  const release = proxy.holdWatches();
  await client.create(ConfigMap, map("outside"));
  await client.patch(ConfigMap, key("a"), { merge: { metadata: { labels: { in: "no" } } } });
  expect(informer.list()).toEqual([]);
  await set("a", {}, { in: "yes" });
  release();
  await informer.catchUp(signal);
  expect(names(informer.list())).toEqual(["a"]);
  expect(hasOverlay(informer)).toBe(false);
});

test("a walk shows own writes, and survives changes while it pauses", async () => {
  const { cache, client, proxy, map, key, set, watching } = await setUp();
  for (const name of ["a", "b", "c"]) await set(name);
  const informer = cache.watch({ kind: ConfigMap, fieldSelector: "metadata.name!=kube-root-ca.crt" });
  await watching();
  const release = proxy.holdWatches();
  await client.create(ConfigMap, map("d"));
  const walked = [];
  for (const object of informer.values()) {
    walked.push(object);
    if (object.metadata.name === "a") await client.delete(ConfigMap, key("b"));
  }
  release();
  expect(names(walked)).toEqual(["a", "c", "d"]);
});

test("a write made while the first list is in flight is not undone by that list", async () => {
  const { cache, client, proxy, map, key, set, reads, signal } = await setUp();
  await set("deleted");
  // The list is begun, and its reply is kept back until the writes are done.
  const writes = Promise.withResolvers<void>();
  const pages = client.pages.bind(client);
  client.pages = async function* (kind: never, options: never) {
    for await (const page of pages(kind, options)) yield await writes.promise.then(() => page);
  } as never;
  proxy.holdWatches();
  const informer = cache.watch({ kind: ConfigMap });
  await until(() => reads()[0]?.endTime);
  await client.create(ConfigMap, map("created"));
  await client.delete(ConfigMap, key("deleted"));
  expect(await cache.reader([{ kind: ConfigMap }]).get(ConfigMap, key("created"))).toBeDefined();
  writes.resolve();
  await informer.whenSynced(signal);
  expect(names(informer.list())).toEqual(["created"]);
});

test("after a write whose reply is lost, or a deleteAll, reads are not older", async () => {
  const { cache, client, proxy, key, set, namespace, watching } = await setUp();
  await set("a", { v: "1" });
  const reader = cache.reader([{ kind: ConfigMap }]);
  await watching();
  proxy.holdWatches();
  proxy.inject(({ method }) => method === "PATCH", { type: "loseReply" });
  await expect(client.patch(ConfigMap, key("a"), { merge: { data: { v: "2" } } })).rejects.toThrow(/patch/);
  expect((await reader.get(ConfigMap, key("a")))?.data).toEqual({ v: "2" });
  await client.deleteAll(ConfigMap, { namespace });
  expect(await reader.list(ConfigMap)).toEqual([]);
});

test("a write through another version of the kind is read back in the declared one", async () => {
  const { plane, cache, client, proxy, key, watching } = await setUp();
  const { Widget, WidgetV2, install } = widgets(plane);
  await install();
  const reader = cache.reader([{ kind: Widget }]);
  const metadata = cache.watch({ kind: Widget, cache: "metadata" });
  await watching(2);
  proxy.holdWatches();
  await client.create(WidgetV2, { metadata: key("a"), size: 1 });
  expect(await reader.get(Widget, key("a"))).toMatchObject({ apiVersion: Widget.apiVersion, size: 1 });
  expect(metadata.get(key("a"))?.apiVersion).toBe(Widget.apiVersion);
  await client.delete(WidgetV2, key("a"));
  expect([await reader.get(Widget, key("a")), metadata.get(key("a"))]).toEqual([undefined, undefined]);
});

test("an undeclared read gives the line to add, and sends nothing", async () => {
  const { cache, proxy, key, namespace } = await setUp();
  const reader = cache.reader([{ kind: Secret, names: ["a"], cache: "none" }]);
  await expect(reader.get(ConfigMap, key("a"))).rejects.toThrow("Add .reads(ConfigMap).");
  await expect(reader.get(Secret, key("b"))).rejects.toThrow(
    `Add .reads(Secret, { namespace: "${namespace}", names: ["b"] }).`,
  );
  await expect(reader.list(Secret, { namespace: "other" })).rejects.toThrow(
    'Add .reads(Secret, { namespace: "other" }).',
  );
  await expect(cache.reader([{ kind: Secret, cache: "none" }]).list(Secret)).rejects.toThrow("permits only get");
  expect(proxy.requests).toEqual([]);
  expect(await reader.get(Secret, key("a"))).toBeUndefined();
  expect(proxy.requests).toMatchObject([{ name: "a", watch: false }]);
});

test("several declarations of a kind read as their union", async () => {
  const { cache, set, key, signal } = await setUp();
  for (const name of ["a", "b", "c"]) await set(name, {}, { name });
  const reader = cache.reader([
    { kind: ConfigMap, labelSelector: "name in (a,b)" },
    { kind: ConfigMap, labelSelector: "name=b", cache: "metadata" },
  ]);
  const read = async () => [names(await reader.list(ConfigMap)), await reader.get(ConfigMap, key("c"))];
  expect(await read()).toEqual([["a", "b"], undefined]);
  await cache.catchUp(signal);
  expect(await read()).toEqual([["a", "b"], undefined]);
});

test("with metadata cached, each version that is asked for is fetched once", async () => {
  const { cache, set, key, reads, signal } = await setUp();
  for (const name of ["a", "b"]) await set(name, { v: "1" }, { name });
  const reader = cache.reader([{ kind: ConfigMap, cache: "metadata" }]);
  const fetches = () => reads().flatMap(({ name }) => name || []);
  await cache.catchUp(signal);
  const [, , absent] = await Promise.all(["a", "a", "absent"].map((name) => reader.get(ConfigMap, key(name))));
  expect(absent).toBeUndefined();
  expect(await reader.list(ConfigMap, { labelSelector: "name=a" })).toMatchObject([{ data: { v: "1" } }]);
  expect(fetches()).toEqual(["a"]);
  await set("a", { v: "2" });
  await cache.catchUp(signal);
  expect((await reader.get(ConfigMap, key("a")))?.data).toEqual({ v: "2" });
  expect(fetches()).toEqual(["a", "a"]);
});

test.for(["a relist", "catching up", "a late reply"])(
  "an own object that someone deletes unseen is heard of after %s",
  async (occasion) => {
    const { cache, client, other, proxy, map, key, watching, signal } = await setUp();
    const informer = cache.watch({ kind: ConfigMap });
    const { story } = record(informer);
    await watching();
    proxy.holdWatches();
    const object = await (occasion === "a late reply" ? other : client).create(ConfigMap, map("a"));
    await other.delete(ConfigMap, key("a"));
    if (occasion === "a relist") proxy.breakWatches("expire");
    else await informer.catchUp(signal);
    if (occasion === "a late reply") {
      const request = { verb: "create", kind: ConfigMap, dryRun: false } as const;
      (informer as unknown as InformerHandle).informers[0]!.onWrite({ request, outcome: "stored", object });
    }
    await expect.poll(story, { timeout: 20_000 }).toEqual(["relist +a", "relist -a"]);
    expect(informer.list()).toEqual([]);
  },
);
