import { parseSelector, resourceName } from "../../api/src/index.ts";
import type { Kind, KubeObject, ObjectKey } from "../../api/src/index.ts";
import { matchesQuery } from "../../cache/src/index.ts";
import type { Index, Query } from "../../cache/src/index.ts";
import { encodeKey } from "./keys.ts";

/** Takes back one dependency. */
export type Undo = () => void;

interface Dependent {
  readonly key: string;
  readonly query?: Query;
}

/** Values filed under keys, with no empty entries left behind. */
class Shelves<Key, Value> {
  readonly map = new Map<Key, Set<Value>>();

  add(key: Key, value: Value, onEmpty?: () => void): Undo {
    const values = this.map.get(key) ?? new Set();
    this.map.set(key, values.add(value));
    return () => {
      values.delete(value);
      if (values.size > 0) return;
      this.map.delete(key);
      onEmpty?.();
    };
  }
}

/** Who read what of one kind. A list is filed under its narrowest term, so that a change meets few queries. */
class KindDependents {
  readonly objects = new Shelves<string, Dependent>();
  readonly lists = new Shelves<string, Dependent>();
  readonly indexes = new Map<Index, Shelves<string, Dependent>>();
}

/** Which keys read which objects, absences and lists. */
export class Dependencies {
  readonly #kinds = new Map<string, KindDependents>();
  readonly #held = new Map<string, readonly Undo[]>();

  onObject(key: string, kind: Kind, object: ObjectKey): Undo {
    return this.#of(kind).objects.add(encodeKey(object), { key });
  }

  onList(key: string, kind: Kind, query: Query): Undo {
    const { lists, indexes } = this.#of(kind);
    if (!query.index) return lists.add(narrowestTerm(query), { key, query });
    const [index, filedUnder] = query.index;
    const shelves = indexes.get(index) ?? new Shelves();
    indexes.set(index, shelves);
    return shelves.add(filedUnder, { key, query }, () => {
      if (shelves.map.size === 0) indexes.delete(index);
    });
  }

  /** Makes these a key's dependencies, and takes back those that it had. */
  replace(key: string, undos: readonly Undo[]): void {
    for (const undo of this.#held.get(key) ?? []) undo();
    if (undos.length > 0) this.#held.set(key, undos);
    else this.#held.delete(key);
  }

  /** The keys whose reads this state of an object answers. A key may come more than once. */
  *dependentsOf(kind: Kind, object: KubeObject): Generator<string> {
    const dependents = this.#kinds.get(resourceName(kind));
    if (!dependents) return;
    for (const { key } of dependents.objects.map.get(encodeKey(object.metadata)) ?? []) yield key;
    const candidates =
      dependents.lists.map.size > 0 ? termsOf(object).map((term) => dependents.lists.map.get(term)) : [];
    for (const [index, shelves] of dependents.indexes) {
      for (const filedUnder of keysIn(index, object)) candidates.push(shelves.map.get(filedUnder));
    }
    for (const shelf of candidates) {
      for (const { key, query = {} } of shelf ?? []) if (matchesQuery(query, object)) yield key;
    }
  }

  clear(): void {
    for (const key of this.#held.keys()) this.replace(key, []);
  }

  #of(kind: Kind): KindDependents {
    const name = resourceName(kind);
    const dependents = this.#kinds.get(name) ?? new KindDependents();
    this.#kinds.set(name, dependents);
    return dependents;
  }
}

function narrowestTerm({ owner, labelSelector, namespace }: Query): string {
  if (owner !== undefined) return `owner ${owner}`;
  for (const { key, operator, values } of parseSelector(labelSelector ?? {})) {
    if (operator === "In" && values?.length === 1) return `label ${key}=${values[0]}`;
  }
  return namespace === undefined ? "all" : `namespace ${namespace}`;
}

function termsOf({ metadata }: KubeObject): string[] {
  return [
    "all",
    `namespace ${metadata.namespace}`,
    ...(metadata.ownerReferences ?? []).map(({ uid }) => `owner ${uid}`),
    ...Object.entries(metadata.labels ?? {}).map(([key, value]) => `label ${key}=${value}`),
  ];
}

function keysIn(index: Index, object: KubeObject): readonly string[] {
  try {
    return index.keys(object);
  } catch {
    // The cache reports it, and files the object under nothing.
    return [];
  }
}
