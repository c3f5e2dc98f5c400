import type { z } from "zod";
import { nearest } from "./errors.ts";
import { isPlainObject, shapeOf } from "./schema.ts";
import type { Path, Shape } from "./schema.ts";

/** Something wrong at one place in a configuration. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

/** An unquoted number or boolean in YAML. The schema decides which is meant: `version: 1.10` is no 1.1. */
export class Unquoted {
  readonly value: unknown;
  readonly text: string;

  constructor(value: unknown, text: string) {
    this.value = value;
    this.text = text;
  }
}

/** Reads Go's spellings of a boolean, and those of YAML 1.1, which Kubernetes manifests are written in. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(?:1|t|true|y|yes|on)$/i.test(text.trim())) return true;
  return /^(?:0|f|false|n|no|off)$/i.test(text.trim()) ? false : undefined;
}

/**
 * Readies a value for its schema: turns text into the type that is wanted, fills in nested objects so that their
 * defaults apply, and reports the unknown keys that zod would drop in silence.
 */
export function conform(schema: z.ZodType, given: unknown, path: Path, problems: Problem[]): unknown {
  const shape = shapeOf(schema);
  const { type, options, element, valueType } = shape.definition;
  if (given === undefined || given === null) {
    if (given === null && (shape.nullable || options || type === "unknown" || type === "any")) return null;
    // A key with nothing after it is not set.
    return type === "object" && !shape.optional ? conformObject(shape, {}, path, problems) : undefined;
  }
  if (options) return conformUnion(options, given, path, problems);
  const text = given instanceof Unquoted ? given.text : given;
  const value = typeof text === "string" ? fromText(shape, text) : given;
  if (value instanceof Mismatch) {
    problems.push({ path, message: `expected ${value.expected}` });
    return text;
  }
  if (value === asWritten) return plain(given);
  if (type === "object" && isPlainObject(value)) return conformObject(shape, value, path, problems);
  const item = element ?? (type === "set" ? valueType : undefined);
  if (item && Array.isArray(value)) {
    const items = value.map((each, at) => conform(item, each, [...path, at], problems));
    return type === "set" ? new Set(items) : items;
  }
  if (valueType && isPlainObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, conform(valueType, each, [...path, key], problems)]),
    );
  }
  return plain(value);
}

function conformObject(shape: Shape, given: Record<string, unknown>, path: Path, problems: Problem[]): unknown {
  const { shape: fields = {}, catchall } = shape.definition;
  const entries = Object.entries(fields).map(([key, field]): [string, unknown] => {
    const value = Object.hasOwn(given, key) ? given[key] : undefined;
    // Setting one field of an object does not discard the object's default for the others.
    const inherits = value === undefined && isPlainObject(shape.default) && !shapeOf(field).transformed;
    return [key, conform(field, inherits ? shape.default[key] : value, [...path, key], problems)];
  });
  for (const [key, value] of Object.entries(given)) {
    if (Object.hasOwn(fields, key)) continue;
    if (catchall && shapeOf(catchall).definition.type !== "never") {
      entries.push([key, conform(catchall, value, [...path, key], problems)]);
    } else if (problems.length < 100) {
      const meant = nearest(key, Object.keys(fields));
      const advice = meant ? `Did you mean ${meant}?` : `The keys here are ${Object.keys(fields).join(", ") || "none"}`;
      problems.push({ path: [...path, key], message: `unknown key. ${advice}` });
    }
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Takes the option that fits best. A value that fits as it was written keeps its type. */
function conformUnion(options: readonly z.ZodType[], given: unknown, path: Path, problems: Problem[]): unknown {
  if (given instanceof Unquoted && options.some((option) => option.safeParse(given.value).success)) return given.value;
  const attempts = options.map((option) => {
    const found: Problem[] = [];
    const value = conform(option, given, path, found);
    const misfits = option.safeParse(value).error?.issues.length ?? 0;
    return { value, found, misfits };
  });
  const [best] = attempts.toSorted((a, b) => a.misfits - b.misfits || a.found.length - b.found.length);
  if (!best || best.misfits > 0) return plain(given);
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
    case "number":
      // Go and Kubernetes' YAML read 0644 as octal, JavaScript as decimal.
      if (/^[-+]?0\d+$/.test(trimmed)) return not("a number without a leading zero (octal is written 0o644)");
      return /^(?:[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|0x[\da-f]+|0o[0-7]+)$/i.test(trimmed)
        ? Number(trimmed)
        : not("a number");
    case "bigint":
      return /^-?\d+$/.test(trimmed) ? BigInt(trimmed) : not("an integer");
    case "boolean":
      return parseBoolean(text) ?? not("true or false");
    case "array":
    case "set":
    case "tuple":
      return trimmed.startsWith("[") ? (fromJson(text) ?? new Mismatch("a list: a,b or valid JSON")) : splitList(text);
    case "object":
    case "record": {
      const pairs = splitList(text).map((pair) =>
        /^([^=]+)=(.*)$/
          .exec(pair)
          ?.slice(1)
          .map((part) => part.trim()),
      );
      const value: unknown = trimmed.startsWith("{")
        ? fromJson(text)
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

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function plain(value: unknown): unknown {
  if (value instanceof Unquoted) return value.value;
  if (Array.isArray(value)) return value.map(plain);
  return isPlainObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each)]))
    : value;
}
