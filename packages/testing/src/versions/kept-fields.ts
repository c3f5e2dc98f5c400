// An apply removes a field only if something goes with it in every version that the object has managers in. A
// controller that writes the status is such a manager. The server tells a conversion neither that it is pruning nor who
// manages what, so no conversion can mend this. Only a default shows that a field was taken out.
import { copy, deepEqual, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";

type Path = readonly (string | number)[];

/** The conversions between two versions, with no annotation to help them. */
export interface PlainTrip {
  readonly source: JSONSchemaProps;
  readonly target: JSONSchemaProps;
  isValid(this: void, object: Fields): boolean;
  forth(this: void, object: Fields): Fields;
  back(this: void, object: Fields): Fields;
}

/** An optional field of the object's spec that would keep its value if an apply dropped it. */
export function firstKeptField(
  { source, target, isValid, forth, back }: PlainTrip,
  object: Fields,
): string | undefined {
  const there = forth(object);
  const returned = back(there);
  const places = [...placesIn(target, there, [])].map(({ path }) => path);
  for (const { path, optional } of placesIn(source, object, [])) {
    if (!optional || path[0] !== "spec" || valueAt(returned, path) === undefined) continue;
    const without = copy(object);
    delete (valueAt(without, path.slice(0, -1)) as Fields)[path.at(-1)!];
    if (!isValid(without)) continue;
    const left = forth(without);
    if (deepEqual(left, there) || places.some((place) => valueAt(left, place) === undefined)) continue;
    return path
      .map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`))
      .join("")
      .slice(1);
  }
  return undefined;
}

/** The places in a value that a manager can hold by themselves. */
function* placesIn(
  schema: JSONSchemaProps | undefined,
  value: unknown,
  parent: Path,
): Generator<{ path: Path; optional: boolean }> {
  const granular = Array.isArray(value)
    ? schema?.["x-kubernetes-list-type"] === "map" || schema?.["x-kubernetes-list-type"] === "set"
    : isFields(value) && schema?.["x-kubernetes-map-type"] !== "atomic";
  for (const [key, inner] of granular ? Object.entries(value as Fields) : []) {
    const path = [...parent, Array.isArray(value) ? Number(key) : key];
    const field = schema?.properties?.[key];
    yield { path, optional: field !== undefined && field.default === undefined && !schema!.required?.includes(key) };
    yield* placesIn(Array.isArray(value) ? schema!.items : field, inner, path);
  }
}

function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((inner, key) => (inner as Fields | undefined)?.[key], value);
}
