import { expect, test } from "vitest";
import { matchesFields } from "../../src/scope/field-selector.ts";

const fresh = (value: unknown) => JSON.parse(JSON.stringify(value));

test.for([
  ["type=a\\,b", true],
  ["type!=a\\,b", false],
  ["spec.nodeName=,spec.size==3", true],
  ["spec.nodeName=n", false],
  ["spec.unschedulable=false", undefined],
  ["status.successful=1", undefined],
] as const)("the field selector %s gives %s", ([selector, verdict]) => {
  expect(matchesFields(selector, fresh({ type: "a,b", spec: { size: 3 } }))).toBe(verdict);
});
