// Carries a manager's fields over to another version. Only the author's conversion knows where a field goes, so it is
// given an object that holds just these fields, and the manager gets those of the result.
import { deepEqual, digest, identifies, isFields } from "@keelson/api";
import type { Fields, FieldSet } from "@keelson/api";
import { shapeOf } from "../json/shape.ts";
import type { Shape } from "../json/shape.ts";
import { convertParts, partsOf } from "./convert.ts";
import { reversed } from "./steps.ts";
import type { Conversions, Step } from "./steps.ts";
import { fieldOf, keysOf, listKeysOf, objectFrom, opaque, shapeAt } from "./schema.ts";
import { takeStep } from "./call.ts";

/** See `ConversionDeclaration.convertFields`. */
export function convertFields(
  converter: Conversions,
  object: Fields,
  set: FieldSet,
  from: string,
): { fields: FieldSet; complete: boolean } {
  const steps = converter.steps(object.kind as string, from, object.apiVersion as string);
  const back = steps.map(reversed).toReversed();
  const target = partsOf(back[0]!.from, object);
  const source = back.reduce((parts, step) => convertParts(step, parts, new Map()), target);
  const { "f:metadata": metadata, ...content } = set;
  const fields = carried(steps, source.body, content, target.body);
  const complete = covers(carried(back, target.body, fields, source.body), content);
  return { fields: { ...(metadata && { "f:metadata": metadata }), ...fields }, complete };
}

function carried(steps: readonly Step[], source: Fields, set: FieldSet, target: Fields): FieldSet {
  if (Object.keys(set).length === 0) return {};
  const sets = new Map<string, FieldSet>();
  const converted = (part: unknown): Fields => {
    const body = { ...(part as Fields), metadata: source.metadata };
    return { ...steps.reduce((each: Fields, step) => takeStep(step, each).body, body), metadata: undefined };
  };
  const part = converted(project(shapeOf(steps[0]!.from), source, set, sets));
  return setOf(shapeOf(steps.at(-1)!.to), part, { actual: target, unowned: converted({}), old: set }, sets) ?? {};
}

/** The parts of a value that are in a set. `sets` learns the set of each part, by its digest. */
function project(
  shape: Shape,
  value: unknown,
  set: FieldSet,
  sets: Map<string, FieldSet>,
  keys: readonly string[] = [],
): unknown {
  if (typeof value !== "object" || value === null) return value;
  const members = Object.keys(set).filter((member) => member !== ".");
  let part: unknown = value;
  if (Array.isArray(value)) {
    if (members.length > 0 || listKeysOf(shape)) {
      part = value.flatMap((item: unknown) => {
        const member = members.find((each) => identifies(each, item));
        if (member === undefined) return [];
        if (member.startsWith("v:")) return [item];
        return [
          project(shape.items ?? opaque, item, set[member]!, sets, Object.keys(JSON.parse(member.slice(2)) as Fields)),
        ];
      });
    }
  } else if (members.length > 0 || !isAtomic(shape)) {
    part = objectFrom(keysOf(value), (key) => {
      const inner = fieldOf(set, `f:${key}`) as FieldSet | undefined;
      const field = fieldOf(value, key);
      return inner
        ? project(shapeAt(shape, key) ?? opaque, field, inner, sets)
        : keys.includes(key)
          ? field
          : undefined;
    });
  }
  sets.set(digest(part), set);
  return part;
}

/** One place, as seen beside the converted part. */
interface Beside {
  /** In the whole object. */
  readonly actual: unknown;
  /** In what the conversion makes of nothing. */
  readonly unowned: unknown;
  /** In the manager's former set. */
  readonly old: unknown;
}

function setOf(
  shape: Shape,
  value: unknown,
  { actual, unowned, old }: Beside,
  sets: Map<string, FieldSet>,
): FieldSet | undefined {
  if (value === undefined || actual === undefined || (old === undefined && deepEqual(value, unowned))) return undefined;
  if (typeof value !== "object" || value === null) return {};
  // A part that has only moved keeps its set, which knows what no schema here does, such as the lists in a Pod template.
  const moved = sets.get(digest(value));
  if (moved && !shape.properties && !shape.additionalProperties && !shape.items) return moved;
  const keys = listKeysOf(shape);
  if (Array.isArray(value) ? !keys : isAtomic(shape)) return {};
  const members = Array.isArray(value)
    ? itemsOf(shape, value, actual, sets)
    : objectFrom(
        keysOf(value).map((key) => `f:${key}`),
        (member) => {
          const key = member.slice(2);
          // An item's keys are in the part whoever manages them.
          if (moved && Object.keys(moved).length > 0 && !moved[member]) return undefined;
          const beside = { actual: fieldOf(actual, key), unowned: fieldOf(unowned, key), old: fieldOf(old, member) };
          return setOf(shapeAt(shape, key) ?? opaque, fieldOf(value, key), beside, sets);
        },
      );
  if (Object.keys(members).length === 0) return Object.keys(value).length === 0 ? {} : undefined;
  return { ...((moved?.["."] ?? fieldOf(old, ".")) !== undefined && { ".": {} }), ...members };
}

function itemsOf(shape: Shape, items: readonly unknown[], actual: unknown, sets: Map<string, FieldSet>): Fields {
  const keys = listKeysOf(shape)!.toSorted();
  const { items: inner = opaque } = shape;
  const entries = items.flatMap((item) => {
    const identity = objectFrom(keys, (key) => fieldOf(item, key) ?? shapeAt(inner, key)?.default);
    const member = keys.length > 0 ? `k:${JSON.stringify(identity)}` : `v:${JSON.stringify(item)}`;
    const found: unknown = Array.isArray(actual) ? actual.find((each) => identifies(member, each)) : undefined;
    if (found === undefined) return [];
    if (keys.length === 0) return [[member, {}] as const];
    const set = setOf(inner, item, { actual: found, unowned: undefined, old: undefined }, sets);
    // Whoever manages an item's key made the item.
    return set ? [[member, { ...(set[`f:${keys[0]}`] && { ".": {} }), ...set }] as const] : [];
  });
  return Object.fromEntries(entries);
}

function isAtomic(shape: Shape): boolean {
  return shape["x-kubernetes-map-type"] === "atomic";
}

function covers(set: FieldSet | undefined, other: FieldSet): boolean {
  return isFields(set) && Object.keys(other).every((member) => member === "." || covers(set[member], other[member]!));
}
