import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { seeded } from "@keelson/controlplane/test/support";
import { defineIndex, matchesQuery, termsOf } from "../../src/scope/query.ts";
import { Interner } from "../../src/store/intern.ts";
import { Indexer } from "../../src/store/indexer.ts";
import type { Query } from "../../src/types.ts";

const byTeam = defineIndex(ConfigMap, ({ metadata }) => [metadata.labels!.team!]);

test.each<[string, Query]>([
  ["a label", { labelSelector: "team=red" }],
  ["a function", { index: [byTeam, "red"] }],
])("an index by %s is built over several turns, and misses no change made meanwhile", async (_by, query) => {
  const random = seeded();
  const size = 7000;
  const store = new Indexer(new Interner(systemClock), () => {});
  const set = (at: number, team: string | undefined) => {
    const object = { metadata: { name: `${at}`, labels: { team } } } as unknown as KubeObject;
    store.observe(`${at}`, team ? { object, live: true } : undefined, "1");
  };
  for (let at = 0; at < size; at++) set(at, random.pick(["red", "blue"]));

  // Time passes with each look at it, so the slices are the same on any machine.
  let now = 0;
  const time = vi.spyOn(performance, "now").mockImplementation(() => (now += 0.05));
  onTestFinished(() => time.mockRestore());
  let turns = 0;
  const built = store.indexes.prepare(query, termsOf(query), store).then(() => true);
  for (; !(await Promise.race([built, setImmediate(false)])); turns++) {
    for (let count = 0; count < 1000; count++) {
      set(Math.floor(random.next() * size * 1.1), random.pick(["red", "blue", undefined]));
    }
  }
  expect(turns).toBeGreaterThan(1);
  const expected = [...store.observed].filter(([, { object }]) => matchesQuery(query, object)).map(([key]) => key);
  expect([...store.indexes.candidates(query, termsOf(query), store)!].sort()).toEqual(expected.sort());
});
