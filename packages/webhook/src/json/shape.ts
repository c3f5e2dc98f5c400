import type { z } from "zod";
import { deepEqual, isFields } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";

/** The structure of a value, in the terms of a CRD's schema. */
export interface Shape {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape | boolean;
  readonly items?: Shape;
  readonly required?: readonly string[];
  readonly default?: unknown;
  readonly nullable?: boolean;
  readonly enum?: readonly unknown[];
  readonly example?: unknown;
  readonly format?: string;
  readonly pattern?: string;
  readonly minLength?: number;
  readonly minItems?: number;
  readonly minimum?: number;
  readonly "x-kubernetes-validations"?: readonly { readonly rule: string }[];
  readonly "x-kubernetes-list-type"?: string;
  readonly "x-kubernetes-list-map-keys"?: readonly string[];
  readonly "x-kubernetes-map-type"?: string;
  readonly "x-kubernetes-embedded-resource"?: boolean;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
}

const anything: Shape = { "x-kubernetes-preserve-unknown-fields": true, nullable: true };
const passedOn = /^(example|x-kubernetes-.*)$/;
const shapes = new WeakMap<Kind, Shape>();

/** Whether an object holds a value of a JSON type that the kind's schema, and so the API server, does not allow. */
export function hasWrongType(kind: Kind, object: unknown): boolean {
  if (!kind.definition) return false;
  // The server discards this status, whatever is in it.
  const checked = kind.status?.subresource ? { ...(object as Fields), status: undefined } : object;
  return !fits(shapeOf(kind), checked);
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

/** Whether a value has the JSON types of a shape. */
export function fits(shape: Shape | boolean | undefined, value: unknown): boolean {
  if (typeof shape !== "object" || shape.type === undefined || value == null) return true;
  if (shape.type === "array") return Array.isArray(value) && value.every((item) => fits(shape.items, item));
  if (shape.type === "integer") return Number.isInteger(value);
  if (shape.type !== "object") return typeof value === shape.type;
  return (
    isFields(value) &&
    Object.keys(value).every((key) => fits(own(shape, key) ?? shape.additionalProperties, value[key]))
  );
}

/** The shape of a field that is declared by name. */
export function own({ properties }: Shape, key: string): Shape | undefined {
  return properties && Object.hasOwn(properties, key) ? properties[key] : undefined;
}

/** The shape of a kind's objects. Anything fits that of a kind without a definition. */
export function shapeOf(kind: Kind): Shape {
  let shape = shapes.get(kind);
  if (!shape) {
    const root = rootOf(kind);
    shapes.set(kind, (shape = { ...root, type: "object", properties: { ...root.properties, metadata: {} } }));
  }
  return shape;
}

function rootOf(kind: Kind): Shape {
  const definition = kind.definition?.();
  if (definition === undefined) return anything;
  if (typeof definition === "string") {
    const crd = JSON.parse(definition) as {
      spec: { versions: { name: string; schema?: { openAPIV3Schema?: Shape } }[] };
    };
    const root = crd.spec.versions.find(({ name }) => name === kind.version)?.schema?.openAPIV3Schema ?? anything;
    return { ...root, "x-kubernetes-validations": undefined };
  }
  const version = definition.versions?.[kind.version] ?? definition;
  const { spec, fields, kstatus = true, preserveUnknownFields } = version;
  const root = objectOf({ ...fields, ...(spec && { spec }) }, (schema) => fromZod(schema, []));
  let status = version.status && fromZod(version.status, []);
  if (kstatus) {
    const conditions = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"], items: anything };
    // A status may hold conditions alone.
    status = { ...status, required: [], properties: { conditions, observedGeneration: {}, ...status?.properties } };
  }
  return {
    ...root,
    properties: { ...root.properties, ...(status && { status }) },
    "x-kubernetes-preserve-unknown-fields": preserveUnknownFields,
  };
}

function fromZod(schema: z.core.$ZodType, parents: readonly z.core.$ZodType[]): Shape {
  const shape = structureOf(schema, parents);
  const meta = ((schema as z.ZodType).meta?.() ?? {}) as Shape;
  const rules = [shape, meta].flatMap((each) => each["x-kubernetes-validations"] ?? []);
  return {
    ...shape,
    ...Object.fromEntries(Object.entries(meta).filter(([keyword]) => passedOn.test(keyword))),
    ...(rules.length > 0 && { "x-kubernetes-validations": rules }),
  };
}

/** Whatever is in doubt, such as a union, gets no type, so that anything fits. */
function structureOf(schema: z.core.$ZodType, parents: readonly z.core.$ZodType[]): Shape {
  if (parents.includes(schema) || parents.length > 200) return anything;
  const inner = (part: z.core.$ZodType): Shape => fromZod(part, [...parents, schema]);
  const { def } = (schema as z.core.$ZodTypes)._zod;
  // A format such as z.email() is its own first check.
  const checks = [def, ...(def.checks ?? []).map((check) => check._zod.def)] as Limit[];
  const limit = (name: string): Limit => checks.findLast(({ check }) => check === name) ?? {};
  if (def.type === "nullable") return { ...inner(def.innerType), nullable: true };
  if (def.type === "default" || def.type === "prefault") return { ...inner(def.innerType), default: def.defaultValue };
  if ("innerType" in def) return inner(def.innerType);
  switch (def.type) {
    case "string": {
      const { format, pattern } = limit("string_format");
      return { type: "string", format, pattern: pattern?.source, minLength: limit("min_length").minimum };
    }
    case "template_literal":
      return { type: "string", pattern: schema._zod.pattern?.source };
    case "number": {
      const { value, inclusive } = limit("greater_than");
      return { type: "number", minimum: value === undefined || inclusive ? value : value + 1 };
    }
    case "boolean":
      return { type: "boolean" };
    case "enum":
    case "literal": {
      const values: unknown[] = [...schema._zod.values!];
      const types = new Set(values.map((value) => typeof value));
      return { ...(types.size === 1 && { type: [...types][0] }), enum: values, nullable: values.includes(null) };
    }
    case "array":
      return { type: "array", items: inner(def.element), minItems: limit("min_length").minimum };
    case "record": {
      const keys = def.keyType._zod.values;
      if (!keys || def.mode === "loose") return { type: "object", additionalProperties: inner(def.valueType) };
      const shape = objectOf(Object.fromEntries([...keys].map((key) => [String(key), def.valueType])), inner);
      return "partial" in def && def.partial ? { ...shape, required: [] } : shape;
    }
    case "object": {
      const open = def.catchall !== undefined && def.catchall._zod.def.type !== "never";
      return { ...objectOf(def.shape, inner), "x-kubernetes-preserve-unknown-fields": open };
    }
    case "lazy":
      return inner((schema as z.core.$ZodLazy)._zod.innerType);
    case "intersection":
      return joined([inner(def.left), inner(def.right)], "some");
    case "union": {
      const options = def.options.filter((option) => !["null", "undefined"].includes(option._zod.def.type));
      return { ...joined(options.map(inner), "every"), nullable: options.length < def.options.length };
    }
    case "custom":
      return (schema as z.ZodType).meta?.()?.["x-keelson-embedded"]
        ? { type: "object", "x-kubernetes-preserve-unknown-fields": true }
        : anything;
    default:
      return anything;
  }
}

/** What a conversion's stand-ins need of zod's checks. */
interface Limit {
  readonly check?: string;
  readonly format?: string;
  readonly pattern?: RegExp;
  readonly minimum?: number;
  readonly value?: number;
  readonly inclusive?: boolean;
}

function objectOf(fields: Readonly<Record<string, z.core.$ZodType>>, inner: (part: z.core.$ZodType) => Shape): Shape {
  const entries = Object.entries(fields);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, part]) => [name, inner(part)])),
    required: entries.filter(([, part]) => part._zod.optin === undefined).map(([name]) => name),
  };
}

/** As in a CRD, one shape has the fields of all. A field is required if some of them, or every one, requires it. */
function joined(parts: readonly Shape[], requiring: "some" | "every"): Shape {
  if (parts.length === 1) return parts[0]!;
  if (parts.every((part) => part.enum)) return { enum: parts.flatMap((part) => part.enum!) };
  if (parts.every((part) => part.items))
    return {
      ...parts[0],
      items: joined(
        parts.map((part) => part.items!),
        requiring,
      ),
    };
  if (!parts.every((part) => part.properties)) {
    const scalar = parts.every(({ type }) => type !== undefined && type !== "object" && type !== "array");
    return scalar ? { ...parts.at(-1), type: undefined } : anything;
  }
  const names = [...new Set(parts.flatMap((part) => Object.keys(part.properties!)))];
  const fieldOf = (name: string): Shape =>
    joined(
      parts.flatMap((part) => own(part, name) ?? []),
      requiring,
    );
  return {
    properties: Object.fromEntries(names.map((name) => [name, fieldOf(name)])),
    required: names.filter((name) => parts[requiring]((part) => part.required?.includes(name))),
    "x-kubernetes-preserve-unknown-fields": parts.some((part) => part["x-kubernetes-preserve-unknown-fields"]),
  };
}
