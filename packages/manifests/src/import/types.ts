import type { JSONSchemaProps } from "@keelson/api/kinds";

/** Whether a type describes objects as they are read, with defaults filled in, or as they are written. */
export type Side = "read" | "write";

/** Text as a doc comment that it cannot end, or nothing. */
export function docComment(text: string | undefined, indent: string): string {
  if (typeof text !== "string" || !text.trim()) return "";
  const lines = text
    .trim()
    .replaceAll("*/", "*\\/")
    .replaceAll("@", "&#64;")
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .map((line) => line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").trimEnd());
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${indent} *${line && ` ${line}`}\n`).join("")}${indent} */\n`;
}

/** The members of an object's type, one a line. `fixed` ones are written as given, in place of the schema's. */
export function membersOf(
  schema: JSONSchemaProps,
  side: Side,
  indent: string,
  fixed: Readonly<Record<string, string>> = {},
): string {
  const lines = Object.values(fixed).map((member) => `${indent}readonly ${member};\n`);
  const properties = schema.properties ?? {};
  for (const name of new Set([...Object.keys(properties), ...(schema.required ?? [])])) {
    if (Object.hasOwn(fixed, name)) continue;
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field) continue;
    const defaulted = field.default !== undefined && field.default !== null;
    const present = defaulted ? side === "read" : schema.required?.includes(name);
    const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
    const type = typeOf(field, side, indent);
    lines.push(`${docComment(field.description, indent)}${indent}readonly ${key}${present ? "" : "?"}: ${type};\n`);
  }
  const others = schema.additionalProperties;
  if (typeof others === "object" && lines.length === 0) {
    lines.push(`${indent}readonly [key: string]: ${typeOf(others, side, indent)};\n`);
  } else if (others || schema["x-kubernetes-preserve-unknown-fields"]) {
    lines.push(`${indent}readonly [key: string]: unknown;\n`);
  }
  return lines.join("");
}

function typeOf(schema: JSONSchemaProps, side: Side, indent: string): string {
  const type = presentTypeOf(schema, side, indent);
  return schema.nullable && type !== "unknown" ? `${type} | null` : type;
}

function presentTypeOf(schema: JSONSchemaProps, side: Side, indent: string): string {
  const values = schema.enum?.filter((value) => value !== null);
  if (values?.length && values.every((value) => typeof value !== "object")) {
    return [...new Set(values.map((value) => JSON.stringify(value)))].join(" | ");
  }
  if (schema["x-kubernetes-int-or-string"]) return "number | string";
  switch (schema.type) {
    case "string":
    case "boolean":
      return schema.type;
    case "integer":
    case "number":
      return "number";
    case "array": {
      const open = schema["x-kubernetes-preserve-unknown-fields"] && { "x-kubernetes-preserve-unknown-fields": true };
      const item = typeOf({ ...schema.items, ...open }, side, indent);
      return /^\w+$/.test(item) ? `readonly ${item}[]` : `readonly (${item})[]`;
    }
    case "object": {
      const envelope = { apiVersion: "apiVersion: string", kind: "kind: string", metadata: "metadata?: $_InputMeta" };
      const members = membersOf(schema, side, `${indent}  `, schema["x-kubernetes-embedded-resource"] ? envelope : {});
      return members ? `{\n${members}${indent}}` : "{ readonly [key: string]: never }";
    }
    default:
      return "unknown";
  }
}
