import { exampleOf, isFields } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { schemaOf } from "./structural.ts";
import type { Schema } from "./structural.ts";

const ofFormat: Readonly<Record<string, string>> = {
  "date-time": "1970-01-01T00:00:00Z",
  date: "1970-01-01",
  duration: "0s",
  uuid: "00000000-0000-4000-8000-000000000000",
  uuid4: "00000000-0000-4000-8000-000000000000",
  ipv4: "0.0.0.0",
  ipv6: "::",
  cidr: "0.0.0.0/32",
  mac: "00:00:00:00:00:00",
  hostname: "unknown.invalid",
  uri: "https://unknown.invalid",
  email: "unknown@unknown.invalid",
  byte: "AA==",
};

/** The emptiest value that a schema accepts, CEL rules aside. */
export function placeholderOf(schema: Schema): unknown {
  if (!schema) return "";
  if (schema.nullable) return null;
  if (schema.default !== undefined) return schema.default;
  const narrowed = (schema.anyOf ?? schema.oneOf)?.[0];
  const node: JSONSchemaProps = Object.assign({}, ...(schema.allOf ?? []), narrowed, schema);
  if (node.enum) {
    return node.enum.find((each) => typeof each === "string" && /^$|unknown|pending/i.test(each)) ?? node.enum[0];
  }
  switch (node.type) {
    case "boolean":
      return false;
    case "integer":
    case "number":
      return numberOf(node);
    case "array":
      return Array.from({ length: node.minItems ?? 0 }, () => placeholderOf(node.items));
    case "string":
      return textOf(node);
    default: {
      const required = [...(node.required ?? []), ...(narrowed?.required ?? [])];
      const values = required.map((key) => [
        key,
        placeholderOf({ ...schemaOf(node, key), ...schemaOf(narrowed, key) }),
      ]);
      return isFields(node.properties) || node.type === "object" ? Object.fromEntries(values) : "";
    }
  }
}

function numberOf(node: JSONSchemaProps): number {
  const { minimum = -Infinity, maximum = Infinity, multipleOf: step = 1 } = node;
  const fits = (value: number): boolean =>
    (node.exclusiveMinimum ? value > minimum : value >= minimum) &&
    (node.exclusiveMaximum ? value < maximum : value <= maximum);
  const [low, high] = [Math.ceil(minimum / step) * step, Math.floor(maximum / step) * step];
  const candidates = minimum >= 0 ? [0, low, low + step] : [0, high, high - step];
  return candidates.find(fits) ?? (minimum + maximum) / 2;
}

function textOf({ format = "", pattern, minLength = 0 }: JSONSchemaProps): string {
  const plain = Object.hasOwn(ofFormat, format) ? ofFormat[format]! : "0".repeat(minLength);
  return pattern === undefined ? plain : exampleOf(pattern, plain, minLength);
}
