import { deepEqual } from "@keelson/api";
import { quotePattern } from "./pattern.ts";
import { below, refuse } from "./location.ts";
import type { Node, SchemaLocation } from "./location.ts";

/** One alternative of a union. */
export interface Branch {
  readonly node: Node;
  /** It is an object that refuses other fields. */
  readonly strict?: boolean;
}

const valueKeywords =
  /^(enum|format|pattern|(min|max)(imum|Length)|exclusiveM(in|ax)imum|multipleOf|allOf|anyOf|oneOf|not)$/;
const advice = "Give each alternative a field of its own, or use z.unknown() and check it in a webhook";

/** The node for a list of allowed values. */
export function enumOf(values: readonly unknown[], location: SchemaLocation): Node {
  const present = values.filter((value) => value !== undefined && value !== null);
  const types = new Set(present.map((value) => (Number.isInteger(value) ? "integer" : typeof value)));
  const [type] = types;
  // The server compares a number with an enum only after cutting it to an integer.
  if (types.size !== 1 || !(type === "string" || type === "integer" || type === "boolean")) {
    refuse(location, "allows values that are not all strings, all integers or all booleans", "Use strings");
  }
  return { type, enum: [...new Set(present)], ...(values.includes(null) && { nullable: true }) };
}

/**
 * One node for a union. A CRD gives each field one type, so the node declares what all branches may hold, and the
 * branches keep only their constraints.
 */
export function unionOf(branches: readonly Branch[], keyword: "anyOf" | "oneOf", location: SchemaLocation): Node {
  const nodes = branches.map(({ node }) => node);
  if (nodes.length === 0) refuse(location, "allows no value but null", "Give it a type");
  if (nodes.length === 1) return nodes[0]!;
  const merged = nodes.every(({ type }) => type === "object")
    ? objectUnion(branches, keyword, location)
    : scalarUnion(nodes, keyword, location);
  return { ...merged, ...(nodes.some(({ nullable }) => nullable) && { nullable: true }) };
}

function scalarUnion(nodes: readonly Node[], keyword: "anyOf" | "oneOf", location: SchemaLocation): Node {
  const types = [...new Set(nodes.map(({ type }) => type ?? "any"))].sort().join(" and ");
  if (!["string", "integer", "number", "boolean", "integer and string"].includes(types)) {
    refuse(location, `is a union of ${types} values, and only integers and strings can share a field`, advice);
  }
  if (types === "integer and string") {
    const [integer, string] = ["integer", "string"].map((type) => {
      const side = nodes.filter((node) => node.type === type);
      return constraintsOf(side.length > 1 ? scalarUnion(side, keyword, location) : side[0]!, location);
    }) as [Node, Node];
    delete integer.format;
    // An enum would bind both types, whereas patterns and bounds each bind their own.
    if (string.enum) {
      const pattern = `^(${string.enum.map((value) => quotePattern(value as string)).join("|")})$`;
      string.allOf = [...(string.allOf ?? []), { pattern }];
      delete string.enum;
    }
    const combined = /"(enum|not|oneOf|format)":/;
    if (combined.test(JSON.stringify([integer, string])) || Object.keys(integer).some((key) => key in string)) {
      refuse(location, "is an integer or a string with limits that would bind both", "Use only bounds and a pattern");
    }
    return { "x-kubernetes-int-or-string": true, ...integer, ...string };
  }
  const parts = nodes.map((node) => constraintsOf(node, location));
  if (keyword === "anyOf") {
    if (parts.some((part) => Object.keys(part).length === 0)) return { type: types };
    if (parts.every((part) => part.enum && Object.keys(part).length === 1)) {
      return { type: types, enum: [...new Set(parts.flatMap((part) => part.enum!))] };
    }
  }
  return { type: types, [keyword]: parts };
}

function objectUnion(branches: readonly Branch[], keyword: "anyOf" | "oneOf", location: SchemaLocation): Node {
  const nodes = branches.map(({ node }) => node);
  const plain = /^(type|properties|required|description|title|nullable|x-kubernetes-preserve-unknown-fields)$/;
  const extra = nodes.flatMap((node) => Object.keys(node)).find((key) => !plain.test(key));
  if (extra)
    refuse(location, `is a union with ${extra} on one alternative`, "Use plain objects, and put rules on the union");
  const names = [...new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))];
  const parts = nodes.map(({ required }): Node => ({ ...(required && { required }) }));
  const properties = names.map((name): [string, Node] => {
    const fields = nodes.map(({ properties = {} }) => (Object.hasOwn(properties, name) ? properties[name] : undefined));
    const present = fields.filter((field) => field !== undefined);
    const here = below(location, `.${name}`);
    for (const [at, { strict }] of branches.entries()) {
      if (fields[at] || !strict) continue;
      if (present.some((field) => "default" in field)) {
        refuse(here, "has a default, which would be given to a strict alternative too", "Use z.object there");
      }
      parts[at]!.not = { anyOf: [...(parts[at]!.not?.anyOf ?? []), { required: [name] }] };
    }
    const first = present[0]!;
    if (present.every((field) => deepEqual({ ...field, description: "" }, { ...first, description: "" }))) {
      return [name, first];
    }
    if (present.some((field) => field.type !== first.type || field.nullable !== first.nullable || "default" in field)) {
      refuse(here, "differs in type or default between the alternatives of a union", advice);
    }
    for (const [at, field] of fields.entries()) {
      if (field) parts[at]!.properties = { ...parts[at]!.properties, [name]: constraintsOf(field, here) };
    }
    const { anyOf: _, ...shared } = scalarUnion(present, "anyOf", here);
    const { description, nullable } = first;
    return [name, { ...shared, ...(description && { description }), ...(nullable && { nullable }) }];
  });
  const required = names.filter((name) => nodes.every((node) => node.required?.includes(name)));
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    ...(nodes.some((node) => node["x-kubernetes-preserve-unknown-fields"]) && {
      "x-kubernetes-preserve-unknown-fields": true,
    }),
    [keyword]: parts,
  };
}

/** What of a scalar's node may stand inside `anyOf`. */
function constraintsOf(node: Node, location: SchemaLocation): Node {
  const { type: _type, description: _description, title: _title, nullable: _nullable, ...rest } = node;
  const extra = Object.keys(rest).find((key) => !valueKeywords.test(key));
  if (extra) refuse(location, `differs between the alternatives of a union, and one has ${extra}`, advice);
  return rest;
}
