import { expect, test } from "vitest";
import type { KubeObject } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { defineIndex, matchesQuery, type Query } from "@keelson/cache";
import { newStore } from "@keelson/cache/test/bare-store";
import { seeded } from "@keelson/controlplane/test/support";
import { Dependencies } from "../../src/triggers/dependencies.ts";

const byApp = defineIndex(ConfigMap, ({ metadata }) => [metadata.labels!.app!]);

function objectOf(name: string, labels: Record<string, string>, namespace = "a", owner = "all") {
  return { metadata: { name, namespace, labels, ownerReferences: [{ uid: owner }] } } as unknown as KubeObject;
}

test("lists and their dependents agree with a plain scan, for any query and any history", () => {
  const random = seeded();
  const labels = ["app", "app", "tier", "tier", "id", ...Array.from({ length: 30 }, (_, at) => `k${at}`)];
  const label = () => random.pick(random.next() < 0.7 ? labels.slice(0, 5) : labels);
  const value = () => random.pick(["1", "2", "3", ""]);
  const some = <T>(make: () => T) => Array.from({ length: random.int(0, 3) }, make);
  const maybe = <T>(choices: T[]) => (random.next() < 0.3 ? random.pick(choices) : undefined);
  const term = () => {
    const [key, set] = [label(), `(${value()},${value()})`];
    return random.pick([
      `${key}=${value()}`,
      `${key}=1`,
      `${key}!=1`,
      `${key} in ${set}`,
      `${key} notin ${set}`,
      key,
      `!${key}`,
      `${key}>1`,
      `${key}<3`,
    ]);
  };
  const [store, dependencies] = [newStore(), new Dependencies()];
  const objects = new Map<string, KubeObject>();
  const queries = new Map<string, Query>();
  for (let step = 0; step < 800; step++) {
    const [name, key] = [`o${random.int(0, 40)}`, `k${random.int(0, 40)}`];
    const pairs = [...some(label), ...some(label)].map((each) => [each, value()]);
    const object = objectOf(name, Object.fromEntries(pairs), random.pick(["a", "b"]), random.pick(["x", "y"]));
    if (random.next() < 0.2) objects.delete(name);
    else objects.set(name, object);
    store.set(name, objects.get(name));

    const query: Query = {
      labelSelector: some(term).join(),
      namespace: maybe(["a", "b"]),
      owner: maybe(["x", "y"]),
      index: maybe([[byApp, value()] as const]),
    };
    dependencies.replace(key, [dependencies.onList(key, ConfigMap, query)]);
    queries.set(key, query);
    if (random.next() < 0.2 && queries.delete(key)) dependencies.dropReads(key);

    const listed = [...objects].filter(([, each]) => matchesQuery(query, each)).map(([name]) => name);
    expect(store.list(query), JSON.stringify(query)).toEqual(listed.sort());
    const woken = [...queries].filter(([, each]) => matchesQuery(each, object)).map(([key]) => key);
    expect([...dependencies.dependentsOf(ConfigMap, object)].sort()).toEqual(woken.sort());
  }
});

const bits = (id: number) => Array.from({ length: 10 }, (_, bit) => [`b${bit}`, `${(id >> bit) & 1}`] as const);

test.each<[string, (id: number) => Query | string, number]>([
  ["a common label, then a rare one", (id) => `app=web,id=${id}`, 1],
  ["a rare label, then a common one", (id) => `id=${id},tier=db`, 1],
  ["labels that are rare only together", (id) => ({ labelSelector: { matchLabels: Object.fromEntries(bits(id)) } }), 1],
  ["sets", (id) => `app in (web,api),id in (${id},none)`, 1],
  ["a set that all share in part", (id) => `app in (web,x${id}),id in (${id},x${id})`, 1],
  ["a label of its own", (id) => `app=web,own-${id}=yes`, 1],
  ["the existence of a label of its own", (id) => `app,own-${id}`, 1],
  ["an absence", (id) => `app=web,!tier,id!=${id}`, 0],
  ["a negation", (id) => `tier notin (a${id},db)`, 0],
  ["a namespace", (id) => ({ namespace: `n${id}`, labelSelector: "app=web" }), 1],
  ["an owner", (id) => ({ owner: `u${id}`, labelSelector: "app=web" }), 1],
  ["a common owner", (id) => ({ owner: "all", labelSelector: `id=${id}` }), 1],
  ["a common index key and a namespace", (id) => ({ index: [byApp, "web"], namespace: `n${id}` }), 1],
  ["a common index key and a label", (id) => ({ index: [byApp, "web"], labelSelector: `id=${id}` }), 1],
])("among 1,000 lists by %s, a change and a list look at little but their matches", (_shape, shape, matches) => {
  const queryOf = (id: number): Query => {
    const query = shape(id);
    return typeof query === "string" ? { labelSelector: query } : query;
  };
  const [store, dependencies] = [newStore(), new Dependencies()];
  const objects = Array.from({ length: 1000 }, (_, id) => {
    const labels = { app: "web", tier: "db", id: `${id}`, [`own-${id}`]: "yes", ...Object.fromEntries(bits(id)) };
    const object = objectOf(`${id}`, labels, `n${id}`, queryOf(id).owner);
    store.set(`${id}`, object);
    dependencies.onList(`${id}`, ConfigMap, queryOf(id));
    return object;
  });
  for (let id = 0; id < 40; id++) expect(store.candidates(queryOf(id))).toHaveLength(matches);

  // Each branch that is tried is a look-up in a map or a set. A spy would itself make those.
  let lookups = 0;
  const [get, has] = [Reflect.get(Map.prototype, "get"), Reflect.get(Set.prototype, "has")];
  const counting = (method: (key: unknown) => unknown) =>
    function (this: unknown, key: unknown) {
      lookups++;
      return method.call(this, key);
    };
  let woken: string[];
  try {
    Reflect.set(Map.prototype, "get", counting(get));
    Reflect.set(Set.prototype, "has", counting(has));
    woken = [...dependencies.dependentsOf(ConfigMap, objects[700]!)];
  } finally {
    Reflect.set(Map.prototype, "get", get);
    Reflect.set(Set.prototype, "has", has);
  }
  expect(woken).toEqual(["700"].slice(0, matches));
  expect(lookups).toBeLessThan(500);
});
