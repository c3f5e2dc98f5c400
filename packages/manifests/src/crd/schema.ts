import { z } from "zod";
import { deepEqual } from "@keelson/api";
import type { ValidationRule } from "@keelson/api/kinds";
import { embeddedSchema } from "./embedded.ts";
import { below, needsWebhook, refuse } from "./location.ts";
import type { Node, SchemaLocation } from "./location.ts";
import { applyChecks, applyPattern } from "./scalars.ts";
import { enumOf, unionOf } from "./unions.ts";

type Schema = z.core.$ZodType;

const adviceByType: Readonly<Record<string, string>> = {
  date: "Use z.iso.datetime()",
  bigint: "Use z.int(), or a string for numbers beyond 2^53",
  set: "Use field.listSet",
  map: "Use z.record",
  tuple: "Use an object, or z.array(…).length(n)",
  pipe: "Objects are read as they are stored, so convert the value where it is used",
  transform: "Objects are read as they are stored, so convert the value where it is used",
  catch: "Use .default(), and let the server refuse bad values",
};
const passedOn = /^(description|title|example|externalDocs|format|(min|max)Properties|x-kubernetes-.*)$/;

/** The structural schema that accepts what a zod schema accepts. */
export function nodeOf(schema: Schema, outer: SchemaLocation): Node {
  if (outer.within.includes(schema) || outer.within.length > 200) {
    refuse(outer, "contains itself, and a CRD cannot", "Use z.unknown() or z.looseObject({}) where it recurs");
  }
  const location = { ...outer, within: [...outer.within, schema] };
  const { "x-keelson-embedded": embedded, ...meta } = z.globalRegistry.get(schema) ?? {};
  const node = typeof embedded === "string" ? embeddedSchema(embedded, location) : bareNodeOf(schema, location);
  applyChecks(node, schema, location);
  const rules = [
    ...(node["x-kubernetes-validations"] ?? []),
    ...((meta["x-kubernetes-validations"] ?? []) as ValidationRule[]),
  ];
  Object.assign(node, Object.fromEntries(Object.entries(meta).filter(([keyword]) => passedOn.test(keyword))));
  if (rules.length > 0) node["x-kubernetes-validations"] = rules;
  finishList(node, location);
  // The server looks for null in an enum and never finds it, but skips combinators for null.
  if (node.nullable && node.enum) {
    node.allOf = [...(node.allOf ?? []), { enum: node.enum }];
    delete node.enum;
  }
  return node;
}

/** The node of an object with these fields. */
export function objectOf(shape: Readonly<Record<string, Schema>>, location: SchemaLocation): Node {
  const fields = Object.entries(shape).filter(([, schema]) => !isAbsent(schema));
  const required = fields.filter(([, schema]) => schema._zod.optin === undefined).map(([name]) => name);
  const properties = fields.map(([name, schema]) => {
    const here = below(location, location.path ? `.${name}` : name);
    return [
      name,
      nodeOf(schema, name === "status" && !location.path ? { ...here, refinements: "status" } : here),
    ] as const;
  });
  return {
    type: "object",
    ...(fields.length > 0 && { properties: Object.fromEntries(properties) }),
    ...(required.length > 0 && { required }),
  };
}

function defOf(schema: Schema): z.core.$ZodTypes["_zod"]["def"] {
  return (schema as z.core.$ZodTypes)._zod.def;
}

/** `z.undefined().optional()` and the like, for which pruning is exact. */
function isAbsent(schema: Schema): boolean {
  const def = defOf(schema);
  return def.type === "optional" && ["never", "undefined"].includes(defOf(def.innerType).type);
}

function bareNodeOf(schema: Schema, location: SchemaLocation): Node {
  const def = defOf(schema);
  if ("coerce" in def && def.coerce)
    refuse(location, "is coerced, but objects are read as they are stored", "Drop z.coerce");
  switch (def.type) {
    case "string":
    case "number":
    case "boolean":
      return { type: def.type };
    case "any":
    case "unknown":
    case "custom":
      return { "x-kubernetes-preserve-unknown-fields": true, nullable: true };
    case "enum":
    case "literal":
      return enumOf([...schema._zod.values!], location);
    case "template_literal": {
      const node = { type: "string" };
      applyPattern(node, schema._zod.pattern!, location);
      return node;
    }
    case "optional":
    case "nonoptional":
    case "readonly":
      return nodeOf(def.innerType, location);
    case "nullable":
      return { ...nodeOf(def.innerType, location), nullable: true };
    case "lazy":
      return nodeOf((schema as z.core.$ZodLazy)._zod.innerType, location);
    case "default":
    case "prefault":
      return { ...nodeOf(def.innerType, location), default: defaultOf(def, location) };
    case "array":
      return { type: "array", items: nodeOf(def.element, below(location, "[*]")) };
    case "object":
      return openObjectOf(def, location);
    case "record":
      return recordOf(def, location);
    case "intersection":
      return intersectionOf(nodeOf(def.left, location), nodeOf(def.right, location), location);
    case "union": {
      const options = def.options.filter((option) => !["null", "undefined"].includes(defOf(option).type));
      const branches = options.map((option) => ({
        node: nodeOf(option, location),
        strict: catchallOf(option) === "never",
      }));
      const node = unionOf(
        branches,
        def.inclusive === false && !("discriminator" in def) ? "oneOf" : "anyOf",
        location,
      );
      return def.options.some((option) => defOf(option).type === "null") ? { ...node, nullable: true } : node;
    }
    default:
      return refuse(
        location,
        `is a ${def.type === "pipe" ? "transform or pipe" : def.type}, which a CRD cannot express`,
        adviceByType[def.type] ?? "Use a type that JSON has",
      );
  }
}

function catchallOf(schema: Schema): string | undefined {
  const def = defOf(schema);
  return def.type === "object" && def.catchall ? defOf(def.catchall).type : undefined;
}

function openObjectOf({ shape, catchall }: z.core.$ZodObjectDef, location: SchemaLocation): Node {
  const node = objectOf(shape, location);
  const others = catchall ? defOf(catchall).type : "never";
  if (!catchall || others === "never") return node;
  if (others !== "unknown" && others !== "any") {
    if (!node.properties) return { ...node, additionalProperties: nodeOf(catchall, below(location, "[*]")) };
    needsWebhook(location, "has both named fields and a catchall");
  }
  return { ...node, "x-kubernetes-preserve-unknown-fields": true };
}

function recordOf({ keyType, valueType, ...options }: z.core.$ZodRecordDef, location: SchemaLocation): Node {
  const { values } = keyType._zod;
  const loose = options.mode === "loose";
  const partial = "partial" in options && options.partial;
  if (values && !loose) {
    const value = partial ? z.optional(valueType) : valueType;
    return objectOf(Object.fromEntries([...values].map((key) => [String(key), value])), location);
  }
  const { description: _, ...key } = nodeOf(keyType, below(location, "'s key"));
  if (!deepEqual(key, { type: "string" })) {
    needsWebhook(location, "limits its keys");
    if (loose) return { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  }
  return { type: "object", additionalProperties: nodeOf(valueType, below(location, "[*]")) };
}

function intersectionOf(left: Node, right: Node, location: SchemaLocation): Node {
  const shared = (a: object = {}, b: object = {}): string[] => Object.keys(a).filter((key) => Object.hasOwn(b, key));
  const mergeable = /^(type|properties|required|description|x-kubernetes-preserve-unknown-fields)$/;
  if (
    [left, right].some((node) => node.type !== "object" || node.additionalProperties || node.nullable) ||
    shared(left, right).some((keyword) => !mergeable.test(keyword)) ||
    shared(left.properties, right.properties).some(
      (name) => !deepEqual(left.properties![name], right.properties![name]),
    )
  ) {
    refuse(
      location,
      "is an intersection of more than objects with separate fields",
      "Write one schema, as .extend() does",
    );
  }
  const required = [...new Set([...(left.required ?? []), ...(right.required ?? [])])];
  const properties = { ...left.properties, ...right.properties };
  return { ...left, ...right, properties, ...(required.length > 0 && { required }) };
}

function defaultOf(def: z.core.$ZodDefaultDef | z.core.$ZodPrefaultDef, location: SchemaLocation): unknown {
  const [value, again] = [def.defaultValue, def.defaultValue];
  if (!deepEqual(value, again)) {
    refuse(location, "has a default that changes, and a CRD holds one value", "Set it in a mutating webhook");
  }
  const parsed = z.safeParse(def.innerType, value);
  if (!parsed.success) {
    refuse(
      location,
      `has a default that its own schema refuses (${parsed.error.issues[0]!.message})`,
      "Correct either one",
    );
  }
  if (parsed.data === undefined || parsed.data === null) {
    refuse(location, `has the default ${String(parsed.data)}, which a CRD ignores`, "Use .optional()");
  }
  return JSON.parse(JSON.stringify(parsed.data));
}

function finishList(node: Node, location: SchemaLocation): void {
  const { items } = node;
  if (!items || !["map", "set"].includes(node["x-kubernetes-list-type"] ?? "")) return;
  if (items.nullable) refuse(location, "is a list map or set whose items may be null", "Drop .nullable()");
  if (node["x-kubernetes-list-type"] === "set") {
    if (items.type === "object") node.items = { ...items, "x-kubernetes-map-type": "atomic" };
    if (items.type === "array") node.items = { ...items, "x-kubernetes-list-type": "atomic" };
    return;
  }
  for (const name of node["x-kubernetes-list-map-keys"] ?? []) {
    const key = items.properties?.[name];
    const here = below(location, `[*].${name}`);
    if (!key || key.nullable || key.type === "object" || key.type === "array") {
      refuse(here, "is a key of its list but not a string, number or boolean", "Choose another key");
    }
    if (!items.required?.includes(name) && key.default === undefined) {
      refuse(here, "is a key of its list but may be absent", "Make it required, or give it a default");
    }
  }
}
