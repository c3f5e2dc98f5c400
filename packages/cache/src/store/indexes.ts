import { Pace } from "@keelson/api";
import type { KubeObject, LabelRequirement } from "@keelson/api";
import { keysOf } from "../scope/query.ts";
import type { Index, Query } from "../types.ts";

/** More than this many indexes on one informer means that they are made on the fly. The least used one then goes. */
const maxIndexes = 64;
/** Likewise for indexes of labels. Further labels then share one index, of every label. */
const maxLabelIndexes = 24;
const none: readonly string[] = [];

/** Stands for the value of a label that an object lacks. No label has it. */
const unlabelled = " ";

type IndexFunc = (object: KubeObject) => readonly string[];

/** Storage keys, by the values that a function gives for their objects. */
class IndexTable {
  /** The handles that have asked for it. */
  readonly users = new Set<object>();
  /** Keys that were stored before it was made, and may not be indexed yet. Indexing one twice does no harm. */
  readonly pendingKeys: string[];
  /** Set once those are being indexed in slices. */
  building: Promise<void> | undefined;
  /** How many keys there are under all values together. */
  size = 0;
  // Most values have one object, which then needs no set.
  readonly #keys = new Map<string, string | Set<string>>();
  readonly #indexFunc: IndexFunc;
  /** Kept for a user's function, which may not answer the same twice. */
  readonly #indexedValues: Map<string, readonly string[]> | undefined;

  constructor(indexFunc: IndexFunc, pure: boolean, pendingKeys: string[]) {
    this.pendingKeys = pendingKeys;
    this.#indexFunc = indexFunc;
    this.#indexedValues = pure ? undefined : new Map();
  }

  update(key: string, old: KubeObject | undefined, object: KubeObject | undefined): void {
    const before = (this.#indexedValues ? this.#indexedValues.get(key) : old && this.#indexFunc(old)) ?? none;
    const after = object ? this.#indexFunc(object) : none;
    if (before.length === after.length && before.every((value, at) => value === after[at])) return;
    for (const value of before) {
      const keys = this.#keys.get(value);
      if (typeof keys === "object" ? keys.delete(key) : keys === key) this.size--;
      if (typeof keys === "object" ? keys.size === 0 : keys === key) this.#keys.delete(value);
    }
    for (const value of after) {
      const keys = this.#keys.get(value);
      if (typeof keys === "object" ? keys.has(key) : keys === key) continue;
      this.size++;
      if (typeof keys === "object") keys.add(key);
      else this.#keys.set(value, keys === undefined ? key : new Set([keys, key]));
    }
    if (after.length > 0) this.#indexedValues?.set(key, after);
    else this.#indexedValues?.delete(key);
  }

  byIndex(value: string): ReadonlySet<string> {
    const keys = this.#keys.get(value);
    return typeof keys === "object" ? keys : new Set(keys === undefined ? none : [keys]);
  }

  /** The keys under any value but these. */
  *except(values: readonly string[]): Generator<string> {
    for (const [value, keys] of this.#keys) {
      if (values.includes(value)) continue;
      if (typeof keys === "object") yield* keys;
      else yield keys;
    }
  }
}

/** Where to find all that satisfies part of a query: under one of `values`, or with `negated` under any other. */
interface IndexLookup {
  readonly table: IndexTable;
  readonly values: readonly string[];
  readonly negated?: boolean;
}

/** What readers see. */
interface VisibleObjects {
  keys(): string[];
  get(key: string): KubeObject | undefined;
}

/** The indexes of one informer. Each is built when it is first asked for, so an unused one costs nothing. */
export class Indexes {
  readonly #tables = new Map<string | Index, IndexTable>();
  readonly #objects: VisibleObjects;
  readonly #onError: (error: unknown, object: KubeObject) => void;

  constructor(objects: VisibleObjects, onError: (error: unknown, object: KubeObject) => void) {
    this.#objects = objects;
    this.#onError = onError;
  }

  /** Follows a change in what readers see under `key`. */
  update(key: string, old: KubeObject | undefined, object: KubeObject | undefined): void {
    if (old === object || this.#tables.size === 0) return;
    for (const table of this.#tables.values()) table.update(key, old, object);
  }

  /** Keys that include all matches and satisfy the query's own index, or `undefined` if no index narrows the query. */
  candidates(query: Query, terms: readonly LabelRequirement[], user: object): Iterable<string> | undefined {
    const lookups = this.#lookups(query, terms, user);
    const choices = lookups.map(({ table, values, negated }) => {
      this.#indexPending(table, Infinity);
      const sets = values.map((value) => table.byIndex(value));
      if (negated) return { size: table.size - total(sets), keys: table.except(values) };
      return { size: total(sets), keys: sets.length === 1 ? sets[0]! : sets.values().flatMap((keys) => keys) };
    });
    const best = choices.toSorted((a, b) => a.size - b.size)[0];
    if (!query.index || best === choices[0]) return best?.keys;
    const indexed = lookups[0]!.table.byIndex(query.index[1]);
    return Iterator.from(best!.keys).filter((key) => indexed.has(key));
  }

  /** Builds the indexes that a query needs, and lets the event loop run meanwhile. */
  async prepare(query: Query, terms: readonly LabelRequirement[], user: object): Promise<void> {
    for (const { table } of this.#lookups(query, terms, user)) await (table.building ??= this.#buildInSlices(table));
  }

  /** Drops the indexes that only this user has used. */
  release(user: object): void {
    for (const [id, { users }] of this.#tables) if (users.delete(user) && users.size === 0) this.#tables.delete(id);
  }

  /** The ways to narrow a query. That of its own index comes first. */
  #lookups({ index, owner, namespace }: Query, terms: readonly LabelRequirement[], user: object): IndexLookup[] {
    const found: IndexLookup[] = [];
    const add = (id: string | Index, indexFunc: IndexFunc, wanted: readonly string[], negated?: boolean): void =>
      void found.push({ table: this.#tableFor(id, user, indexFunc), values: wanted, negated });
    if (index) add(index[0], (object) => this.#callUserIndex(index[0], object), [index[1]]);
    if (owner !== undefined) add("owner", ownersOf, [owner]);

    // Each label may be common where their combination is rare, so those with one wanted value are indexed together.
    const equal = terms.filter(({ operator, values }) => operator === "In" && values!.length === 1);
    const labels = equal.map(({ key }) => key);
    const id = `labels ${labels.join()}${namespace ? " by namespace" : ""}`;
    const together = equal.length > 0 && this.#hasRoom(id);
    if (together) {
      const wanted = [namespace ?? "", ...equal.map(({ values }) => values![0])].join();
      add(id, combinationOf(labels, Boolean(namespace)), [wanted]);
    } else if (namespace) add("namespace", namespaceOf, [namespace]);

    for (const term of terms) {
      if (together && equal.includes(term)) continue;
      const { key, operator, values = none } = term;
      if (this.#hasRoom(`label ${key}`)) {
        const positive = operator === "In" || operator === "DoesNotExist";
        const named = operator === "In" || operator === "NotIn";
        add(`label ${key}`, valueOf(key), named ? values : [unlabelled], !positive);
      } else if (operator !== "NotIn" && operator !== "DoesNotExist") {
        add("every label", labelsOf, operator === "In" ? values.map((value) => `${key}=${value}`) : [key]);
      }
    }
    return found;
  }

  #hasRoom(id: string): boolean {
    if (this.#tables.has(id)) return true;
    const ofLabels = [...this.#tables.keys()].filter((each) => typeof each === "string" && each.startsWith("label"));
    return ofLabels.length < maxLabelIndexes;
  }

  async #buildInSlices(table: IndexTable): Promise<void> {
    const pace = new Pace();
    while (table.pendingKeys.length > 0) {
      if (pace.due) await pace.rest();
      this.#indexPending(table, 16);
    }
  }

  #indexPending(table: IndexTable, max: number): void {
    if (table.pendingKeys.length === 0) return;
    for (const key of table.pendingKeys.splice(-max)) {
      const object = this.#objects.get(key);
      if (object) table.update(key, undefined, object);
    }
  }

  #tableFor(id: string | Index, user: object, indexFunc: IndexFunc): IndexTable {
    const table = this.#tables.get(id) ?? new IndexTable(indexFunc, typeof id === "string", this.#objects.keys());
    this.#tables.delete(id);
    if (this.#tables.size >= maxIndexes) this.#tables.delete(this.#tables.keys().next().value!);
    this.#tables.set(id, table);
    table.users.add(user);
    return table;
  }

  #callUserIndex(index: Index, object: KubeObject): readonly string[] {
    try {
      return keysOf(index, object);
    } catch (error) {
      this.#onError(error, object);
      return none;
    }
  }
}

function ownersOf({ metadata }: KubeObject): readonly string[] {
  return metadata.ownerReferences?.map(({ uid }) => uid) ?? none;
}

function namespaceOf({ metadata }: KubeObject): readonly string[] {
  return [metadata.namespace ?? ""];
}

function valueOf(label: string): IndexFunc {
  return ({ metadata: { labels } }) => [labels && Object.hasOwn(labels, label) ? labels[label]! : unlabelled];
}

function combinationOf(wanted: readonly string[], byNamespace: boolean): IndexFunc {
  return ({ metadata: { namespace, labels } }) =>
    labels && wanted.every((label) => Object.hasOwn(labels, label))
      ? [[byNamespace ? namespace : "", ...wanted.map((label) => labels[label])].join()]
      : none;
}

function labelsOf({ metadata: { labels } }: KubeObject): readonly string[] {
  return Object.entries(labels ?? {}).flatMap(([key, value]) => [key, `${key}=${value}`]);
}

function total(sets: readonly ReadonlySet<string>[]): number {
  return sets.reduce((sum, { size }) => sum + size, 0);
}
