// A field that an apply names may exclude one that a default or another writer left beside it, as `Recreate` excludes
// `rollingUpdate`. No schema says which do, so dry runs find the fewest fields that must go.
import { isFields } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import type { ApiError, StatusCause } from "@keelson/client";
import type { OwnerDeps } from "../ownership/ownership.ts";
import { field, keysOf, mergePatch } from "../util/diff.ts";
import {
  identifies,
  itemMembers,
  leavesOf,
  membersOf,
  startsWith,
  subsetAt,
  union,
  valueAt,
  withoutValue,
} from "../util/field-set.ts";
import type { FieldPath, FieldSet } from "../util/field-set.ts";
import { fieldsOf, namedBefore } from "./managed-fields.ts";

/** Bounds the dry runs that one refused apply costs. */
const mostCandidates = 16;

/** A refused apply. `live` is as the server has it, and `dropped` are the fields that `body` no longer names. */
export interface Refusal {
  readonly error: ApiError;
  readonly body: Fields;
  readonly live: KubeObject;
  readonly dropped: readonly FieldPath[];
}

export function isImmutable({ message = "" }: StatusCause): boolean {
  return /immutable|may not change|may not be changed|cannot change|updates to .* are forbidden/i.test(message);
}

/**
 * The fields of the child, none of which the apply names, without which the server accepts it. Empty if none do that.
 */
export async function findExcluded(deps: OwnerDeps, kind: Kind, refusal: Refusal): Promise<FieldPath[]> {
  const { error, body, live, dropped } = refusal;
  if (error.causes.some(isImmutable)) return [];
  // Between them, the managers show which lists are keyed, and by what.
  const shape = union(...(live.metadata.managedFields ?? []).map(fieldsOf));
  const found = error.causes.flatMap((cause) => [...candidatesFor(cause, refusal, shape)]);
  const unique = new Map(found.map((path) => [path.join(), path]));
  const candidates = [...unique.values()].slice(0, mostCandidates);
  // Of a dropped field that is in question, only what this controller named is sure to go.
  const named = namedBefore(deps.ownership, live);
  const going = dropped.flatMap((path) => (unique.has(path.join()) ? leavesOf(subsetAt(named, path), path) : [path]));

  const accepted = (without: readonly FieldPath[]): Promise<boolean> => {
    const merged = overlay([...going, ...without].reduce(withoutValue, live), { ...body, metadata: undefined }, shape);
    return deps.writer.wouldAccept(kind, live, { ...mergePatch({ ...live }, merged as Fields), metadata: undefined });
  };

  if (candidates.length === 0) return [];
  if (await accepted(candidates)) {
    let needed = candidates;
    // The likeliest come first, so they are the last to be spared.
    for (const candidate of candidates.toReversed()) {
      const rest = needed.filter((path) => path !== candidate);
      if (await accepted(rest)) needed = rest;
    }
    return needed;
  }
  // Some of them are required.
  for (const candidate of candidates.length > 1 ? candidates : []) if (await accepted([candidate])) return [candidate];
  return [];
}

/** The fields at, in or beside the place of a complaint that the child has and the apply does not name. */
function* candidatesFor(cause: StatusCause, { body, live, dropped }: Refusal, shape: FieldSet): Generator<FieldPath> {
  // A custom kind's `oneOf` names its place only in the message.
  const place = /^(?:Invalid value: "": )?"([^"]+)" must validate/.exec(cause.message ?? "")?.[1] ?? cause.field ?? "";
  const steps = place.match(/\[[^\]]*\]|[^.[]+/g) ?? [];
  // Other complaints, such as one of size, are not about two fields that exclude each other.
  const excludes = cause.reason === "FieldValueForbidden" || cause.reason === "FieldValueInvalid";
  if (steps[0] === "metadata" || steps[0] === "status") return;

  function* walk(
    wanted: unknown,
    set: FieldSet | undefined,
    path: FieldPath,
    left: readonly string[],
  ): Generator<FieldPath> {
    const [step, ...rest] = left;
    if (Array.isArray(wanted)) {
      // The index is into the merged list, which may hold others' items too.
      for (const [at, member] of itemMembers(set, wanted).entries()) {
        if (member !== undefined && step !== undefined) yield* walk(wanted[at], set![member], [...path, member], rest);
      }
      // What is left of an item or field that this controller dropped.
      yield* dropped.filter((each) => each.length === path.length + 1 && startsWith(each, path));
      return;
    }
    const actual = valueAt(live, path);
    if (!isFields(wanted) || !isFields(actual)) return;
    const key = step?.replace(/^\[|\]$/g, "");
    const next = [...path, `f:${key}`];
    if (key !== undefined && field(wanted, key) !== undefined) yield* walk(wanted[key], set?.[`f:${key}`], next, rest);
    else if (key !== undefined && field(actual, key) !== undefined) {
      if ((excludes && rest.length === 0) || dropped.some((each) => startsWith(next, each))) yield next;
    }
    if (!excludes || rest.length > 0 || path.length === 0) return;
    for (const other of Object.keys(actual)) if (field(wanted, other) === undefined) yield [...path, `f:${other}`];
  }
  yield* walk(body, shape, [], steps);

  // A ConfigMap's key is in one of its two maps.
  const twin = steps[0] === "data" && steps[1] ? ["f:binaryData", `f:${steps[1].slice(1, -1)}`] : undefined;
  for (const path of twin ? [twin, ["f:data", twin[1]!]] : []) {
    if (valueAt(live, path) !== undefined && valueAt(body, path) === undefined) yield path;
  }
}

/** Near enough to what an apply makes of an object for the server to judge it. It is never stored. */
function overlay(live: unknown, wanted: unknown, shape: FieldSet | undefined): unknown {
  if (wanted === undefined) return live;
  if (isFields(wanted) && isFields(live)) {
    return Object.fromEntries(
      keysOf(live, wanted).map((key) => [key, overlay(field(live, key), field(wanted, key), shape?.[`f:${key}`])]),
    );
  }
  if (!Array.isArray(wanted) || !Array.isArray(live) || membersOf(shape).length === 0) return wanted;
  const members = itemMembers(shape, wanted);
  const ours = members.map((member, at) =>
    member ? overlay(valueAt(live, [member]), wanted[at], shape![member]) : wanted[at],
  );
  return [...ours, ...live.filter((item) => !members.some((member) => member && identifies(member, item)))];
}
