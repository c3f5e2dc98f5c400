import type { z } from "zod";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { PatternError, patternsOf, quotePattern } from "./pattern.ts";
import { needsWebhook, refuse } from "./location.ts";
import type { Node, SchemaLocation } from "./location.ts";

type Check = z.core.$ZodChecks["_zod"]["def"];

const safe = Number.MAX_SAFE_INTEGER;
const numberFormats: Record<string, Node> = {
  safeint: { type: "integer", format: "int64", minimum: -safe, maximum: safe },
  int32: { type: "integer", format: "int32", minimum: -(2 ** 31), maximum: 2 ** 31 - 1 },
  uint32: { type: "integer", format: "int64", minimum: 0, maximum: 2 ** 32 - 1 },
  float32: { minimum: -3.4028234663852886e38, maximum: 3.4028234663852886e38 },
  float64: {},
};

/** String formats for which zod runs code rather than a pattern. */
const codedFormats: Record<string, Node> = {
  url: { format: "uri", pattern: String.raw`^[A-Za-z][A-Za-z0-9+.-]*:(//+[^/?#:]|/?[^/])` },
  ipv6: { format: "ipv6" },
  cidrv6: { format: "cidr", pattern: ":" },
  base64: { pattern: "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$" },
  base64url: { pattern: "^([A-Za-z0-9_-]{4})*([A-Za-z0-9_-]{2,3})?$" },
};

const patternFormats =
  /^(regex|email|guid|uuid|nanoid|cuid2?|ulid|xid|ksuid|datetime|date|time|duration|ipv4|cidrv4|mac|e164|emoji|lowercase|uppercase|hostname|hex|(md5|sha\d+)_\w+)$/;

/** Narrows `node` by the checks of `schema`, such as `.min` and `.regex`. */
export function applyChecks(node: Node, schema: z.core.$ZodType, location: SchemaLocation): void {
  const { def } = schema._zod;
  // A format such as z.email() or z.int() is its own first check.
  const checks = [...("check" in def ? [def] : []), ...(def.checks ?? []).map((check) => check._zod.def)] as Check[];
  for (const check of checks.toSorted((a, b) => +(b.check === "number_format") - +(a.check === "number_format"))) {
    applyCheck(node, check, location);
  }
}

/** Adds a constraint beside those that `node` has. */
function constrain(node: Node, constraint: JSONSchemaProps): void {
  if (Object.keys(constraint).some((keyword) => keyword in node)) node.allOf = [...(node.allOf ?? []), constraint];
  else Object.assign(node, constraint);
}

/** Makes `node` match `regex`. */
export function applyPattern(node: Node, regex: RegExp, location: SchemaLocation): void {
  try {
    for (const constraint of patternsOf(regex)) constrain(node, constraint);
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    needsWebhook(location, `has a pattern with ${error.message}`);
  }
}

function applyCheck(node: Node, check: Check, location: SchemaLocation): void {
  const name: string = check.check;
  if (name === "describe" || name === "meta") return;
  if (name === "custom") {
    if (!(check as { params?: Record<string, unknown> }).params?.enforcedByCrd)
      needsWebhook(location, "has a refinement");
    return;
  }
  switch (check.check) {
    case "number_format": {
      const { minimum, maximum, ...type } = numberFormats[check.format]!;
      Object.assign(node, type);
      if (minimum !== undefined) bound(node, "minimum", minimum, true);
      if (maximum !== undefined) bound(node, "maximum", maximum, true);
      return;
    }
    case "greater_than":
      return bound(node, "minimum", Number(check.value), check.inclusive);
    case "less_than":
      return bound(node, "maximum", Number(check.value), check.inclusive);
    case "multiple_of":
      // The server cuts the factor to an integer whenever the value is one.
      if (!Number.isInteger(check.value) || check.value <= 0)
        return needsWebhook(location, "must be a multiple of a fraction");
      return constrain(node, { multipleOf: Number(check.value) });
    case "min_length":
      return length(node, check.minimum, Infinity);
    case "max_length":
      return length(node, 0, check.maximum);
    case "length_equals":
      return length(node, check.length, check.length);
    case "string_format":
      return applyFormat(node, check, location);
    case "overwrite":
      return refuse(
        location,
        "rewrites its value, as .trim() does, but objects are read as they are stored",
        "Demand the right form with .regex(), or rewrite it in a mutating webhook",
      );
    default:
      return needsWebhook(location, `has the check ${name}`);
  }
}

function applyFormat(node: Node, check: z.core.$ZodCheckStringFormatDef, location: SchemaLocation): void {
  const { format, pattern } = check;
  const text = check as Partial<Record<"prefix" | "suffix" | "includes", string>> & { position?: number };
  if (format === "starts_with") return constrain(node, { pattern: `^${quotePattern(text.prefix!)}` });
  if (format === "ends_with") return constrain(node, { pattern: `${quotePattern(text.suffix!)}$` });
  if (format === "includes" && !text.position) return constrain(node, { pattern: quotePattern(text.includes!) });
  if (Object.hasOwn(codedFormats, format)) {
    const { hostname, protocol } = check as z.core.$ZodURLDef;
    if (hostname || protocol) needsWebhook(location, "limits a URL's host or protocol");
    return constrain(node, codedFormats[format]!);
  }
  if (!pattern || !(patternFormats.test(format) || "fn" in check))
    return needsWebhook(location, `has the format ${format}`);
  applyPattern(node, pattern, location);
  // The format lets CEL treat the value as a time. It demands a zone, which a local time lacks.
  if (format === "datetime" && !pattern.test("2000-01-01T00:00:00") && !pattern.test("2000-01-01T00:00Z")) {
    node.format = "date-time";
  }
}

function length(node: Node, least: number, most: number): void {
  const [min, max] =
    node.type === "array" ? (["minItems", "maxItems"] as const) : (["minLength", "maxLength"] as const);
  if (least > (node[min] ?? 0)) node[min] = least;
  if (most < (node[max] ?? Infinity)) node[max] = most;
}

function bound(node: Node, side: "minimum" | "maximum", value: number, inclusive: boolean): void {
  if (!Number.isFinite(value)) return;
  const sign = side === "minimum" ? 1 : -1;
  if (node.type === "integer") {
    value = sign * (inclusive ? Math.ceil(sign * value) : Math.floor(sign * value) + 1) + 0;
    inclusive = true;
  } else if (!Number.isInteger(value)) {
    // The server cuts a bound to an integer whenever the value is one, so only a rule is exact.
    const operator = `${side === "minimum" ? ">" : "<"}${inclusive ? "=" : ""}`;
    const rule = { rule: `self ${operator} ${value}`, message: `must be ${operator} ${value}` };
    node["x-kubernetes-validations"] = [...(node["x-kubernetes-validations"] ?? []), rule];
    inclusive = true;
  }
  const exclusive = side === "minimum" ? "exclusiveMinimum" : "exclusiveMaximum";
  const current = node[side];
  if (current !== undefined && (sign * current > sign * value || (current === value && inclusive))) return;
  node[side] = value;
  if (inclusive) delete node[exclusive];
  else node[exclusive] = true;
}
