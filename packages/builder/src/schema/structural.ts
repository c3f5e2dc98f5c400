// What the API server does to a value under a CRD's structural schema.
import { deepEqual, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { field, keysOf } from "../util/diff.ts";

/** `undefined` stands for a part of which nothing is known, and which is taken to keep anything. */
export type Schema = JSONSchemaProps | undefined;

/** The schema of one field of an object. */
export function schemaOf(schema: Schema, key: string): Schema {
  const node = field(schema?.properties, key) ?? schema?.additionalProperties;
  return isFields(node) ? node : undefined;
}

/** Whether an object's field is stored, rather than pruned. */
export function keeps(schema: Schema, key: string): boolean {
  if (schema?.type !== "object" || schema["x-kubernetes-preserve-unknown-fields"]) return true;
  return Boolean(schema.additionalProperties) || field(schema.properties, key) !== undefined;
}

/**
 * What would be stored if `before` were changed to `value`: without the nulls that are not allowed, and with defaults.
 * `before` may be trimmed, so outside a list, which is written whole, only a field that it has gets its default.
 */
export function asStored(schema: Schema, value: unknown, before: unknown, inList = false): unknown {
  if (!schema || deepEqual(value, before)) return value;
  if (Array.isArray(value)) return value.map((item) => asStored(schema.items, item, undefined, true));
  if (!isJsonObject(value)) return value;
  const others = inList ? schema.properties : before;
  const entries = keysOf(isFields(others) ? others : {}, value).map((key) => {
    const [node, given] = [schemaOf(schema, key), field(value, key)];
    const absent = given === undefined || (given === null && node !== undefined && !node.nullable);
    return [key, absent ? node?.default : asStored(node, given, field(before, key), inList)];
  });
  return Object.fromEntries(entries);
}

/** A value without its null fields, as Go's types read it. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, part]) => (part === null ? [] : [[key, withoutNulls(part)]])),
  );
}

/** Not a `Date` or the like, which is sent as text. */
function isJsonObject(value: unknown): value is Fields {
  return isFields(value) && typeof value.toJSON !== "function";
}
