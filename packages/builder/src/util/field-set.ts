// Reading and editing the sets of fields that `managedFields` holds.
import { identifies, unionOfFields as union } from "@keelson/api";
import type { Fields, FieldSet } from "@keelson/api";
import { field } from "./diff.ts";

export { identifies, union, type FieldSet };

/** The members that lead from an object to one of its parts. */
export type FieldPath = readonly string[];

export function membersOf(set: FieldSet | undefined): string[] {
  return set ? Object.keys(set).filter((member) => member !== ".") : [];
}

export function subsetAt(set: FieldSet | undefined, path: FieldPath): FieldSet | undefined {
  return path.reduce((inner, member) => inner?.[member], set);
}

export function startsWith(path: FieldPath, prefix: FieldPath): boolean {
  return prefix.every((member, at) => path[at] === member);
}

/**
 * The member of each item, if the set has one. An item may leave out a key that is defaulted, as a port's protocol is.
 */
export function itemMembers(set: FieldSet | undefined, items: readonly unknown[]): (string | undefined)[] {
  const free = new Set(membersOf(set));
  const take = (item: unknown, exactly: boolean): string | undefined => {
    const found = free.values().find((member) => identifies(member, item, exactly));
    if (found !== undefined) free.delete(found);
    return found;
  };
  return items.map((item) => take(item, true)).map((member, at) => member ?? take(items[at], false));
}

export function valueAt(object: unknown, path: FieldPath): unknown {
  return path.reduce((value, member) => {
    if (member.startsWith("f:")) return field(value, member.slice(2));
    return Array.isArray(value) ? value.find((item) => identifies(member, item)) : undefined;
  }, object);
}

/** A copy of an object without one of its parts. */
export function withoutValue(object: unknown, [member, ...rest]: FieldPath): unknown {
  if (member === undefined) return undefined;
  if (Array.isArray(object)) {
    return object.flatMap((item) => (identifies(member, item) ? (withoutValue(item, rest) ?? []) : [item]));
  }
  const key = member.slice(2);
  return field(object, key) === undefined
    ? object
    : { ...(object as Fields), [key]: withoutValue(field(object, key), rest) };
}

/** The topmost members of a set that an object does not name. */
export function* unnamed(set: FieldSet | undefined, object: unknown, path: FieldPath = []): Generator<FieldPath> {
  const items = Array.isArray(object) ? (object as unknown[]) : undefined;
  const named = items && itemMembers(set, items);
  for (const member of membersOf(set)) {
    const value = named ? items[named.indexOf(member)] : field(object, member.slice(2));
    if (value === undefined) yield [...path, member];
    else yield* unnamed(set![member], value, [...path, member]);
  }
}

/** The paths of a set's single fields and whole items. */
export function leavesOf(set: FieldSet | undefined, path: FieldPath): FieldPath[] {
  const members = path.at(-1)?.startsWith("f:") ? membersOf(set) : [];
  return members.length > 0 ? members.flatMap((member) => leavesOf(set![member], [...path, member])) : [path];
}

/** The set of one path. */
export function setOf(path: FieldPath): FieldSet {
  return path.reduceRight<FieldSet>((set, member) => ({ [member]: set }), {});
}

/**
 * A set less a part. Given `only`, the fields under that part that are not in `only` stay, except in a list's item,
 * which goes whole. Gives `undefined` if nothing is left.
 */
export function withoutPath(set: FieldSet | undefined, path: FieldPath, only?: FieldSet): FieldSet | undefined {
  const [member, ...rest] = path;
  if (member === undefined) return only && difference(set, only);
  if (!set?.[member]) return set;
  const whole = rest.length === 0 && !member.startsWith("f:");
  const { [member]: inner, ...others } = set;
  const left = withoutPath(inner, rest, whole ? undefined : only);
  if (left) return { ...others, [member]: left };
  return Object.keys(others).length > 0 ? others : undefined;
}

function difference(set: FieldSet | undefined, other: FieldSet): FieldSet | undefined {
  const left = membersOf(other).reduce((rest, member) => withoutPath(rest, [member], other[member]), set);
  return membersOf(left).length > 0 ? left : undefined;
}
