import { resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import type { Index, Query } from "@keelson/cache";
import { encodeKey } from "../types/keys.ts";
import type { Unsubscribe } from "../types/triggers.ts";
import { QueryTree } from "./query-tree.ts";

/** One read by a key. Two reconciles of a key may hold the same read, and each ends its own. */
interface Dependent {
  readonly key: string;
}

/** Who read what of one kind. */
interface KindDependents {
  readonly objects: Map<string, Set<Dependent>>;
  /** By the index that the lists use, if any. */
  readonly lists: Map<Index | undefined, QueryTree<Dependent>>;
}

/** Which keys read which objects, absences and lists. */
export class Dependencies {
  readonly #kinds = new Map<string, KindDependents>();
  readonly #byKey = new Map<string, readonly Unsubscribe[]>();

  onObject(key: string, kind: Kind, object: ObjectKey): Unsubscribe {
    const { objects } = this.#of(kind);
    const id = encodeKey(object);
    const dependent = { key };
    const dependents = objects.get(id) ?? new Set();
    objects.set(id, dependents.add(dependent));
    return markAsRead(() => {
      if (dependents.delete(dependent) && dependents.size === 0) objects.delete(id);
    });
  }

  onList(key: string, kind: Kind, query: Query): Unsubscribe {
    const { lists } = this.#of(kind);
    const index = query.index?.[0];
    const tree = lists.get(index) ?? new QueryTree();
    const remove = tree.add(kind.scope === "Cluster" ? { ...query, namespace: undefined } : query, { key });
    lists.set(index, tree);
    return markAsRead(() => {
      remove();
      if (tree.empty && lists.get(index) === tree) lists.delete(index);
    });
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  /** The keys that depend on something. */
  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  /** Makes these a key's dependencies, and ends those that it had. */
  replace(key: string, subscriptions: readonly Unsubscribe[]): void {
    for (const unsubscribe of this.#byKey.get(key) ?? []) unsubscribe();
    if (subscriptions.length > 0) this.#byKey.set(key, subscriptions);
    else this.#byKey.delete(key);
  }

  /**
   * Ends the reads of a key that is about to be reconciled anyway, so that the rest of a burst costs nothing for it.
   */
  dropReads(key: string): void {
    for (const unsubscribe of this.#byKey.get(key) ?? []) if ("read" in unsubscribe) unsubscribe();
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
    for (const key of this.#byKey.keys()) this.replace(key, []);
  }

  #of(kind: Kind): KindDependents {
    const name = resourceName(kind);
    const dependents = this.#kinds.get(name) ?? { objects: new Map(), lists: new Map() };
    this.#kinds.set(name, dependents);
    return dependents;
  }
}

/** Marks the end of a read, which may be called twice. That is not so for a gate's listener or a watch. */
function markAsRead(unsubscribe: Unsubscribe & { read?: true }): Unsubscribe {
  unsubscribe.read = true;
  return unsubscribe;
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
