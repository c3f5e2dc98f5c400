// The state in which a run ends, and how to take it apart into places.
import type { KubeObject } from "@keelson/api";
import type { Secret } from "@keelson/api/kinds";

/** How a run ended. */
export interface EndState {
  readonly objects: readonly KubeObject[];
  /** Every version of an object that the operator is known to have written. */
  readonly history?: readonly KubeObject[];
  /** What the option `state` gave. */
  readonly outside: unknown;
  /** The names that the run wrote, by kind, those of objects that have gone included. */
  readonly names: ReadonlyMap<string, ReadonlySet<string>>;
  /** The prefix of each such name that the server generated. */
  readonly generated: ReadonlyMap<string, string>;
}

/** One way in which two end states differ. */
export interface Difference {
  /** Such as `Site blog: status.readyReplicas`, or just the object if their number differs. */
  readonly place: string;
  readonly text: string;
  /** Whether chance cannot explain it, as one in the number of objects. */
  readonly inNumber: boolean;
  /** Set if only one of the states has this place. */
  readonly only?: "expected" | "actual";
  /** What the expected state has there, as JSON. */
  readonly was?: string;
}

/** Says how a state differs from what it should be. */
export type Differ = (state: EndState) => Difference[];

export const times = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?/g;
export const uids = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;

/** Every plain value and its path. The order of a list is left out; its items go by their type or name, if any. */
export function* leaves(
  value: unknown,
  path: string,
  plain: (key: string) => string,
  plainValue = plain,
): Generator<[string, unknown]> {
  if (Array.isArray(value)) {
    for (const item of value as unknown[]) {
      const { type, name } = (item ?? {}) as Record<string, unknown>;
      const label = [name, type].find((each) => typeof each === "string");
      yield* leaves(item, `${path}[${label === undefined ? "" : plain(label)}]`, plain, plainValue);
    }
  } else if (typeof value === "object" && value !== null) {
    for (const [key, field] of Object.entries(value)) {
      const step =
        /^[a-z_]\w*$/i.test(key) && plain(key) === key ? `${path && "."}${key}` : `[${JSON.stringify(plain(key))}]`;
      if (key !== "managedFields") yield* leaves(field, path + step, plain, plainValue);
    }
  } else yield [path, typeof value === "string" ? plainValue(value) : value];
}

/** With a Secret's values decoded. They must still not be shown. */
export function readable(object: KubeObject): KubeObject {
  if (object.apiVersion !== "v1" || object.kind !== "Secret") return object;
  const entries = Object.entries((object as Secret).data ?? {}).map(([key, value]) => [key, atob(value)]);
  return { ...object, data: Object.fromEntries(entries) } as Secret;
}
