import { randomBytes, randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import type { KubeObject } from "@keelson/api";
import { Baseline } from "../../src/explore/compare.ts";
import type { EndState } from "../../src/explore/state.ts";

const generators = {
  hex: () => randomBytes(12).toString("hex"),
  uuid: () => randomUUID(),
  base64: () => randomBytes(18).toString("base64"),
};

function object(kind: string, name: string, fields: object): KubeObject {
  const metadata = { namespace: "ns", name, uid: randomUUID(), resourceVersion: "7", creationTimestamp: "" };
  return { apiVersion: "v1", kind, metadata, ...fields };
}

const secret = (name: string, password: string) => object("Secret", name, { data: { password: btoa(password) } });

function state(objects: KubeObject[], outside: unknown = null, history: KubeObject[] = []): EndState {
  return { objects, outside, history, names: new Map(), generated: new Map() };
}

/** What is said of a run with a fault, where another like the clean ones passes. */
function differences(clean: () => EndState, faulty: EndState, ignore?: string[]): string[] {
  const baseline = new Baseline("ns", ignore);
  for (let runs = 0; runs < 2; runs++) expect(baseline.learn(clean())).toEqual([]);
  expect(baseline.differences(clean())).toEqual([]);
  return baseline.differences(faulty).map(({ text }) => text);
}

test.for(Object.entries(generators))("%s values that agree in clean runs must agree under a fault", ([, random]) => {
  const shapes = [
    (a: string, b: string) => state([secret("a", a), secret("b", b)]),
    (a: string, b: string) => state([secret("a", `x://${a}@here`), secret("b", `password=${b};`)]),
    (a: string, b: string) => state([secret("a", a)], { users: [{ name: "app", password: b }] }),
    (a: string, b: string) => state([secret("a", a)], { password: btoa(b) }),
    (a: string, b: string) => state([object("Db", "a", { status: { id: a } })], { [b]: { size: 1 } }),
  ];
  for (const shape of shapes) {
    const clean = (value = random()) => shape(value, value);
    const [a, b] = [random(), random()];
    const found = differences(clean, shape(a, b));
    expect(found).toEqual([expect.stringContaining("does not agree with")]);
    expect(found.join()).not.toContain(a);
    expect(differences(clean, shape(a, b), ["Secret a", "Db a"])).toEqual([]);
  }
});

test("values that are independent in clean runs are left alone", () => {
  const clean = () => state([secret("a", generators.hex()), secret("b", generators.hex())]);
  expect(differences(clean, clean())).toEqual([]);
});

test("a value is generated no more often than in clean runs, and does not go missing", () => {
  const generated = (times: number) => {
    const history = Array.from({ length: times }, () => secret("a", generators.uuid()));
    return state(history.slice(-1), null, history);
  };
  expect(differences(() => generated(1), generated(2))).toEqual([
    "Secret a: data.password was generated 2 times, but once without the fault",
  ]);
  expect(differences(() => generated(2), generated(3))).toHaveLength(1);
  expect(differences(() => generated(2), generated(1))).toEqual([]);
  expect(differences(() => generated(1), state([object("Secret", "a", {})]))).toEqual([
    "Secret a: data.password has 0 values, but 1 without the fault",
  ]);
});

test("what is outside under random ids is counted and compared", () => {
  const listed = (count: number) => state([], { ids: Array.from({ length: count }, generators.hex) });
  expect(differences(() => listed(1), listed(2))).toEqual(["state: ids[] has 2 values, but 1 without the fault"]);
  const keyed = (size: number) => state([], { [generators.hex()]: { size } });
  expect(differences(() => keyed(1), keyed(2))).toEqual(['state: ["*"].size is 2, but 1 without the fault']);
});

test("copies of times, uids and versions are not generated values", () => {
  const copies = (times: number) => {
    const history = Array.from({ length: times }, () => {
      const made = object("Db", "a", {});
      return { ...made, status: { uid: made.metadata.uid, at: Date.now() - Math.random() * 1e6 } };
    });
    return state(history.slice(-1), null, history);
  };
  expect(differences(() => copies(1), copies(2))).toEqual([]);
});
