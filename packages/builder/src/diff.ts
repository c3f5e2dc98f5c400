import { deepEqual, isFields } from "../../api/src/index.ts";
import type { Fields } from "../../api/src/index.ts";

/** Reads a key as data, even `constructor` or `__proto__`. */
export function field(value: unknown, key: string): unknown {
  return isFields(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The keys of either object. */
export function keysOf(a: Fields, b: Fields): string[] {
  return [...Object.keys(b), ...Object.keys(a).filter((key) => !Object.hasOwn(b, key))];
}

/** The JSON merge patch that turns `from` into `to`, or `undefined` if they are equal. */
export function mergePatch(from: Fields, to: Fields): Fields | undefined {
  const changes: [string, unknown][] = [];
  for (const key of keysOf(from, to)) {
    const before = field(from, key) ?? null;
    const after = field(to, key) ?? null;
    if (isFields(before) && isFields(after)) {
      const inner = mergePatch(before, after);
      if (inner) changes.push([key, inner]);
    } else if (!deepEqual(before, after)) changes.push([key, after]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** Each place where two values differ, by its path, with the later value. */
export function* differences(from: unknown, to: unknown, path = ""): Generator<[path: string, value: unknown]> {
  if (isFields(from) && isFields(to)) {
    for (const key of keysOf(from, to))
      yield* differences(field(from, key), field(to, key), path ? `${path}.${key}` : key);
  } else if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    for (const [at, item] of to.entries()) yield* differences(from[at], item, `${path}[${at}]`);
  } else if (!deepEqual(from, to)) yield [path, to];
}
