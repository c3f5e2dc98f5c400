// Whether an apply can be skipped. Skipping one must never differ from sending it.
import { deepEqual, digest, isFields } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import { field } from "../util/diff.ts";
import { identifies, itemMembers, membersOf, subsetAt, valueAt } from "../util/field-set.ts";
import type { FieldPath, FieldSet } from "../util/field-set.ts";
import { isSecret } from "./normalize.ts";

/** A digest that is safe to publish: of a Secret's data it covers the keys alone. */
export function publicDigest(kind: Kind, desired: Fields): string {
  const data = isSecret(kind) && isFields(desired.data) ? Object.keys(desired.data).sort() : desired.data;
  return digest([kind.version, { ...desired, data }]).slice(0, 32);
}

/**
 * Whether `live` is still what applying `desired` made it, given that the same was asked for. Whoever changes or
 * removes a field takes it from its manager, so still managing every field shows that nothing has drifted, whatever the
 * server or a webhook made of the values. The order of a list has no manager, and is compared.
 *
 * An empty list that someone has filled is drift only if the list is atomic, which the other managers' fields show.
 * Where that decides it and `live` comes without them, the answer is `undefined`.
 */
export function isUpToDate(
  kind: Kind,
  desired: Fields,
  set: FieldSet | undefined,
  live: KubeObject,
): boolean | undefined {
  if (isSecret(kind) && !isSubset(desired.data, field(live, "data"))) return false;
  const filled: FieldPath[] = [];
  if (!manages(set, managedPart(desired), live, { path: [], filled })) return false;
  if (filled.length === 0) return true;
  const sets = live.metadata.managedFields?.map(({ fieldsV1 }) => fieldsV1 as FieldSet);
  return sets && filled.every((path) => sets.some((each) => membersOf(subsetAt(each, path)).length > 0));
}

/** Where a comparison is, and the places so far of lists that are desired empty and are not. */
interface Walk {
  readonly path: string[];
  readonly filled: FieldPath[];
}

/**
 * Stands for the values that `live` has in the fields that `desired` names, and is empty if they are the desired ones.
 * A webhook that rewrites a field during someone else's write does not take it from its manager, and shows only here.
 */
export function rewrittenValues(desired: Fields, set: FieldSet | undefined, live: KubeObject): string {
  const named = managedPart(desired);
  const values = project(set, named, live);
  return deepEqual(values, named) ? "" : digest(values);
}

function managedPart({ apiVersion: _apiVersion, kind: _kind, metadata, ...rest }: Fields): Fields {
  const { name: _name, namespace: _namespace, ...managed } = metadata as Fields;
  return { ...rest, metadata: managed };
}

function manages(set: FieldSet | undefined, desired: unknown, live: unknown, walk: Walk): boolean {
  if (desired === undefined) return true;
  if (!set && Array.isArray(desired) && desired.length === 0 && !isEmpty(live)) {
    walk.filled.push([...walk.path]);
    return true;
  }
  // An empty list, or a null, may leave no trace in the set.
  if (!set) return isEmpty(desired) && isEmpty(live) && !isFields(desired);
  const atomic = membersOf(set).length === 0;
  if (Array.isArray(desired)) {
    return atomic ? desired.length === 0 || !isEmpty(live) : managesItems(set, desired, [live ?? []].flat(), walk);
  }
  if (!isFields(desired)) return true;
  // An atomic map has no members, but neither has one whose every key was taken.
  if (atomic) return isSubset(desired, live);
  return Object.keys(desired).every((key) => managesMember(set, `f:${key}`, desired[key], field(live, key), walk));
}

function managesMember(set: FieldSet, member: string, desired: unknown, live: unknown, walk: Walk): boolean {
  walk.path.push(member);
  const managed = manages(set[member], desired, live, walk);
  walk.path.pop();
  return managed;
}

function managesItems(set: FieldSet, desired: readonly unknown[], live: readonly unknown[], walk: Walk): boolean {
  let previous = -1;
  return itemMembers(set, desired).every((member, at) => {
    if (member === undefined) return false;
    const isIt = (item: unknown): boolean => identifies(member, item);
    const found = live.findIndex(isIt);
    // A transform may have trimmed the item away.
    if (found >= 0 && (found < previous || found !== live.findLastIndex(isIt))) return false;
    previous = Math.max(previous, found);
    return member.startsWith("v:") || managesMember(set, member, desired[at], live[found], walk);
  });
}

function project(set: FieldSet | undefined, desired: unknown, live: unknown): unknown {
  if (desired === undefined || (isEmpty(desired) && isEmpty(live))) return desired;
  if (isFields(desired)) {
    const entries = Object.keys(desired).map((key) => [
      key,
      project(set?.[`f:${key}`], desired[key], field(live, key)),
    ]);
    return Object.fromEntries(entries);
  }
  if (!Array.isArray(desired) || !Array.isArray(live)) return live;
  if (membersOf(set).length === 0) return live.map((item, at) => project(undefined, desired[at] ?? item, item));
  return itemMembers(set, desired).map(
    (member, at) => member && project(set![member], desired[at], valueAt(live, [member])),
  );
}

function isEmpty(value: unknown): boolean {
  return value == null || (typeof value === "object" && Object.keys(value).length === 0);
}

function isSubset(part: unknown, whole: unknown): boolean {
  if (part === undefined || (isEmpty(part) && isEmpty(whole))) return true;
  if (Array.isArray(part)) {
    return Array.isArray(whole) && part.length === whole.length && part.every((item, at) => isSubset(item, whole[at]));
  }
  return isFields(part) ? Object.keys(part).every((key) => isSubset(part[key], field(whole, key))) : part === whole;
}
