// Sets of fields as `managedFields` holds them (FieldsV1): a tree whose members are `f:NAME` for a field, `k:{…}` for
// the item of a keyed list, `v:VALUE` for the item of a set, and `.` for the parent itself.
import { deepEqual, isFields } from "../values/json.ts";
import type { ManagedFieldsEntry } from "./object.ts";

/** A set of fields. */
export interface FieldSet {
  readonly [member: string]: FieldSet | undefined;
}

/**
 * Whether a member stands for this item of a list. Unless `exactly`, a key that the item leaves out may have any value.
 */
export function identifies(member: string, item: unknown, exactly = true): boolean {
  if (member.startsWith("f:")) return false;
  const identity: unknown = JSON.parse(member.slice(2));
  if (member.startsWith("v:") || !isFields(identity)) return deepEqual(identity, item);
  const own = (key: string): unknown => (isFields(item) && Object.hasOwn(item, key) ? item[key] : undefined);
  return Object.entries(identity).every(([key, value]) => (own(key) ?? (exactly ? null : value)) === value);
}

/** The fields that are in any of these sets. */
export function unionOfFields(...sets: readonly (FieldSet | undefined)[]): FieldSet {
  const members = new Set(sets.flatMap((set) => Object.keys(set ?? {})));
  return Object.fromEntries([...members].map((member) => [member, unionOfFields(...sets.map((set) => set?.[member]))]));
}

/** Joins the entries that the server takes for one manager, and of which it would keep only the last. */
export function joinEntries(entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const groups = Map.groupBy(entries, ({ manager, operation, subresource, apiVersion }) =>
    JSON.stringify([manager, operation, subresource, operation === "Apply" ? "" : apiVersion]),
  );
  return Array.from(groups.values(), (group) => ({
    ...group.at(-1),
    fieldsV1: unionOfFields(...group.map(({ fieldsV1 }) => fieldsV1 as FieldSet)),
  }));
}
