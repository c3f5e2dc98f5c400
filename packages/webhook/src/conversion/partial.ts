// To learn what an apply removes, the server converts objects from which it has taken fields, required ones included.
// Of the result it uses only which fields are there: one too many is not removed, and one too few is lost.
//
// So a conversion is called with stand-ins for what is missing, once for each of a few variants. A field of the result
// is left out only if it changes with the stand-ins and not with the object's own values.
import { copy, deepEqual, exampleOf, isFields } from "@keelson/api";
import { own } from "../json/shape.ts";
import type { Shape } from "../json/shape.ts";
import { fieldOf, keysOf, listKeysOf, objectFrom, opaque, shapeAt } from "./schema.ts";

const maxVariants = 8;

const ofFormat: Readonly<Record<string, string>> = {
  url: "https://example.invalid/1",
  uri: "https://example.invalid/1",
  "date-time": "2000-01-01T00:00:01Z",
  datetime: "2000-01-01T00:00:01Z",
  date: "2000-01-01",
  duration: "1s",
  email: "a@example.invalid",
  ipv4: "192.0.2.1",
  ipv6: "2001:db8::1",
  cidr: "192.0.2.0/24",
  uuid: "00000000-0000-4000-8000-000000000001",
};

/** The shapes of the fields that a value lacks, though they are required or have a default. */
export function missingFrom(shape: Shape, value: unknown, found: Shape[] = []): Shape[] {
  if (Array.isArray(value) && shape.items) for (const item of value) missingFrom(shape.items, item, found);
  if (!isFields(value) || !(shape.properties ?? shape.additionalProperties)) return found;
  for (const key of keysOf(value, shape.properties)) {
    if (fieldOf(value, key) !== undefined) missingFrom(shapeAt(shape, key) ?? opaque, value[key], found);
    else if (isExpected(shape, key)) found.push(own(shape, key)!);
  }
  return found;
}

/** What `convert` makes of the fields that a partial object has. */
export function convertPartial(
  shape: Shape,
  value: unknown,
  missing: readonly Shape[],
  convert: (whole: unknown) => unknown,
): unknown {
  const variants = Math.min(maxVariants, Math.max(2, ...new Set(missing.map(choicesIn))));
  const attempt = (given: unknown, variant: number): unknown => {
    try {
      return convert(filled(shape, given, variant));
    } catch {
      return undefined;
    }
  };
  const results = Array.from({ length: variants }, (_, variant) => attempt(value, variant));
  const worked = [...results.keys()].filter((variant) => results[variant] !== undefined);
  if (worked.length === 0) return convert(value);
  const other = { ...(changed(shape, value, 1) as object), metadata: fieldOf(value, "metadata") };
  return settled(
    worked.map((variant) => results[variant]),
    worked.map((variant) => attempt(other, variant)),
  );
}

/** A partial value less the items that have lost their keys, which the server would refuse. */
export function withoutKeyless(shape: Shape, value: unknown): unknown {
  if (isFields(value))
    return objectFrom(keysOf(value), (key) => withoutKeyless(shapeAt(shape, key) ?? opaque, value[key]));
  if (!Array.isArray(value)) return value;
  const { items = opaque } = shape;
  const hasKey = (item: unknown, key: string): boolean =>
    (fieldOf(item, key) ?? own(items, key)?.default) !== undefined;
  return value
    .filter((item) => listKeysOf(shape)?.every((key) => hasKey(item, key)) ?? true)
    .map((item) => withoutKeyless(items, item));
}

/** `results` are those of the variants, and `others` those of the same variants for an object with other values. */
function settled(results: readonly unknown[], others: readonly unknown[]): unknown {
  if (results.every((result) => deepEqual(result, results[0]))) return results[0];
  const present = results.filter((result) => result !== undefined);
  const part = (pick: (whole: unknown) => unknown): unknown => settled(results.map(pick), others.map(pick));
  if (present.every(isFields)) {
    const fields = objectFrom(keysOf(...present), (key) => part((whole) => fieldOf(whole, key)));
    return Object.keys(fields).length > 0 ? fields : undefined;
  }
  const [first] = present;
  if (Array.isArray(first) && present.every((each) => Array.isArray(each) && each.length === first.length)) {
    const items = first.map((_, at) => part((whole) => (whole as unknown[] | undefined)?.[at]));
    return items.some((item) => item !== undefined) ? items.filter((item) => item !== undefined) : undefined;
  }
  return results.find((result, at) => result !== undefined && !deepEqual(result, others[at]));
}

function isExpected(shape: Shape, key: string): boolean {
  const field = own(shape, key);
  return field !== undefined && key !== "metadata" && (field.default !== undefined || !!shape.required?.includes(key));
}

/** The most values that an enum in a shape has, each of which may take a conversion another way. */
function choicesIn(shape: Shape): number {
  const required = (shape.required ?? []).flatMap((key) => own(shape, key) ?? []);
  return Math.max(shape.enum?.length ?? 0, ...required.map(choicesIn));
}

function filled(shape: Shape, value: unknown, variant: number): unknown {
  if (Array.isArray(value)) return value.map((item) => filled(shape.items ?? opaque, item, variant));
  if (!isFields(value)) return value;
  return objectFrom(keysOf(value, shape.properties), (key) => {
    const inner = shapeAt(shape, key) ?? opaque;
    const given = fieldOf(value, key);
    return given === undefined && isExpected(shape, key) ? standIn(inner, variant) : filled(inner, given, variant);
  });
}

/** The variants of a stand-in differ, in the length of a list too. */
function standIn(shape: Shape, variant: number): unknown {
  const first = copy(shape.default ?? shape.example) ?? plainest(shape);
  const { items = opaque, additionalProperties: values } = shape;
  if (variant === 0) return filled(shape, first, 0);
  if (Array.isArray(first)) return [...(filled(shape, first, variant) as unknown[]), standIn(items, variant)];
  if (isFields(first) && typeof values === "object") return { ...first, standIn: standIn(values, variant) };
  return filled(shape, changed(shape, first, variant), variant);
}

function plainest(shape: Shape): unknown {
  const { type, format = "", pattern, minLength = 0, minItems = 0, minimum = 1 } = shape;
  if (shape.enum) return shape.enum[0];
  if (type === "boolean") return true;
  if (type === "number" || type === "integer") return Math.max(1, minimum);
  if (type === "array") return Array.from({ length: Math.max(1, minItems) }, () => standIn(shape.items ?? opaque, 0));
  if (type === "object" || shape.properties) return {};
  const plain = Object.hasOwn(ofFormat, format) ? ofFormat[format]! : "1".repeat(Math.max(1, minLength));
  if (pattern === undefined) return plain;
  return (
    [plain, "1s"].find((text) => exampleOf(pattern, text, minLength) === text) ?? exampleOf(pattern, plain, minLength)
  );
}

/** A value of the same form, in which every scalar is another. */
function changed(shape: Shape, value: unknown, by: number): unknown {
  if (Array.isArray(value)) return value.map((item) => changed(shape.items ?? opaque, item, by));
  if (isFields(value))
    return objectFrom(keysOf(value), (key) => changed(shapeAt(shape, key) ?? opaque, value[key], by));
  if (shape.enum && shape.enum.length > 1) return shape.enum[(shape.enum.indexOf(value) + by) % shape.enum.length];
  if (typeof value === "boolean") return by % 2 === 0 ? value : !value;
  if (typeof value === "number") return value + by;
  if (typeof value !== "string") return value;
  const next = (digit: string): string => String(((Number(digit) + by - 1) % 9) + 1);
  return /\d/.test(value) ? value.replace(/\d(?=\D*$)/, next) : value + "a".repeat(by);
}
