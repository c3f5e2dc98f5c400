import { expect, test } from "vitest";
import { skippedStages } from "../../src/index.ts";

/** Such as `v1* v2 v3-`, where v1 is stored and v3 is not served. */
const crd = (versions: string, strategy = "Webhook"): any => ({
  spec: {
    conversion: { strategy },
    versions: versions
      .split(" ")
      .map((each) => ({ name: each.slice(0, 2), served: each[2] !== "-", storage: each[2] === "*" })),
  },
});
const rules = (old: string, next: string, strategy?: string) =>
  skippedStages(crd(old), crd(next, strategy)).map(({ version, rule }) => `${version} ${rule}`);

test("each stage may follow the one before, and the one after", () => {
  const stages = ["v1*", "v1* v2-", "v1* v2", "v1 v2*", "v1- v2*", "v2*"];
  for (const [at, stage] of stages.slice(1).entries())
    expect([...rules(stages[at]!, stage), ...rules(stage, stages[at]!)]).toEqual([]);
  expect(rules("v1*", "v1* v2", "None")).toEqual([]);
});

test("a skipped stage is named", () => {
  expect(rules("v1*", "v1* v2")).toEqual(["v2 served-too-early"]);
  expect(rules("v1*", "v1 v2*")).toEqual(["v2 stored-too-early"]);
  expect(rules("v1* v2", "v1- v2*")).toEqual(["v1 retired-too-early"]);
  expect(rules("v1* v2", "v2*")).toEqual(["v1 removed-while-stored"]);
  expect(rules("v1 v2*", "v2*")).toEqual(["v1 removed-while-served"]);
  expect(rules("v1 v2*", "v1- v2*", "None")).toEqual(["v1 conversion-removed"]);
  expect(rules("v1- v2*", "v1- v2*", "None")).toEqual([]);
});

test("a retired version stays until a cluster's CRD says that nothing is stored in it", () => {
  const removing = (storedVersions: string[]) =>
    skippedStages({ ...crd("v1- v2*"), status: { storedVersions } }, crd("v2*")).map(({ rule }) => rule);
  expect([removing(["v1", "v2"]), removing(["v2"])]).toEqual([["removed-while-stored"], []]);
});
