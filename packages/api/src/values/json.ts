// JSON values: their types, and how to compare, copy, freeze and hash them. A `__proto__` key is data like any other.
import { hash } from "node:crypto";

/** `T`, read-only at every depth. Functions stay as they are. */
export type Frozen<T> = T extends (...args: never[]) => unknown
  ? T
  : T extends object
    ? { readonly [P in keyof T]: Frozen<T[P]> }
    : T;

/** `T`, writable at every depth. */
export type Mutable<T> = T extends object ? { -readonly [P in keyof T]: Mutable<T[P]> } : T;

/** `T`, writable and optional at every depth. */
export type Draft<T> = T extends readonly (infer Item)[]
  ? Draft<Item>[]
  : T extends object
    ? IsRecord<T> extends true
      ? { -readonly [P in keyof T]: Draft<T[P]> }
      : { -readonly [P in keyof T]?: Draft<T[P]> }
    : T;

/** Whether `T` is a map of values of one type, rather than named fields with or without room for unknown ones. */
type IsRecord<T> = string extends keyof T ? (unknown extends T[keyof T] ? false : true) : false;

/** A JSON merge patch of `T`: `null` removes a field, and an array is replaced whole. */
export type MergePatch<T> = T extends readonly unknown[]
  ? Frozen<T>
  : T extends object
    ? { readonly [P in keyof T]?: MergePatch<T[P]> | null }
    : T;

/** A JSON object. */
export type Fields = Record<string, unknown>;

/** Whether a value is an object other than an array. */
export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The part of a JSON value at a path of keys and indexes, if it has one. What an object inherits is no part of it. */
export function valueAt(value: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce(
    (part, key) =>
      typeof part === "object" && part !== null && Object.hasOwn(part, key) ? (part as Fields)[key] : undefined,
    value,
  );
}

/** Whether two JSON values are equal. The order of keys does not count, nor does a field that is `undefined`. */
export function deepEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!deepEqual(a[index], b[index])) return false;
    return true;
  }
  let unmatched = 0;
  // Unlike `Object.keys`, `for…in` allocates nothing.
  for (const key in a) {
    const value = (a as Fields)[key];
    if (value === undefined || !Object.hasOwn(a, key)) continue;
    if (!Object.hasOwn(b, key) || !deepEqual(value, (b as Fields)[key])) return false;
    unmatched++;
  }
  for (const key in b) if ((b as Fields)[key] !== undefined && Object.hasOwn(b, key)) unmatched--;
  return unmatched === 0;
}

/** Freezes a JSON value in place. A part that is already frozen is taken to be so at every depth. */
export function deepFreeze<T>(value: T): Frozen<T> {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    for (const part of Object.values(Object.freeze(value))) deepFreeze(part);
  }
  return value as Frozen<T>;
}

/** A deep, writable copy of a JSON value. Parts that the original shares are separate in the copy. */
export function copy<T>(value: T): Mutable<T> {
  if (typeof value !== "object" || value === null) return value as Mutable<T>;
  if (Array.isArray(value)) return value.map(copy) as Mutable<T>;
  // Spreading makes even a `__proto__` key an own field, which is then safe to assign.
  const result = { ...value } as Fields;
  for (const key of Object.keys(result)) if (typeof result[key] === "object") result[key] = copy(result[key]);
  return result as Mutable<T>;
}

/**
 * The SHA-256, in hex, of a value's compact JSON with sorted keys. `undefined` counts as `null`.
 *
 * @example
 * ```ts
 * // In a Pod template, this restarts the Pods when the data changes.
 * const annotations = { "example.com/config": digest(configMap.data) };
 * ```
 */
export function digest(value: unknown): string {
  return hash("sha256", sortedJson(value));
}

// Objects list integer keys first whatever their order, so a replacer for JSON.stringify cannot sort them.
function sortedJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${Array.from(value, sortedJson).join(",")}]`;
  const fields = value as Fields;
  if (typeof fields.toJSON === "function") return sortedJson(fields.toJSON());
  const keys = Object.keys(fields);
  let members = "";
  for (const key of keys.length > 1 ? keys.sort() : keys) {
    if (fields[key] !== undefined) members += `${members && ","}${JSON.stringify(key)}:${sortedJson(fields[key])}`;
  }
  return `{${members}}`;
}
