import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import type { KubeObject } from "@keelson/api";
import { Baseline } from "../../src/explore/compare.ts";
import type { EndState } from "../../src/explore/state.ts";

function object(kind: string, name: string, fields: object = {}, metadata: object = {}): KubeObject {
  const stamps = { uid: randomUUID(), resourceVersion: randomUUID(), creationTimestamp: new Date().toISOString() };
  return { apiVersion: "v1", kind, metadata: { namespace: "ns", name, ...stamps, ...metadata }, ...fields };
}

function state(objects: KubeObject[], outside: unknown = null): EndState {
  return { objects, outside, names: new Map(), generated: new Map() };
}

function differences(first: KubeObject[], second: KubeObject[], faulty: KubeObject[], ignore?: (string | RegExp)[]) {
  const baseline = new Baseline("ns", ignore);
  expect([baseline.learn(state(first)), baseline.learn(state(second))]).toEqual([[], []]);
  return baseline.differences(state(faulty)).map(({ text }) => text);
}

test("times, uids and generations do not count, even where the clean runs agree on them", () => {
  const at = (time: string, generation: number, observedGeneration = generation) => [
    object(
      "Site",
      "a",
      { status: { message: `since ${time} by ${randomUUID()}`, observedGeneration } },
      { generation },
    ),
  ];
  const clean = at("2030-01-01T00:00:00Z", 2);
  expect(differences(clean, clean, at("2030-01-01T00:00:07.5+01:00", 3))).toEqual([]);
  expect(differences(clean, clean, at("2030-01-01T00:00:00Z", 3, 2))).toEqual([
    "Site a: status.observedGeneration is out of date, but current without the fault",
  ]);
});

test("conditions are compared by type, in any order", () => {
  const site = (...pairs: [string, string][]) => [
    object("Site", "a", { status: { conditions: pairs.map(([type, status]) => ({ type, status })) } }),
  ];
  const clean = site(["Ready", "True"], ["Stalled", "False"]);
  expect(differences(clean, clean, site(["Stalled", "False"], ["Ready", "True"]))).toEqual([]);
  expect(differences(clean, clean, site(["Ready", "False"], ["Stalled", "True"]))).toEqual([
    'Site a: status.conditions[Ready].status is "False", but "True" without the fault',
    'Site a: status.conditions[Stalled].status is "True", but "False" without the fault',
  ]);
});

test("random names and values are left out, but not their number or their neighbours", () => {
  const run = (count: number, phase = "Done") => {
    const names = Array.from({ length: count }, () => `t-${randomUUID().slice(0, 8)}`);
    const trials = names.map((name) => object("Trial", name, { spec: { rate: Math.random(), phase } }));
    return [...trials, object("Search", "s", { status: { note: `the best is ${names[0]}`, by: { [names[0]!]: 1 } } })];
  };
  expect(differences(run(3), run(3), run(3))).toEqual([]);
  expect(differences(run(3), run(3), run(4))).toEqual(["Trial *: 4, but 3 without the fault"]);
  expect(differences(run(1), run(1), run(1, "Lost"))).toEqual([
    'Trial *: spec.phase is "Lost", but "Done" without the fault',
  ]);
});

test("clean runs may not differ in the number of objects", () => {
  const baseline = new Baseline("ns");
  baseline.learn(state([object("Pod", "a")]));
  expect(baseline.learn(state([])).map(({ text }) => text)).toEqual(["Pod a: none, but 1 in another"]);
});

test("a Secret's values are compared but never shown", () => {
  const secret = (value: string) => [object("Secret", "s", { data: { password: value } })];
  expect(differences(secret("c2VzYW1l"), secret("c2VzYW1l"), secret("b3RoZXI="))).toEqual([
    expect.stringMatching(/^Secret s: data.password is \(hidden \w{8}\), but \(hidden \w{8}\) without the fault$/),
  ]);
});

test("ignore takes beginnings and patterns", () => {
  const site = (n: number) => [object("Site", "a", { status: { tries: n, polls: n, size: n } })];
  expect(differences(site(1), site(1), site(2), ["Site a: status.tries", /polls$/g])).toEqual([
    "Site a: status.size is 2, but 1 without the fault",
  ]);
});

test("random keys are left out, but not the fixed ones beside them", () => {
  const map = (fixed: object) => [object("ConfigMap", "m", { data: { [`k${Math.random()}`]: "v", ...fixed } })];
  expect(differences(map({ a: "1" }), map({ a: "1" }), map({ a: "1" }))).toEqual([]);
  expect(differences(map({ a: "1" }), map({ a: "1" }), map({}))).toEqual([
    'ConfigMap m: data.a is absent, but "1" without the fault',
  ]);
});

test("the volume that the server adds to each Pod is left out", () => {
  const pod = (suffix: string) => [object("Pod", "p", { spec: { volumes: [{ name: `kube-api-access-${suffix}` }] } })];
  expect(differences(pod("aaaaa"), pod("aaaaa"), pod("bbbbb"))).toEqual([]);
});

test("notes and the harness's own marks are no change", () => {
  const annotations = { "testing.keelson.dev/collected": "true", "notes.keelson.dev/disk": "{}" };
  const before = state([object("CustomResourceDefinition", "a")]);
  const after = state([object("CustomResourceDefinition", "a", {}, { annotations })]);
  expect(new Baseline("ns").drift(before, after, (text) => text)).toEqual([]);
});
