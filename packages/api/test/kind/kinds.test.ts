import { createHash } from "node:crypto";
import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import * as api from "../../src/index.ts";
import { CoreEvent, Deployment } from "../../src/kinds.ts";
import type { Lease, NetworkPolicyIngressRule } from "../../src/kinds.ts";

const names = { group: "example.com", version: "v1", kind: "Policy" } as const;
const Policy = api.defineKind({
  ...names,
  spec: z.object({ size: z.int().default(1), tags: z.array(z.enum(["a"])) }),
  versions: { v2: { kstatus: false, fields: { data: z.string() } } },
});

test("a defined kind has zod's input type on write and its output type on read", () => {
  type Read = api.ObjectOf<typeof Policy>;
  expectTypeOf<Read["spec"]["size"]>().toEqualTypeOf<number>();
  expectTypeOf<Read["metadata"]["namespace"]>().toEqualTypeOf<string>();
  expectTypeOf<Read>().toExtend<api.InputOf<typeof Policy>>();
  expectTypeOf<{ spec: { tags: readonly "a"[] } }>().toExtend<api.InputOf<typeof Policy>>();
  expectTypeOf<api.ObjectOf<typeof Policy.versions.v2>["data"]>().toEqualTypeOf<string>();
  expect(Policy).toMatchObject({ plural: "policies", status: { fields: ["conditions", "observedGeneration"] } });
  expect([Policy.versions.v2.apiVersion, Policy.versions.v2.status]).toEqual(["example.com/v2", undefined]);
});

test("built-in kinds are typed as on the wire", () => {
  expectTypeOf<Deployment>().toExtend<api.InputOf<typeof Deployment>>();
  expectTypeOf<Lease["spec"]["renewTime"]>().toEqualTypeOf<string | undefined>();
  expectTypeOf<keyof NetworkPolicyIngressRule>().toEqualTypeOf<"from" | "ports">();
  expect([Deployment.group, Deployment.status?.subresource, CoreEvent.apiVersion]).toEqual(["apps", true, "v1"]);
});

test("check names the field and not its value", () => {
  const errors = Policy.check({ spec: { tags: ["a", "secret"] } });
  expect(errors.map(({ field }) => field)).toEqual(["spec.tags[1]"]);
  expect(JSON.stringify(errors)).not.toContain("secret");
});

test("bad names and misspelt options are refused", () => {
  expect(() => api.defineKind({ ...names, group: "example" })).toThrow("with a dot");
  expect(() => api.defineKind({ ...names, plural: "Policies" })).toThrow('the plural "Policies"');
  expect(() => api.defineKind({ ...names, shortnames: [] })).toThrow('no option "shortnames"');
});

test("a condition set follows its worst dependent, and times move only with the status", () => {
  const set = api.conditionSet("Ready", ["A", "B"]);
  const first = set.summarize(api.setCondition(undefined, { type: "B", status: "False", reason: "No" }, 0), 0);
  expect(first.map(({ type, status }) => type + status)).toEqual(["AUnknown", "BFalse", "ReadyFalse"]);
  const second = set.summarize(api.setCondition(first, { type: "A", status: "True" }, 5000), 5000);
  expect(api.findCondition(second, "Ready")).toMatchObject({
    reason: "No",
    lastTransitionTime: "1970-01-01T00:00:00Z",
  });
});

test("JSON helpers ignore key order and keep a __proto__ key as data", () => {
  expect(api.digest({ 9: 1, 10: [], a: undefined })).toBe(createHash("sha256").update('{"10":[],"9":1}').digest("hex"));
  const value = api.deepFreeze(JSON.parse('{"__proto__":{"a":1}}') as object);
  expect(JSON.stringify(api.copy(value))).toBe('{"__proto__":{"a":1}}');
  expect([api.deepEqual({ a: 1, b: undefined }, { a: 1 }), api.deepEqual(value, {})]).toEqual([true, false]);
});
