import type { z } from "zod";
import { parseJson, plain, resolveScalar, Unquoted } from "@keelson/client";
import { nearest } from "./errors.ts";
import { isPlainObject, shapeOf } from "./schema.ts";
import type { Definition, Path, Shape } from "./schema.ts";

/** Something wrong at one place in a configuration. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

/** Reads Go's spellings of a boolean, and those of YAML 1.1, which Kubernetes manifests are written in. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(?:1|t|true|y|yes|on)$/i.test(text.trim())) return true;
  return /^(?:0|f|false|n|no|off)$/i.test(text.trim()) ? false : undefined;
}

/**
 * Prepares a value for its schema: turns text into the type that is wanted, fills in nested objects so that their
 * defaults apply, and reports the unknown keys that zod would drop in silence.
 */
export function coerce(schema: z.ZodType, given: unknown, path: Path, problems: Problem[]): unknown {
  const shape = shapeOf(schema);
  const { type, options, element, valueType, items, rest } = shape.definition;
  if (given === undefined || given === null) {
    if (given === null && (shape.nullable || options || type === "unknown" || type === "any")) return null;
    // A key with nothing after it is not set.
    return type === "object" && !shape.optional ? coerceObject(shape, {}, path, problems) : undefined;
  }
  if (options) return coerceUnion(options, given, path, problems);
  if (type === "intersection") return coerceIntersection(shape, given, path, problems);
  const text = given instanceof Unquoted ? given.text : given;
  const value = typeof text === "string" ? fromText(shape, text) : given;
  if (value instanceof Mismatch) {
    problems.push({ path, message: `expected ${value.expected}` });
    return text;
  }
  if (value === asWritten) return untyped(given, path, problems);
  if (type === "object" && isPlainObject(value)) return coerceObject(shape, value, path, problems);
  const item = element ?? (type === "set" ? valueType : undefined);
  if ((item || items) && Array.isArray(value)) {
    const list = value.map((each, at) => coercePart(item ?? items?.[at] ?? rest, each, [...path, at], problems));
    return type === "set" ? new Set(list) : list;
  }
  if (valueType && isPlainObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, coerce(valueType, each, [...path, key], problems)]),
    );
  }
  return untyped(value, path, problems);
}

function coercePart(schema: z.ZodType | null | undefined, given: unknown, path: Path, problems: Problem[]): unknown {
  return schema ? coerce(schema, given, path, problems) : untyped(given, path, problems);
}

/** Where the schema does not say what is meant, it is what kubectl would read. */
function untyped(given: unknown, path: Path, problems: Problem[]): unknown {
  return plain(given, (scalar, below) => {
    if (scalar.rounded)
      problems.push({ path: [...path, ...below], message: "an integer beyond 2^53 would be rounded. Quote it" });
    return scalar.value;
  });
}

/** Each key is read as the side that declares it says. */
function coerceIntersection(shape: Shape, given: unknown, path: Path, problems: Problem[]): unknown {
  if (!isPlainObject(given)) return coerce(shape.definition.left!, given, path, problems);
  const partsOf = ({ definition }: Shape): Definition[] =>
    [definition.left, definition.right, ...(definition.options ?? [])]
      .flatMap((part) => (part ? partsOf(shapeOf(part)) : []))
      .concat(definition);
  const parts = partsOf(shape);
  const schemaOf = (key: string): z.ZodType | undefined =>
    parts.find((part) => Object.hasOwn(part.shape ?? {}, key))?.shape![key] ??
    parts.find((part) => part.valueType)?.valueType;
  return Object.fromEntries(
    Object.entries(given).map(([key, each]) => [key, coercePart(schemaOf(key), each, [...path, key], problems)]),
  );
}

function coerceObject(shape: Shape, given: Record<string, unknown>, path: Path, problems: Problem[]): unknown {
  const { shape: fields = {}, catchall } = shape.definition;
  const entries = Object.entries(fields).map(([key, field]): [string, unknown] => {
    const value = Object.hasOwn(given, key) ? given[key] : undefined;
    // Setting one field of an object does not discard the object's default for the others.
    const inherits = value === undefined && isPlainObject(shape.default) && !shapeOf(field).transformed;
    return [key, coerce(field, inherits ? shape.default[key] : value, [...path, key], problems)];
  });
  for (const [key, value] of Object.entries(given)) {
    if (Object.hasOwn(fields, key)) continue;
    if (catchall && shapeOf(catchall).definition.type !== "never") {
      entries.push([key, coerce(catchall, value, [...path, key], problems)]);
    } else if (problems.length < 100) {
      const meant = nearest(key, Object.keys(fields));
      const advice = meant ? `Did you mean ${meant}?` : `The keys here are ${Object.keys(fields).join(", ") || "none"}`;
      problems.push({ path: [...path, key], message: `unknown key. ${advice}` });
    }
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Takes the option that fits best. A value that fits as it was written keeps its type. */
function coerceUnion(options: readonly z.ZodType[], given: unknown, path: Path, problems: Problem[]): unknown {
  if (given instanceof Unquoted && !given.rounded) {
    const fits = (value: unknown): boolean => options.some((option) => option.safeParse(value).success);
    // `off` is a word where the schema lists it as one.
    const listed = options.some((option) => shapeOf(option).values?.includes(given.text));
    if (fits(given.value) && !(listed && /^(?!true|false)[a-z]/i.test(given.text))) return given.value;
    if (listed) return given.text;
  }
  const attempts = options.map((option) => {
    const found: Problem[] = [];
    const value = coerce(option, given, path, found);
    const issues = option.safeParse(value).error?.issues.length ?? 0;
    return { value, found, issues };
  });
  const [best] = attempts.toSorted((a, b) => a.issues - b.issues || a.found.length - b.found.length);
  if (!best || best.issues > 0) return untyped(given, path, problems);
  problems.push(...best.found);
  return best.value;
}

class Mismatch {
  readonly expected: string;

  constructor(expected: string) {
    this.expected = expected;
  }
}

const asWritten = Symbol("the schema does not say");

function fromText({ definition, values }: Shape, text: string): unknown {
  const trimmed = text.trim();
  const not = (expected: string): Mismatch => new Mismatch(`${expected}, not ${JSON.stringify(text.slice(0, 40))}`);
  if (values) return values.find((value) => String(value) === trimmed) ?? text;
  switch (definition.type) {
    case "string":
    case "template_literal":
      return text;
    case "number": {
      // Go and Kubernetes' YAML read 0644 as octal, JavaScript as decimal.
      if (/^[-+]?0[\d_]+$/.test(trimmed)) return not("a number without a leading zero (octal is written 0o644)");
      const scalar = resolveScalar(trimmed);
      if (!(scalar instanceof Unquoted) || !Number.isFinite(scalar.value)) return not("a number");
      return scalar.rounded ? not("an integer within ±2^53, as a larger one would be rounded") : scalar.value;
    }
    case "bigint":
      return /^-?\d+$/.test(trimmed) ? BigInt(trimmed) : not("an integer");
    case "boolean":
      return parseBoolean(text) ?? not("true or false");
    case "array":
    case "set":
    case "tuple":
      return trimmed.startsWith("[") ? (parseJson(text) ?? new Mismatch("a list: a,b or valid JSON")) : splitList(text);
    case "object":
    case "record": {
      const pairs = splitList(text).map((pair) =>
        /^([^=]+)=(.*)$/
          .exec(pair)
          ?.slice(1)
          .map((part) => part.trim()),
      );
      const value: unknown = trimmed.startsWith("{")
        ? parseJson(text)
        : pairs.every(Boolean) && Object.fromEntries(pairs as string[][]);
      return value || new Mismatch("keys with values");
    }
    default:
      return asWritten;
  }
}

/** The items of a list that is separated by commas or lines. */
export function splitList(text: string): string[] {
  return text
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}
