import { resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import type { Index, Query } from "@keelson/cache";
import { encodeKey } from "../types/keys.ts";
import { QueryTree } from "./query-tree.ts";

/** Takes back one dependency. */
export type Undo = () => void;

/** One read by a key. Two runs of a key may hold the same read, and each takes back its own. */
interface Dependent {
  readonly key: string;
}

/** Who read what of one kind. */
class KindDependents {
  readonly objects = new Map<string, Set<Dependent>>();
  /** By the index that the lists use, if any. */
  readonly lists = new Map<Index | undefined, QueryTree<Dependent>>();
}

/** Which keys read which objects, absences and lists. */
export class Dependencies {
  readonly #kinds = new Map<string, KindDependents>();
  readonly #held = new Map<string, readonly Undo[]>();

  onObject(key: string, kind: Kind, object: ObjectKey): Undo {
    const { objects } = this.#of(kind);
    const id = encodeKey(object);
    const dependent = { key };
    const dependents = objects.get(id) ?? new Set();
    objects.set(id, dependents.add(dependent));
    return ofRead(() => {
      if (dependents.delete(dependent) && dependents.size === 0) objects.delete(id);
    });
  }

  onList(key: string, kind: Kind, query: Query): Undo {
    const { lists } = this.#of(kind);
    const index = query.index?.[0];
    const tree = lists.get(index) ?? new QueryTree();
    const remove = tree.add(kind.scope === "Cluster" ? { ...query, namespace: undefined } : query, { key });
    lists.set(index, tree);
    return ofRead(() => {
      remove();
      if (tree.empty && lists.get(index) === tree) lists.delete(index);
    });
  }

  has(key: string): boolean {
    return this.#held.has(key);
  }

  /** The keys that depend on something. */
  keys(): Iterable<string> {
    return this.#held.keys();
  }

  /** Makes these a key's dependencies, and takes back those that it had. */
  replace(key: string, undos: readonly Undo[]): void {
    for (const undo of this.#held.get(key) ?? []) undo();
    if (undos.length > 0) this.#held.set(key, undos);
    else this.#held.delete(key);
  }

  /** Takes back the reads of a key that is about to run anyway, so that the rest of a burst costs nothing for it. */
  dropReads(key: string): void {
    for (const undo of this.#held.get(key) ?? []) if ("read" in undo) undo();
  }

  /** The keys whose reads this state of an object answers. A key may come more than once. */
  *dependentsOf(kind: Kind, object: KubeObject): Generator<string> {
    const dependents = this.#kinds.get(resourceName(kind));
    if (!dependents) return;
    for (const { key } of dependents.objects.get(encodeKey(object.metadata)) ?? []) yield key;
    for (const [index, tree] of dependents.lists) {
      for (const { key } of tree.matching(object, index ? keysIn(index, object) : [])) yield key;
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

/** Marks the undo of a read, which may be called twice. Others end subscriptions and watches. */
function ofRead(undo: Undo & { read?: true }): Undo {
  undo.read = true;
  return undo;
}

/** The cache reports an index that throws or gives no array, and files the object under nothing. */
function keysIn(index: Index, object: KubeObject): readonly string[] {
  try {
    const keys = index.keys(object);
    return Array.isArray(keys) ? keys : [];
  } catch {
    return [];
  }
}
