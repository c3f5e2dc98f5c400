import { parseSelector } from "keelson/api";
import { expect, test } from "vitest";
import { readTarget } from "../src/target.ts";
import { faultOf, overlap } from "../src/validation.ts";
import { winnerFor } from "../src/winner.ts";

const created = Date.parse("2030-01-01T00:00:00Z");
const valid = { observedGeneration: 1, conditions: [{ type: "Valid", status: "True" }] };

function target(name: string, spec: object, status: object = valid) {
  const creationTimestamp = new Date(created).toISOString();
  const metadata = { namespace: "ns", name, uid: name, resourceVersion: "1", generation: 1, creationTimestamp };
  return readTarget({ apiVersion: "example.com/v1", kind: "Config", metadata, spec, status });
}

const onNodes = (nodeNames: string[], lastDuration?: string) => ({ ephemeralSelector: { nodeNames, lastDuration } });

test.for([
  ["pool=a", "pool in (a,b)", true],
  ["pool=a", "pool=b", false],
  ["pool!=a", "pool!=b", true],
  ["pool!=a", "pool", true],
  ["pool!=a", "pool=b", true],
  ["pool!=a", "pool=a", false],
  ["pool notin (a,b)", "pool in (b,c)", true],
  ["pool=a", "pool", true],
  ["pool", "pool", false],
] as const)("%s and %s overlap: %s", ([a, b, expected]) => {
  expect(overlap(parseSelector(a), parseSelector(b), ["pool"])).toBe(expected);
  expect(overlap(parseSelector(b), parseSelector(a), ["pool"])).toBe(expected);
});

test("selectors overlap only if they do on every key", () => {
  const keys = ["pool", "zone"];
  expect(overlap(parseSelector("pool=a,zone=x"), parseSelector("pool=a,zone=y"), keys)).toBe(false);
  expect(overlap(parseSelector("pool=a"), parseSelector("zone=y"), keys)).toBe(true);
});

test.for([
  [{ nodeLabelSelector: "pool=b" }, undefined],
  [onNodes(["n2"], "1h30m"), undefined],
  [{}, "ns/global"],
  [{ priority: "high" }, "at priority"],
  [{ nodeLabelSelector: "pool=a" }, "ns/a"],
  [onNodes(["n1", "n2"], "1h"), "ns/n1"],
  [{ nodeLabelSelector: "pool=b", ...onNodes(["n2"], "1h") }, "not both"],
  [{ nodeLabelSelector: "pool=b", ...onNodes([], "1h") }, "only for a target with nodeNames"],
  [onNodes([], "1h"), "only for a target with nodeNames"],
  [onNodes(["n2"]), "needs a lastDuration"],
  [onNodes(["n2"], "soon"), "soon"],
  [{ nodeLabelSelector: "pool in a" }, "Invalid label selector"],
  [{ nodeLabelSelector: "zone=x" }, "the label zone"],
  [{ nodeLabelSelector: "pool=b", priority: 2 }, "no selector at priority 2"],
] as const)("the fault of %j is %s", ([spec, words]) => {
  const others = [
    target("global", {}),
    target("a", { nodeLabelSelector: "pool=a" }),
    target("n1", onNodes(["n1"], "1h")),
  ];
  const fault = faultOf(target("new", spec), others, {
    targetType: { group: "example.com", version: "v1", resource: "configs" },
    nodeLabelSelectorAllowedKeyList: [{ priority: 0, keyList: ["pool"] }],
  });
  expect(fault).toEqual(words && expect.stringContaining(words));
});

test.for([
  ["nothing is in doubt", target("x", { nodeLabelSelector: "pool=b" }), "ns/a"],
  ["another target is not current", target("x", { nodeLabelSelector: "pool=b" }, {}), undefined],
  ["there is a tie", target("x", { nodeLabelSelector: "pool" }), undefined],
  ["a selector does not parse", target("x", { nodeLabelSelector: "(" }), undefined],
  ["the best is invalid", target("x", onNodes(["n1"]), { observedGeneration: 1 }), undefined],
  ["the best has expired", target("x", onNodes(["n1"], "1s")), undefined],
] as const)("the winner when %s", ([, other, key]) => {
  const targets = [target("global", {}), target("a", { nodeLabelSelector: "pool=a" }), other];
  expect(winnerFor({ name: "n1", labels: { pool: "a" } }, targets, created + 1000)?.key).toBe(key);
});

test("a malformed target keeps no node from the global one", () => {
  const targets = [target("global", {}), target("odd", { priority: "high" }, { observedGeneration: 1 })];
  expect(winnerFor({ name: "n1" }, targets, created)?.key).toBe("ns/global");
});
