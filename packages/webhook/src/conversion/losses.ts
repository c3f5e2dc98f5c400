// What a round trip would change in an object, and how to undo that. `base` is what the round trip gives. Each loss
// remembers the base at its place, and is restored only while that is the same, so an edit made meanwhile wins.
//
// A loss has a mark for each part that an apply can remove by itself. A mark is an annotation of its own, since which
// keys exist is all that survives of an object while the server prunes it.
import { deepEqual, digest, isFields } from "@keelson/api";
import type { Shape } from "../json/shape.ts";
import { fieldOf, keysOf, listKeysOf, objectFrom, opaque, shapeAt } from "./schema.ts";

/** The difference between a value and its base: in the value as a whole, in its `fields`, or in its `items`. */
export interface Loss {
  /** Absent where the base has a value that the object lacked. */
  readonly value?: unknown;
  /** The digest of the base, if there was one. */
  readonly base?: string;
  /** The loss counts only while this mark is there. */
  readonly mark?: string;
  readonly fields?: Readonly<Record<string, Loss>>;
  /** The base's items, in its order, and then those that it lacked. */
  readonly items?: readonly ItemLoss[];
  /** The fields that tell items apart. Without any, their whole content does. */
  readonly by?: readonly string[];
  /** The base had this object or list, so its absence is an edit. A string says so only while that mark is there. */
  readonly held?: string | true;
}

interface ItemLoss extends Loss {
  readonly id: string;
  /** Its place in the object's list, unless that lacked it. */
  readonly at?: number;
  /** The base lacked it. */
  readonly hidden?: true;
}

/** Losses beyond so many get no mark, and an apply in their version cannot remove them while another is in use. */
const maxMarks = 256;

/** Finds losses, and collects their marks. */
export class LossFinder {
  readonly marks: Set<string> = new Set();
  #room = maxMarks;

  /** What `base` lacks or has otherwise, if anything. `path` is absent inside a list that is replaced whole. */
  find(shape: Shape, value: unknown, base: unknown, path: string | undefined, required = true): Loss | undefined {
    if (deepEqual(value, base)) return undefined;
    // What the base lacks is taken apart only for the sake of marks.
    const whole = base === undefined && (path === undefined || this.#room === 0 || isEmpty(value));
    let parts: Loss | undefined;
    if (isFields(value) && (base === undefined || isFields(base)) && !whole) {
      parts = this.#fields(shape, value, base, path);
    } else if (Array.isArray(value) && (Array.isArray(base) || (base === undefined && listKeysOf(shape))) && !whole) {
      parts = this.#items(shape, value, (base ?? []) as unknown[], path);
    }
    if (!parts) {
      const mark = this.#mark(path && (value === undefined ? `-${path}` : path), value !== undefined);
      return { value, base: base === undefined ? undefined : shortDigest(base), mark };
    }
    return base === undefined || required ? parts : { ...parts, held: this.#mark(path && `+${path}`, false) ?? true };
  }

  #fields(shape: Shape, value: unknown, base: unknown, path: string | undefined): Loss {
    const fields = objectFrom(keysOf(value, base), (key) => {
      const inner = shapeAt(shape, key) ?? opaque;
      const required = inner.default !== undefined || shape.required?.includes(key) === true;
      return this.find(inner, fieldOf(value, key), fieldOf(base, key), path && `${path}/${key}`, required);
    });
    return { fields: fields as Loss["fields"] };
  }

  #items(
    shape: Shape,
    value: readonly unknown[],
    base: readonly unknown[],
    path: string | undefined,
  ): Loss | undefined {
    const keys = listKeysOf(shape);
    const by = keys ?? (hasNames(value) && hasNames(base) ? ["name"] : undefined);
    if (!by && value.length !== base.length) return undefined;
    const mark = keys ? undefined : this.#mark(path, true);
    const ids = base.map((item) => idOf(item, by));
    const own = value.map((item) => idOf(item, by));
    const paired = by ? pair(own, ids, false) : [...base.keys()];
    const inner = shape.items ?? opaque;
    const losses = value.map((item, at) => {
      const place = keys && path && `${path}[${own[at]}]`;
      if (paired[at] !== undefined) return this.find(inner, item, base[paired[at]], place);
      // An item of a set is one value.
      return (
        (keys?.length ? this.find(inner, item, undefined, place) : undefined) ?? {
          value: item,
          mark: this.#mark(place, true),
        }
      );
    });
    const places = new Map(paired.map((index, at) => [index, at]));
    const shown = ids.map((id, index) => ({ id, at: places.get(index), ...losses[places.get(index) ?? -1] }));
    const hidden = own.flatMap((id, at) =>
      paired[at] === undefined ? [{ id, at, hidden: true as const, ...losses[at] }] : [],
    );
    return { items: [...shown, ...hidden], by, mark };
  }

  /** Only what a whole object has uses up room, so that a part of it gets every mark that the whole gave it. */
  #mark(path: string | undefined, counts: boolean): string | undefined {
    if (path === undefined || this.#room === 0 || (!counts && this.marks.size >= 3 * maxMarks)) return undefined;
    if (counts) this.#room--;
    const mark = shortDigest(path);
    this.marks.add(mark);
    return mark;
  }
}

/** `current` with the losses whose place has not been edited, and whose marks are there. */
export function restored(loss: Loss | undefined, current: unknown, isMarked: (mark: string) => boolean): unknown {
  if (!loss || (loss.mark !== undefined && !isMarked(loss.mark))) return current;
  const { fields, items, held } = loss;
  if (!fields && !items) {
    return (current === undefined ? undefined : shortDigest(current)) === loss.base ? loss.value : current;
  }
  if (
    current === undefined
      ? held === true || (held !== undefined && isMarked(held))
      : !(items ? Array.isArray : isFields)(current)
  ) {
    return current;
  }
  const result = items
    ? restoredItems(loss, (current ?? []) as unknown[], isMarked)
    : objectFrom(keysOf(current, fields), (key) =>
        restored(fieldOf(fields, key) as Loss, fieldOf(current, key), isMarked),
      );
  return current === undefined && isEmpty(result) ? undefined : result;
}

/** The marks of a loss's parts, those of `held` aside. */
export function marksOf({ mark, fields = {}, items = [] }: Loss): string[] {
  return [...(mark === undefined ? [] : [mark]), ...[...Object.values(fields), ...items].flatMap(marksOf)];
}

function restoredItems(
  { items = [], by }: Loss,
  current: readonly unknown[],
  isMarked: (mark: string) => boolean,
): unknown[] {
  const shown = items.filter(({ hidden }) => !hidden);
  const ids = current.map((item) => idOf(item, by));
  const paired = pair(
    ids,
    shown.map(({ id }) => id),
    by === undefined,
  );
  const kept = current.flatMap((item, index) => {
    const loss = shown[paired[index] ?? -1];
    if (loss && loss.at === undefined) return [];
    const whole = restored(loss && (loss.fields || loss.items || "value" in loss) ? loss : undefined, item, isMarked);
    return [{ item: whole ?? null, at: loss?.at ?? 0 }];
  });
  const sameOrder = paired.length === shown.length && paired.every((index, at) => index === at);
  const result = (sameOrder ? kept.toSorted((a, b) => a.at - b.at) : kept).map(({ item }) => item as unknown);
  const taken = new Set(ids);
  for (const loss of items) {
    const item = loss.hidden && !taken.has(loss.id) ? restored(loss, undefined, isMarked) : undefined;
    if (item !== undefined && idOf(item, by) === loss.id) result.splice(loss.at!, 0, item);
  }
  return result;
}

/**
 * For each of `ids`, its place among `before`. With `edited`, those that are left over are paired too, where as many
 * old ones as new ones follow the same neighbour.
 */
function pair(ids: readonly string[], before: readonly string[], edited: boolean): (number | undefined)[] {
  const free = Map.groupBy(before.keys(), (at) => before[at]);
  const paired = ids.map((id) => free.get(id)?.shift());
  if (!edited) return paired;
  const left = new Set([...free.values()].flat());
  for (let start = 0; start < ids.length; start++) {
    if (paired[start] !== undefined) continue;
    const from = (paired[start - 1] ?? -1) + 1;
    let [count, olds] = [0, 0];
    while (start + count < ids.length && paired[start + count] === undefined) count++;
    while (left.has(from + olds)) olds++;
    if (count === olds) for (let at = 0; at < count; at++) paired[start + at] = from + at;
    start += count;
  }
  return paired;
}

function idOf(item: unknown, by: readonly string[] | undefined): string {
  return shortDigest(by?.length ? by.map((key) => fieldOf(item, key)) : item);
}

function hasNames(list: readonly unknown[]): boolean {
  const names = list.map((item) => fieldOf(item, "name"));
  return names.every((name) => typeof name === "string") && new Set(names).size === names.length;
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}

function shortDigest(value: unknown): string {
  return digest(value).slice(0, 10);
}
