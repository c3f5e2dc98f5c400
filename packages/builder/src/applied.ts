import { deepEqual, digest, isFields } from "../../api/src/index.ts";
import type { Fields, Kind, KubeObject } from "../../api/src/index.ts";
import { appliedFields } from "../../cache/src/index.ts";
import { field } from "./diff.ts";

/** Holds a digest of what was last applied to a child. */
export const digestAnnotation = "keelson.dev/applied-digest";

function isSecret(kind: Kind): boolean {
  return kind.group === "" && kind.plural === "secrets";
}

/** The object as it is sent. A Secret's `stringData` becomes `data`, since the server never prunes the former's keys. */
export function normalize(kind: Kind, object: Fields): Fields {
  if (!isSecret(kind) || !isFields(object.stringData)) return object;
  const { stringData, data, ...rest } = object;
  const encoded = Object.entries(stringData).flatMap(([key, text]) =>
    typeof text === "string" ? [[key, Buffer.from(text).toString("base64")]] : [],
  );
  return { ...rest, data: { ...(data as Fields), ...Object.fromEntries(encoded) } };
}

/** A digest that is safe to publish: of a Secret's data it covers the keys alone. */
export function publicDigest(kind: Kind, desired: Fields): string {
  const data = isSecret(kind) && isFields(desired.data) ? Object.keys(desired.data).sort() : desired.data;
  return digest([kind.version, { ...desired, data }]).slice(0, 32);
}

/**
 * Whether `live` is still what applying `desired` made it. The digest shows that the same was asked for. Whoever changes
 * or removes a field takes it from its manager, so still managing every field shows that nothing has drifted, whatever
 * the server or a webhook made of the values.
 */
export function isInPlace(kind: Kind, desired: Fields, wantedDigest: string, live: KubeObject): boolean {
  if (live.metadata.annotations?.[digestAnnotation] !== wantedDigest) return false;
  if (isSecret(kind) && !isSubset(desired.data, field(live, "data"))) return false;
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...rest } = desired;
  const { name: _name, namespace: _namespace, ...managed } = metadata as Fields;
  return manages(appliedFields(live), { ...rest, metadata: managed }, live);
}

/** Whether a set of managed fields, in the server's FieldsV1 format, holds all of `desired`. */
function manages(set: unknown, desired: unknown, live: unknown): boolean {
  if (desired === undefined) return true;
  // An empty list, or a null, may leave no trace in the set.
  if (!isFields(set)) return isEmpty(desired) && isEmpty(live) && !isFields(desired);
  const members = Object.keys(set).filter((member) => member !== ".");
  if (Array.isArray(desired)) {
    if (members.length === 0) return desired.length === 0 || !isEmpty(live);
    return members.length >= desired.length && desired.every((item) => managesItem(set, members, item, live));
  }
  if (!isFields(desired)) return true;
  // An atomic map has no members, but neither has one whose every key was taken.
  if (members.length === 0) return isSubset(desired, live);
  return Object.keys(desired).every((key) => manages(set[`f:${key}`], desired[key], field(live, key)));
}

function managesItem(set: Fields, members: readonly string[], item: unknown, live: unknown): boolean {
  return members.some((member) => {
    const identity: unknown = JSON.parse(member.slice(2));
    if (member.startsWith("v:")) return deepEqual(identity, item);
    if (!isFields(identity)) return false;
    // A key that the item leaves out has been defaulted, as a port's protocol is.
    if (!Object.keys(identity).every((key) => (field(item, key) ?? identity[key]) === identity[key])) return false;
    return manages(set[member], item, Array.isArray(live) ? live.find((each) => isSubset(identity, each)) : undefined);
  });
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
