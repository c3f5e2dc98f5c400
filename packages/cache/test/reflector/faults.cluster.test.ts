import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import { startControlPlane, type ControlPlane, type Fault } from "@keelson/controlplane";
import { rounds, seeded, until } from "@keelson/controlplane/test/support";
import { defineIndex } from "../../src/index.ts";
import { names, record, setUp } from "../support.ts";

let plane: ControlPlane;
beforeAll(async () => void (plane = await startControlPlane({ controllerManager: false })));
afterAll(() => plane.stop());

const requestFaults: Fault[] = [
  { type: "status", code: 429 },
  { type: "status", code: 410 },
  { type: "status", code: 500 },
  { type: "status", code: 503 },
  { type: "delay", ms: 50 },
  { type: "cut" },
  { type: "tear" },
];

test("through random writes, faults and restarts the cache converges, and reads never go behind own writes", async () => {
  const random = seeded();
  const { cache, client, other, proxy, namespace, key, map, signal } = await setUp({ plane });
  const byColour = defineIndex(ConfigMap, ({ metadata }) => [metadata.labels?.colour ?? ""]);
  const views = [{}, { labelSelector: "colour=red" }, { cache: "metadata" as const }].map((options) => {
    const declaration = { kind: ConfigMap, ...options };
    const informer = cache.watch(declaration);
    return { options, informer, reader: cache.reader([declaration]), history: record(informer) };
  });
  const ownVersions = new Map<string, number>();
  const ownDeletions = new Set<string>();
  client.onWrite((report) => {
    if (report.outcome === "deleted" && report.uid) ownDeletions.add(report.uid);
    if (report.outcome !== "stored") return;
    ownVersions.set(report.object.metadata.name, Number(report.object.metadata.resourceVersion));
  });

  const write = async (writer: Client) => {
    const name = `map-${random.int(0, 7)}`;
    const object = map(name, { v: String(random.next()) }, { colour: random.pick(["red", "blue"]) });
    await (random.next() < 0.3 ? writer.delete(ConfigMap, key(name)) : writer.apply(ConfigMap, object)).catch(() => {});
    for (const { informer, reader } of views) {
      for (const read of [informer.get(key(name)), await reader.get(ConfigMap, key(name)).catch(() => undefined)]) {
        if (!read) continue;
        expect(Number(read.metadata.resourceVersion)).toBeGreaterThanOrEqual(ownVersions.get(name) ?? 0);
        expect(ownDeletions.has(read.metadata.uid)).toBe(false);
      }
    }
  };
  let release = () => {};
  const faults = [
    () => proxy.breakWatches(random.pick(["cut", "end", "expire", "tear"] as const)),
    () => proxy.inject(({ method }) => method === "GET", random.pick(requestFaults), { times: random.int(1, 3) }),
    () => proxy.inject(({ watch }) => watch, { type: "expire" }, { times: 1 }),
    () => proxy.inject(({ method }) => method !== "GET", { type: "loseReply" }, { times: 1 }),
    () => proxy.cut(),
    () => (release(), (release = proxy.holdWatches())),
    () => release(),
    () => void sleep(random.int(1, 100)).then(proxy.stall()),
    () => void cache.catchUp(signal),
  ];

  for (let round = 0; round < rounds(6, 120); round++) {
    for (let step = 0; step < 40; step++) {
      if (random.next() < 0.25) random.pick(faults)();
      await write(random.pick([client, other]));
    }
    if (round % 15 === 2) {
      await plane.compact();
      await plane.restartApiServer(round % 2 === 0 ? "SIGKILL" : "SIGTERM");
      await until(() => other.apply(ConfigMap, map("restarts", { round: String(round) })));
    }
    proxy.heal();

    // Catching up repairs a cache, so every other round it must get there unaided.
    if (round % 2 === 1) await cache.catchUp(signal);
    for (const { options, informer, history } of views) {
      const { items } = await until(() =>
        other.list(ConfigMap, { namespace, ...options, metadataOnly: "cache" in options }),
      );
      const expected = items.map((item) => ({ ...item, metadata: { ...item.metadata, managedFields: undefined } }));
      const heard = () => [...history.state.keys()].sort().map((each) => history.state.get(each));
      if (round % 2 === 0)
        await expect.poll(() => [heard(), informer.list()], { timeout: 60_000 }).toEqual([expected, expected]);
      expect([heard(), informer.list()]).toEqual([expected, expected]);
      const red = items.filter(({ metadata }) => metadata.labels?.colour === "red");
      expect(names(informer.list({ index: [byColour, "red"] }))).toEqual(names(red));
    }
  }
});

test("a list whose snapshot expires between pages starts over, and a large store catches up", async () => {
  const { cache, proxy, set, other, key, signal } = await setUp({ plane });
  for (let batch = 0; batch < 17; batch++) {
    await Promise.all(
      Array.from({ length: 30 }, (_, at) => other.create(ConfigMap, { metadata: key(`m-${batch}-${at}`) })),
    );
  }
  const expiry = proxy.inject(({ query }) => String(new URLSearchParams(query)).includes("continue="), {
    type: "status",
    code: 410,
  });
  const informer = cache.watch({ kind: ConfigMap });
  const { changes } = record(informer);
  await informer.whenSynced(signal);
  expect([expiry.hits, changes.length]).toEqual([1, 510]);
  await set("late");
  await informer.catchUp(signal);
  expect(informer.list()).toHaveLength(511);
});

// After etcd is restored from a snapshot, the version of the last list lies in the server's future.
test.for(["catching up", "an outage"])("a server that has gone back in time is noticed on %s", async (occasion) => {
  const { cache, client, proxy, set, watching, signal } = await setUp({ plane });
  const pages = client.pages.bind(client);
  client.pages = async function* (kind: never, options: never) {
    client.pages = pages;
    for await (const page of pages(kind, options)) yield { ...page, resourceVersion: "999999999" };
  } as never;
  const informer = cache.watch({ kind: ConfigMap });
  const { story } = record(informer);
  await watching();
  await set("a");
  if (occasion === "catching up") await informer.catchUp(signal);
  else {
    proxy.inject(({ watch }) => watch, { type: "status", code: 503 }, { times: 1 });
    proxy.cut();
  }
  await expect.poll(story, { timeout: 30_000 }).toEqual(["relist +a"]);
});
