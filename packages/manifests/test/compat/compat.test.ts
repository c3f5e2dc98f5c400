import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { breakingChanges } from "../../src/compat/compat.ts";
import { readCrd } from "../../src/compat/read.ts";
import { crdOf } from "../../src/crd/crd.ts";
import type { Crd } from "../../src/crd/crd.ts";
import { cases, crdWith } from "./cases.ts";

const found = (old: Crd, next?: Crd) =>
  breakingChanges([readCrd(old)], next ? [next] : []).map(({ rule, path }) => [rule, path].join(" ").trim());
const thing = (options: object = {}) =>
  crdOf(defineKind({ group: "a.example", version: "v1", kind: "Thing", spec: z.object({ a: z.int() }), ...options }));
const converting = (crd: Crd): Crd => ({ ...crd, spec: { ...crd.spec, conversion: { strategy: "Webhook" } } });

test("each change to a schema gets its verdict, and no schema differs from itself", () => {
  for (const [title, each] of Object.entries(cases)) {
    const [old, next] = [crdWith("a.example", { v1: each.old }), crdWith("a.example", { v1: each.next })];
    expect(found(old, next), title).toEqual(each.found);
    expect([...found(old, old), ...found(next, next)], title).toEqual([]);
  }
});

test("names, scope, subresources and selectable fields may come but not go", () => {
  const scale = { specReplicasPath: ".spec.a", statusReplicasPath: ".status.observedGeneration" };
  const rich = thing({ shortNames: ["th"], scale, selectableFields: [".spec.a"] });
  expect(found(thing(), rich)).toEqual([]);
  expect(found(rich, thing())).toEqual(["name-changed", "subresource-changed", "selectable-field-removed .spec.a"]);
  expect(found(thing(), thing({ scope: "Cluster" }))).toEqual(["scope-changed"]);
  expect(found(thing(), thing({ statusSubresource: false }))).toEqual(["subresource-changed .status"]);
  expect(found(thing({ statusSubresource: false }), thing())).toEqual(["subresource-changed .status"]);
  expect(found(thing())).toEqual(["crd-removed"]);
});

test("a status may gain an optional field but no required one, and a union a variant", () => {
  const status = (more = {}) => thing({ status: z.object({ a: z.int(), ...more }) });
  expect(found(status(), status({ b: z.int().optional() }))).toEqual([]);
  expect(found(status(), status({ b: z.int() }))).toEqual(["alternatives-changed .status"]);
  const variant = (name: string) => z.object({ type: z.literal(name), [name]: z.string() });
  const union = (...more: string[]) =>
    thing({ spec: z.discriminatedUnion("type", [variant("a"), ...more.map(variant)]) });
  expect(found(union("b"), union("b", "c"))).toEqual([]);
  expect(found(union("b", "c"), union("b"))).toContain("field-removed .spec.c");
});

test("a version may go one stage at a time, forward or back", () => {
  const other = { spec: z.object({ a: z.int() }) };
  const stages = [
    thing(),
    converting(thing({ versions: { v2: other } })),
    converting(thing({ version: "v2", versions: { v1: { ...other, deprecated: true } } })),
    converting(thing({ version: "v2", versions: { v1: { ...other, served: false } } })),
    thing({ version: "v2" }),
  ] as const;
  const introduced = converting(thing({ versions: { v2: { ...other, served: false } } }));
  expect([...found(stages[0], introduced), ...found(introduced, stages[1])]).toEqual([]);
  expect(found(stages[0], stages[1])).toEqual(["served-too-early"]);
  for (const at of [1, 2, 3]) expect(found(stages[at]!, stages[at + 1]), `stage ${at}`).toEqual([]);
  for (const at of [2, 3]) expect(found(stages[at]!, stages[at - 1]), `back from ${at}`).toEqual([]);
  expect(found(stages[0], stages[2])).toEqual(["stored-too-early"]);
  expect(found(stages[1], stages[3])).toEqual(["retired-too-early", "version-unserved"]);
  expect(found(stages[1], stages[4])).toEqual(["removed-while-stored"]);
  expect(found(stages[2], stages[4])).toEqual(["removed-while-served"]);
});

test("a version that differs from the stored one needs a conversion", () => {
  const both = thing({ versions: { v2: { spec: z.object({ a: z.int(), b: z.int().optional() }) } } });
  expect(found(thing(), both)).toEqual(["versions-differ .spec.b"]);
  expect(found(thing(), converting(both))).toEqual(["served-too-early"]);
  expect(found(both, both)).toEqual([]);
});

test("an old CRD is read as the server reads it, or refused with the place", () => {
  const old = (a: object) => crdWith("a.example", { v1: { type: "object", properties: { default: a } } });
  expect(found(old({ type: "integer", required: null }), old({ type: "integer" }))).toEqual([]);
  expect(() => readCrd(old({ type: "integer", maximum: "5" }))).toThrow(/things.a.example.*properties.default.maximum/);
});
