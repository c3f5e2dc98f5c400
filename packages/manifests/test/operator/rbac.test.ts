import * as fc from "fast-check";
import { expect, test } from "vitest";
import { allows } from "@keelson/api";
import { mergeRules } from "../../src/operator/rbac.ts";

const some = (...values: string[]) => fc.subarray(values, { minLength: 1 });
const rule = fc.record({
  namespace: fc.constantFrom(undefined, "a", "b"),
  apiGroups: some("", "apps", "*"),
  resources: some("pods", "pods/status", "*/status", "*"),
  resourceNames: fc.option(fc.subarray(["x", "y"]), { nil: undefined }),
  verbs: some("get", "patch", "*"),
});
const accesses = [undefined, "a", "b"].flatMap((namespace) =>
  ["", "apps", "batch"].flatMap((group) =>
    ["pods", "pods/status", "jobs", "jobs/status"].flatMap((resource) =>
      [undefined, "x", "y"].flatMap((name) =>
        ["get", "patch", "delete"].map((verb) => ({ namespace, group, resource, name, verb })),
      ),
    ),
  ),
);

test("merged rules grant exactly what was declared, whatever its order", async () => {
  await fc.assert(
    fc.property(fc.array(rule, { maxLength: 5 }), (rules) => {
      const merged = mergeRules(rules);
      expect(accesses.filter((access) => allows(merged, access) !== allows(rules, access))).toEqual([]);
      expect(mergeRules(rules.toReversed())).toEqual(merged);
    }),
    { seed: Number(process.env.KEELSON_SEED ?? 1), numRuns: 150 },
  );
});

test("rules that say the same are joined, and those that a wider one covers are dropped", () => {
  expect(
    mergeRules([
      { apiGroups: [""], resources: ["services"], verbs: ["watch", "get"] },
      { apiGroups: [""], resources: ["pods"], verbs: ["watch"] },
      { apiGroups: [""], resources: ["pods"], verbs: ["get"] },
      { apiGroups: [""], resources: ["pods"], resourceNames: ["x"], verbs: ["get", "delete"], namespace: "a" },
      { nonResourceURLs: ["/b", "/a"], verbs: ["get"] },
    ]),
  ).toEqual([
    { nonResourceURLs: ["/a", "/b"], verbs: ["get"] },
    { apiGroups: [""], resources: ["pods", "services"], verbs: ["get", "watch"] },
    { apiGroups: [""], resources: ["pods"], resourceNames: ["x"], verbs: ["delete"], namespace: "a" },
  ]);
});
