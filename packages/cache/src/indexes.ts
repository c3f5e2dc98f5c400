import type { KubeObject, LabelRequirement } from "../../api/src/index.ts";
import { keysOf } from "./query.ts";
import type { Index, Query } from "./types.ts";

/** More than this many indexes on one informer means that they are made on the fly. The least used one then goes. */
const mostIndexes = 64;
const none: readonly string[] = [];

/** Storage keys, filed under the terms that a function gives for their objects. */
class Filing {
  /** The holds that have asked for it. */
  readonly users = new Set<object>();
  // Most terms have one object, which then needs no set.
  readonly #keys = new Map<string, string | Set<string>>();
  readonly #termsOf: (object: KubeObject) => readonly string[];
  /** Kept for a user's function, which may not answer the same twice. */
  readonly #filed: Map<string, readonly string[]> | undefined;

  constructor(termsOf: (object: KubeObject) => readonly string[], pure: boolean) {
    this.#termsOf = termsOf;
    this.#filed = pure ? undefined : new Map();
  }

  update(key: string, old: KubeObject | undefined, object: KubeObject | undefined): void {
    const before = (this.#filed ? this.#filed.get(key) : old && this.#termsOf(old)) ?? none;
    const after = object ? this.#termsOf(object) : none;
    if (before.length === after.length && before.every((term, at) => term === after[at])) return;
    for (const term of before) {
      const keys = this.#keys.get(term);
      if (typeof keys === "object") keys.delete(key);
      if (typeof keys === "object" ? keys.size === 0 : keys === key) this.#keys.delete(term);
    }
    for (const term of after) {
      const keys = this.#keys.get(term);
      if (typeof keys === "object") keys.add(key);
      else this.#keys.set(term, keys === undefined ? key : new Set([keys, key]));
    }
    if (after.length > 0) this.#filed?.set(key, after);
    else this.#filed?.delete(key);
  }

  under(term: string): ReadonlySet<string> {
    const keys = this.#keys.get(term);
    return typeof keys === "object" ? keys : new Set(keys === undefined ? none : [keys]);
  }
}

/** The indexes of one informer. Each is built when it is first asked for, so an unused one costs nothing. */
export class Indexes {
  readonly #filings = new Map<string | Index, Filing>();
  readonly #entries: () => Iterable<readonly [string, KubeObject]>;
  readonly #onError: (error: unknown, key: KubeObject) => void;

  constructor(
    entries: () => Iterable<readonly [string, KubeObject]>,
    onError: (error: unknown, object: KubeObject) => void,
  ) {
    this.#entries = entries;
    this.#onError = onError;
  }

  /** Follows a change in what readers see under `key`. */
  update(key: string, old: KubeObject | undefined, object: KubeObject | undefined): void {
    if (old === object || this.#filings.size === 0) return;
    for (const filing of this.#filings.values()) filing.update(key, old, object);
  }

  /** Keys that include all matches and satisfy the query's own index, or `undefined` if no index narrows the query. */
  candidates(query: Query, terms: readonly LabelRequirement[], user: object): Iterable<string> | undefined {
    if (query.index) {
      const [index, term] = query.index;
      return this.#filing(index, user, (object) => this.#guarded(index, object)).under(term);
    }
    if (query.owner !== undefined) return this.#filing("owner", user, ownersOf).under(query.owner);
    const choices: ReadonlySet<string>[][] = [];
    if (query.namespace) choices.push([this.#filing("namespace", user, namespaceOf).under(query.namespace)]);
    for (const { key, operator, values = none } of terms) {
      if (operator !== "In") continue;
      const filing = this.#filing(`label ${key}`, user, ({ metadata: { labels } }) =>
        labels && Object.hasOwn(labels, key) ? [labels[key]!] : none,
      );
      choices.push(values.map((value) => filing.under(value)));
    }
    return choices.sort((a, b) => total(a) - total(b))[0]?.flatMap((keys) => [...keys]);
  }

  /** Drops the indexes that only this hold has used. */
  release(user: object): void {
    for (const [id, { users }] of this.#filings) if (users.delete(user) && users.size === 0) this.#filings.delete(id);
  }

  #filing(id: string | Index, user: object, termsOf: (object: KubeObject) => readonly string[]): Filing {
    let filing = this.#filings.get(id);
    if (!filing) {
      filing = new Filing(termsOf, typeof id === "string");
      for (const [key, object] of this.#entries()) filing.update(key, undefined, object);
    }
    this.#filings.delete(id);
    if (this.#filings.size >= mostIndexes) this.#filings.delete(this.#filings.keys().next().value!);
    this.#filings.set(id, filing);
    filing.users.add(user);
    return filing;
  }

  #guarded(index: Index, object: KubeObject): readonly string[] {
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

function total(sets: readonly ReadonlySet<string>[]): number {
  return sets.reduce((sum, { size }) => sum + size, 0);
}
