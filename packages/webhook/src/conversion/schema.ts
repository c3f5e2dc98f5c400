// What the API server does to an object by its schema. A conversion must foresee it, to know what would be lost.
import { copy, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { own } from "../json/shape.ts";
import type { Shape } from "../json/shape.ts";

/** The shape of what a schema says nothing of. It is kept whole. */
export const opaque: Shape = { "x-kubernetes-preserve-unknown-fields": true, nullable: true };

const identity = new Set(["apiVersion", "kind", "metadata"]);

/** An object's own field. */
export function fieldOf(value: unknown, key: string): unknown {
  return isFields(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The keys of any of these objects, in the order in which the server sends them. */
export function keysOf(...values: readonly unknown[]): string[] {
  return [...new Set(values.flatMap((value) => (isFields(value) ? Object.keys(value) : [])))].sort();
}

/** An object with a value for each key, less those that are `undefined`. */
export function objectFrom(keys: readonly string[], valueOf: (key: string) => unknown): Fields {
  return Object.fromEntries(keys.map((key) => [key, valueOf(key)] as const).filter(([, value]) => value !== undefined));
}

/** The shape of a field, unless the server would drop that field. */
export function shapeAt(shape: Shape, key: string): Shape | undefined {
  if (shape["x-kubernetes-embedded-resource"] && identity.has(key)) return opaque;
  const { additionalProperties: others, properties, type } = shape;
  const named = own(shape, key);
  if (named) return key === "metadata" && Object.keys(named).length === 0 ? opaque : named;
  if (typeof others === "object") return others;
  return others || shape["x-kubernetes-preserve-unknown-fields"] || !(properties || type) ? opaque : undefined;
}

/** The fields that tell a list's items apart. None for a set, and `undefined` for a list that is replaced whole. */
export function listKeysOf(shape: Shape): readonly string[] | undefined {
  return shape["x-kubernetes-list-type"] === "set" ? [] : shape["x-kubernetes-list-map-keys"];
}

/**
 * A value as the server would keep it, with sorted keys and no `null` that the schema forbids. A field that the schema
 * lacks stays only if `keeps` says so.
 */
export function pruned(shape: Shape, value: unknown, keeps: (key: string) => boolean): unknown {
  if (value === null) return shape.nullable ? null : undefined;
  if (Array.isArray(value)) return value.map((item) => pruned(shape.items ?? opaque, item, keeps) ?? null);
  // What is not plain JSON is left for `assertWritable` to name.
  if (!isFields(value) || Object.prototype.toString.call(value) !== "[object Object]") return value;
  return objectFrom(keysOf(value), (key) => {
    const inner = shapeAt(shape, key) ?? (keeps(key) ? opaque : undefined);
    return inner && pruned(inner, value[key], keeps);
  });
}

/** A value with the schema's defaults. */
export function defaulted(shape: Shape, value: unknown): unknown {
  if (value === undefined) return shape.default === undefined ? value : defaulted(shape, copy(shape.default));
  if (Array.isArray(value)) return shape.items ? value.map((item) => defaulted(shape.items!, item)) : value;
  if (!isFields(value) || !(shape.properties ?? shape.additionalProperties)) return value;
  return objectFrom(keysOf(value, shape.properties), (key) =>
    defaulted(shapeAt(shape, key) ?? opaque, fieldOf(value, key)),
  );
}

/** The names of a value's fields, at any depth, that its schema lacks. A later release's CRD has them. */
export function unknownNames(shape: Shape, value: unknown, names: Set<string> = new Set()): Set<string> {
  if (shape === opaque) return names;
  if (Array.isArray(value)) for (const item of value) unknownNames(shape.items ?? opaque, item, names);
  for (const key of isFields(value) ? Object.keys(value) : []) {
    const inner = shapeAt(shape, key);
    if (inner) unknownNames(inner, fieldOf(value, key), names);
    else names.add(key);
  }
  return names;
}

/** `result`, with the fields of `source` that its schema does not name put back wherever their parent still is. */
export function withUnknown(shape: Shape, source: unknown, result: unknown): unknown {
  if (!shape.properties || !isFields(source) || !isFields(result)) return result;
  const entries = Object.entries(result).map(([key, value]) => {
    const inner = own(shape, key);
    return [key, inner ? withUnknown(inner, fieldOf(source, key), value) : value];
  });
  const unknown = Object.entries(source).filter(([key]) => !own(shape, key) && !Object.hasOwn(result, key));
  return Object.fromEntries([...entries, ...unknown]);
}
