import { expect, test } from "vitest";
import type { KubeObject } from "@keelson/api";
import { managedPart } from "../../src/backup/managed-fields.ts";

const condition = (type: string) => ({ [`k:{"type":"${type}"}`]: { ".": {}, "f:status": {} } });
const fields = {
  agent: { "f:status": { ".": {}, "f:conditions": condition("Applied"), "f:nodes": { 'v:"a"': {} }, "f:atomic": {} } },
  operator: { "f:status": { "f:conditions": condition("Ready"), "f:phase": {} } },
};
const object = {
  metadata: { managedFields: Object.entries(fields).map(([manager, fieldsV1]) => ({ manager, fieldsV1 })) },
  status: {
    phase: "Up",
    conditions: ["Ready", "Applied"].map((type) => ({ type, status: "True", reason: "Unowned" })),
    nodes: ["a", "b"],
    atomic: [{ whole: true }],
  },
} as unknown as KubeObject;

test("a manager's part has its fields, its items of shared lists, and its atomic values whole", () => {
  expect(managedPart(object, (manager) => manager === "agent")).toEqual({
    status: { conditions: [{ type: "Applied", status: "True" }], nodes: ["a"], atomic: [{ whole: true }] },
  });
  expect(managedPart(object, () => false)).toEqual({});
});
