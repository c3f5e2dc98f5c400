import { expect, test } from "vitest";
import { z } from "zod";
import { exampleOf } from "@keelson/api";
import { placeholderOf } from "../../src/schema/placeholder-value.ts";

test.each<[RegExp, number]>([
  [/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/, 5],
  [/^sha256:[a-f0-9]{64}$/, 0],
  [/^v\d+\.\d+\.\d+(?:-rc\d)?$/, 8],
  [/^(?<unit>https|ssh):\/\/[^/]+\/.+$/, 0],
  [/^(\d+(\.\d+)?(ms|s|m|h))+$/, 0],
  [/^[A-Z]{2,3}-\w+?\]$/, 10],
  [/needle/, 9],
  [z.regexes.uuid(), 0],
])("an example of %s is found", (pattern, minLength) => {
  const example = exampleOf(pattern.source, "", minLength);
  expect(example).toMatch(pattern);
  expect(example.length).toBeGreaterThanOrEqual(minLength);
});

test.each<[object, unknown]>([
  [{ type: "integer", minimum: 0, exclusiveMinimum: true }, 1],
  [{ type: "integer", maximum: -3 }, -3],
  [{ type: "number", minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true }, 0.5],
  [{ type: "integer", minimum: 7, multipleOf: 5 }, 10],
  [{ type: "array", minItems: 1, items: { type: "boolean" } }, [false]],
  [{ type: "string", enum: ["Running", "Unknown"] }, "Unknown"],
  [{ type: "string", nullable: true }, null],
  [{ type: "object", required: ["a"], properties: { a: { type: "string" }, b: { type: "string" } } }, { a: "" }],
])("the placeholder for %j is %j", (schema, value) => {
  expect(placeholderOf(schema)).toEqual(value);
});
