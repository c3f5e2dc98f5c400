import type { JSONSchemaProps as Schema } from "@keelson/api/kinds";
import type { Crd } from "../../src/crd/crd.ts";

/** A change to the schema of `.spec`, what compat says of it, and specs that the old schema accepts. */
export interface Case {
  readonly old: Schema;
  readonly next: Schema;
  /** `rule path` for each finding. */
  readonly found: readonly string[];
  /** Where something is found, the first of these is refused or changed by the new schema. Otherwise none is. */
  readonly specs: readonly object[];
}

const object = (properties: Record<string, Schema>, more: Schema = {}): Schema => ({
  type: "object",
  properties,
  ...more,
});
const [text, integer] = [{ type: "string" }, { type: "integer" }];
const open = { "x-kubernetes-preserve-unknown-fields": true };
const list = (items: Schema, more: Schema = {}): Schema => ({ type: "array", items, ...more });
const map = (values: Schema): Schema => ({ type: "object", additionalProperties: values });
const rules = (...all: string[]): Schema => ({ "x-kubernetes-validations": all.map((rule) => ({ rule })) });

/** A change to the field `a`. */
function field(old: Schema, next: Schema, found: string, ...values: unknown[]): Case {
  const [rule, below = ""] = found.split(" ");
  const specs = values.map((a) => (a === undefined ? {} : { a }));
  return { old: object({ a: old }), next: object({ a: next }), found: found ? [`${rule} .spec.a${below}`] : [], specs };
}

const either = (...names: string[]): Schema =>
  object({ x: text, y: text, z: text }, { anyOf: names.map((name) => ({ required: [name] })) });

// oxfmt-ignore
export const cases: Record<string, Case> = {
  "a new optional field": field(object({ x: text }), object({ x: text, y: text }), "", { x: "1" }),
  "a new description": field(text, { ...text, description: "New", title: "A" }, "", "x"),
  "a removed field": field(object({ x: text, y: text }), object({ x: text }), "field-removed .y", { y: "1" }),
  "a removed field named like a method": field(object({ constructor: text }), object({}), "field-removed .constructor", { constructor: "1" }),
  "a field removed from items": field(list(object({ "x.y": text })), list(object({})), 'field-removed [*]["x.y"]', [{ "x.y": "1" }]),
  "a field removed from a map's values": field(map(object({ x: text })), map(object({})), "field-removed [*].x", { k: { x: "1" } }),
  "a field that is now kept as unknown": field(object({ x: text }), object({}, open), "", { x: "1" }),
  "fields that become a map": field(object({ x: text }), map(text), "", { x: "1" }),
  "a map that becomes fields": field(map(text), object({ x: text }), "unknown-fields-pruned", { y: "1" }),
  "unknown fields that are pruned": field(object({}, open), object({}), "unknown-fields-pruned", { y: 1 }),
  "an unknown field that gets a type": field(object({}, open), object({ x: text }, open), "field-declared .x", { x: 1 }),
  "another type": field(text, integer, "type-changed", "x"),
  "an integer or string that becomes a string": field({ "x-kubernetes-int-or-string": true }, text, "type-changed", 1),
  "the two spellings of an integer or string": field({ "x-kubernetes-int-or-string": true }, { "x-kubernetes-int-or-string": true, anyOf: [integer, text] }, "", 1, "x"),
  "a field that becomes required": field(object({ x: text }), object({ x: text }, { required: ["x"] }), "field-required .x", {}),
  "a new required field": field(object({}), object({ x: text }, { required: ["x"] }), "field-required .x", {}),
  "a required field that had a default": field(object({ x: { ...text, default: "d" } }), object({ x: { ...text, default: "d" } }, { required: ["x"] }), "", {}),
  "a required field within a new optional one": field(object({}), object({ x: object({ y: text }, { required: ["y"] }) }), "", {}),
  "a field that becomes optional": field(object({ x: text }, { required: ["x"] }), object({ x: text }), "", { x: "1" }),
  "a lower maximum": field({ ...integer, maximum: 5 }, { ...integer, maximum: 4 }, "bound-tightened", 5),
  "a minimum of zero": field(integer, { ...integer, minimum: 0 }, "bound-tightened", -1),
  "wider bounds": field({ ...integer, minimum: 1, maximum: 5 }, { ...integer, minimum: 0 }, "", 1, 5),
  "a bound that becomes exclusive": field({ type: "number", minimum: 1 }, { type: "number", minimum: 1, exclusiveMinimum: true }, "bound-tightened", 1),
  "the same bound, spelled as exclusive": field({ ...integer, maximum: 4 }, { ...integer, maximum: 5, exclusiveMaximum: true }, "", 4),
  "the bounds of int32, spelled out": field({ ...integer, format: "int32" }, { ...integer, format: "int64", minimum: -(2 ** 31), maximum: 2 ** 31 - 1 }, "", -(2 ** 31), 2 ** 31 - 1),
  "a shorter string": field(text, { ...text, maxLength: 1 }, "bound-tightened", "xx"),
  "a least length of zero": field(text, { ...text, minLength: 0 }, "", ""),
  "more items": field(list(text), list(text, { minItems: 1 }), "bound-tightened", []),
  "fewer keys": field(map(text), { ...map(text), maxProperties: 1 }, "bound-tightened", { x: "", y: "" }),
  "a coarser multiple": field({ ...integer, multipleOf: 2 }, { ...integer, multipleOf: 4 }, "bound-tightened", 2),
  "a finer multiple": field({ ...integer, multipleOf: 4 }, { ...integer, multipleOf: 2 }, "", 4),
  "a new enum": field(text, { ...text, enum: ["x"] }, "enum-narrowed", "y"),
  "a value removed from an enum": field({ ...text, enum: ["x", "y"] }, { ...text, enum: ["x"] }, "enum-narrowed", "y"),
  "a value added to an enum": field({ ...text, enum: ["y", "x"] }, { ...text, enum: ["x", "y", "z"] }, "", "x", "y"),
  "a value removed within allOf": field({ ...text, allOf: [{ enum: ["x", "y"] }] }, { ...text, allOf: [{ enum: ["x"] }] }, "enum-narrowed", "y"),
  "an enum that moves into allOf": field({ ...text, enum: ["x"] }, { ...text, allOf: [{ enum: ["x", "y"] }] }, "", "x"),
  "another pattern": field({ ...text, pattern: "^x" }, { ...text, pattern: "^xx" }, "pattern-changed", "x"),
  "no more pattern": field({ ...text, pattern: "^x" }, text, "", "x"),
  "a new format": field(text, { ...text, format: "date-time" }, "format-changed", "x"),
  "a new default": field(text, { ...text, default: "d" }, "default-changed", undefined),
  "another default": field({ ...integer, default: 0 }, { ...integer, default: 1 }, "default-changed", undefined),
  "no more default": field({ type: "boolean", default: false }, { type: "boolean" }, "default-changed", undefined),
  "no more null": field({ ...text, nullable: true }, text, "nullable-changed", null),
  "a list that becomes a set": field(list(text), list(text, { "x-kubernetes-list-type": "set" }), "merging-changed", ["x", "x"]),
  "a list that is said to be atomic": field(list(text), list(text, { "x-kubernetes-list-type": "atomic" }), "", ["x", "x"]),
  "a new rule": field(integer, { ...integer, ...rules("self > 1") }, "rule-added", 1),
  "rules that go or move": field({ ...integer, ...rules("self > 1", "self < 9", "self != 5") }, { ...integer, ...rules("self <  9", "self > 1") }, "", 2),
  "one alternative fewer": field(either("x", "y"), either("x"), "alternatives-changed", { y: "" }),
  "one alternative more": field(either("x", "y"), either("z", "y", "x"), "", { x: "" }, { y: "" }),
  "a new not": field(text, { ...text, not: { enum: ["x"] } }, "alternatives-changed", "x"),
  "a keyword without a rule of its own": field(object({}, open), object({}, { ...open, "x-kubernetes-embedded-resource": true }), "unknown-change", {}),
};

/** A CRD with these versions, of which the first is stored. */
export function crdWith(group: string, specs: Record<string, Schema>): Crd {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${group}` },
    spec: {
      group,
      scope: "Cluster",
      names: { kind: "Thing", plural: "things" },
      versions: Object.entries(specs).map(([name, spec], at) => ({
        name,
        served: true,
        storage: at === 0,
        schema: { openAPIV3Schema: object({ spec }) },
      })),
    },
  };
}
