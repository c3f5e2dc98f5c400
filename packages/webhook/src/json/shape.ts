import type { z } from "zod";
import { deepEqual, isFields } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";

/** The structure of a value, in the terms of a CRD's schema. */
interface Shape {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape | boolean;
  readonly items?: Shape;
  readonly "x-kubernetes-validations"?: readonly { readonly rule: string }[];
  readonly "x-kubernetes-list-map-keys"?: readonly string[];
}

const shapes = new WeakMap<Kind, Shape>();

/** Whether an object holds a value of a JSON type that the kind's schema, and so the API server, does not allow. */
export function hasWrongType(kind: Kind, object: unknown): boolean {
  if (!kind.definition) return false;
  // The server discards this status, whatever is in it.
  const checked = kind.status?.subresource ? { ...(object as Fields), status: undefined } : object;
  return !fits(shapeOf(kind), checked);
}

/** `result`, with the fields of `source` that its kind does not know put back wherever their parent still is. */
export function keepUnknownFields(kind: Kind, source: Fields, result: Fields): Fields {
  return kind.definition ? (withUnknown(shapeOf(kind), source, result) as Fields) : result;
}

/** Whether an update changes a value that the kind's schema fixes with a rule such as `self == oldSelf`. */
export function changesImmutableField(kind: Kind, old: Fields, next: Fields): boolean {
  return kind.definition !== undefined && breaks(shapeOf(kind), old, next);
}

/** As in the API server, a rule compares only values that both objects have. */
function breaks(shape: Shape | boolean | undefined, old: unknown, next: unknown): boolean {
  if (typeof shape !== "object" || old == null || next == null || old === next) return false;
  for (const { rule } of shape["x-kubernetes-validations"] ?? []) {
    const [, first, path = "", second] = /^\s*(self|oldSelf)((?:\.\w+)*)\s*==\s*(self|oldSelf)\2\s*$/.exec(rule) ?? [];
    const steps = path.split(".").slice(1);
    const at = (value: unknown): unknown => steps.reduce((part, key) => (part as Fields | undefined)?.[key], value);
    if (first !== second && !deepEqual(at(old), at(next))) return true;
  }
  const keys = shape["x-kubernetes-list-map-keys"];
  if (keys && Array.isArray(old) && Array.isArray(next)) {
    const keyOf = (item: Fields | null): string => JSON.stringify(keys.map((key) => item?.[key]));
    const before = new Map(old.map((item: Fields) => [keyOf(item), item]));
    return next.some((item: Fields) => breaks(shape.items, before.get(keyOf(item)), item));
  }
  return (
    isFields(old) &&
    isFields(next) &&
    Object.keys(next).some((key) => breaks(own(shape, key) ?? shape.additionalProperties, old[key], next[key]))
  );
}

function fits(shape: Shape | boolean | undefined, value: unknown): boolean {
  if (typeof shape !== "object" || shape.type === undefined || value == null) return true;
  if (shape.type === "array") return Array.isArray(value) && value.every((item) => fits(shape.items, item));
  if (shape.type === "integer") return Number.isInteger(value);
  if (shape.type !== "object") return typeof value === shape.type;
  return (
    isFields(value) &&
    Object.keys(value).every((key) => fits(own(shape, key) ?? shape.additionalProperties, value[key]))
  );
}

function withUnknown(shape: Shape, source: unknown, result: unknown): unknown {
  if (!shape.properties || !isFields(source) || !isFields(result)) return result;
  const entries = Object.entries(result).map(([key, value]) => {
    const inner = own(shape, key);
    return [key, inner && Object.hasOwn(source, key) ? withUnknown(inner, source[key], value) : value];
  });
  const unknown = Object.entries(source).filter(([key]) => !own(shape, key) && !Object.hasOwn(result, key));
  return Object.fromEntries([...entries, ...unknown]);
}

function own({ properties }: Shape, key: string): Shape | undefined {
  return properties && Object.hasOwn(properties, key) ? properties[key] : undefined;
}

function shapeOf(kind: Kind): Shape {
  let shape = shapes.get(kind);
  if (!shape) shapes.set(kind, (shape = { type: "object", properties: { ...topLevelOf(kind), metadata: {} } }));
  return shape;
}

function topLevelOf(kind: Kind): Shape["properties"] {
  const definition = kind.definition!();
  if (typeof definition === "string") {
    const crd = JSON.parse(definition) as {
      spec: { versions: { name: string; schema?: { openAPIV3Schema?: Shape } }[] };
    };
    return crd.spec.versions.find(({ name }) => name === kind.version)?.schema?.openAPIV3Schema?.properties;
  }
  const { spec, status, fields } = definition.versions?.[kind.version] ?? definition;
  const schemas = Object.entries({ ...fields, ...(spec && { spec }), ...(status && { status }) });
  return Object.fromEntries(schemas.map(([name, schema]) => [name, fromZod(schema, [])]));
}

function fromZod(schema: z.core.$ZodType, parents: readonly z.core.$ZodType[]): Shape {
  const shape = structureOf(schema, parents);
  const meta = ((schema as z.ZodType).meta?.() ?? {}) as Shape;
  const rules = [shape, meta].flatMap((each) => each["x-kubernetes-validations"] ?? []);
  const keys = meta["x-kubernetes-list-map-keys"];
  return {
    ...shape,
    ...(rules.length > 0 && { "x-kubernetes-validations": rules }),
    ...(keys && { "x-kubernetes-list-map-keys": keys }),
  };
}

/** Whatever is in doubt, such as a union, gets a shape that anything fits. */
function structureOf(schema: z.core.$ZodType, parents: readonly z.core.$ZodType[]): Shape {
  if (parents.includes(schema)) return {};
  const inner = (part: z.core.$ZodType): Shape => fromZod(part, [...parents, schema]);
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ("innerType" in def) return inner(def.innerType);
  switch (def.type) {
    case "string":
    case "number":
    case "boolean":
      return { type: def.type };
    case "enum":
    case "literal": {
      const types = new Set(Object.values(def.type === "enum" ? def.entries : def.values).map((value) => typeof value));
      return types.size === 1 ? { type: [...types][0] } : {};
    }
    case "array":
      return { type: "array", items: inner(def.element) };
    case "record":
      return { type: "object", additionalProperties: inner(def.valueType) };
    case "object": {
      const properties = Object.entries(def.shape).map(([name, part]) => [name, inner(part)] as const);
      return { type: "object", properties: Object.fromEntries(properties) };
    }
    case "custom":
      return (schema as z.ZodType).meta?.()?.["x-keelson-embedded"] ? { type: "object" } : {};
    default:
      return {};
  }
}
