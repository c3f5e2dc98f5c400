import { deepEqual, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import type { JsonPatchOperation } from "@keelson/client";

/** Reads a key as data, even `constructor` or `__proto__`. */
export function field(value: unknown, key: string): unknown {
  return isFields(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The keys of either object. */
export function keysOf(a: Fields, b: Fields): string[] {
  const keys = Object.keys(b);
  for (const key in a) if (!Object.hasOwn(b, key)) keys.push(key);
  return keys;
}

/**
 * The JSON merge patch from `from` to `to`, or `undefined` if they are equal. It says `null` for a null and a removal
 * alike.
 */
export function mergePatch(from: Fields, to: Fields): Fields | undefined {
  if (from === to) return undefined;
  const changes: [string, unknown][] = [];
  for (const key of keysOf(from, to)) {
    const before = field(from, key);
    const after = jsonOf(field(to, key));
    if (isFields(before) && isFields(after)) {
      const inner = mergePatch(before, after);
      if (inner) changes.push([key, inner]);
    } else if (!deepEqual(before, after)) changes.push([key, after ?? null]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** The JSON patch that turns `from` into `to`. It names no part that stays the same, also in a list. */
export function* jsonPatch(from: unknown, given: unknown, path = ""): Generator<JsonPatchOperation> {
  const to = jsonOf(given);
  if (deepEqual(from, to)) return;
  if (isFields(from) && isFields(to)) {
    for (const key of keysOf(from, to)) {
      const here = `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      yield* jsonPatch(field(from, key), field(to, key), here);
    }
  } else if (Array.isArray(from) && Array.isArray(to)) {
    let [old, wanted] = [from.length, to.length];
    while (old > 0 && wanted > 0 && deepEqual(from[old - 1], to[wanted - 1])) [old, wanted] = [old - 1, wanted - 1];
    const shared = Math.min(old, wanted);
    for (let at = 0; at < shared; at++) yield* jsonPatch(from[at], to[at] ?? null, `${path}/${at}`);
    for (let at = old - 1; at >= shared; at--) yield { op: "remove", path: `${path}/${at}` };
    for (let at = shared; at < wanted; at++) yield { op: "add", path: `${path}/${at}`, value: to[at] ?? null };
  } else if (to === undefined) yield { op: "remove", path };
  else yield { op: from === undefined ? "add" : "replace", path, value: to };
}

/** A `Date` or the like as the text that is sent for it. */
function jsonOf(value: unknown): unknown {
  return isFields(value) && typeof value.toJSON === "function" ? value.toJSON() : value;
}

/** Each place where two values differ, by its path, with the later value. */
export function* differences(from: unknown, to: unknown, path = ""): Generator<[path: string, value: unknown]> {
  if (from === to) return;
  if (isFields(from) && isFields(to)) {
    for (const key of keysOf(from, to))
      yield* differences(field(from, key), field(to, key), path ? `${path}.${key}` : key);
  } else if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    for (const [at, item] of to.entries()) yield* differences(from[at], item, `${path}[${at}]`);
  } else if (!deepEqual(from, to)) yield [path, to];
}

/** An object or array with `change` applied to each member. It is the very same one if no member changes. */
export function mapMembers(value: unknown, change: (member: unknown, key?: string) => unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => change(item));
    return items.every((item, at) => item === value[at]) ? value : items;
  }
  if (!isFields(value)) return value;
  let result = value;
  for (const key of Object.keys(value)) {
    const member = value[key];
    const changed = change(member, key);
    if (!Object.is(changed, member)) result = { ...result, [key]: changed };
  }
  return result;
}
