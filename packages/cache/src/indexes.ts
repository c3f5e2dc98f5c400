import { Pace } from "../../api/src/index.ts";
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
  /** Keys that were stored before it was made, and may not be filed yet. Filing one twice does no harm. */
  readonly unfiled: string[];
  /** Set once those are being filed bit by bit. */
  filling: Promise<void> | undefined;
  // Most terms have one object, which then needs no set.
  readonly #keys = new Map<string, string | Set<string>>();
  readonly #termsOf: (object: KubeObject) => readonly string[];
  /** Kept for a user's function, which may not answer the same twice. */
  readonly #filed: Map<string, readonly string[]> | undefined;

  constructor(termsOf: (object: KubeObject) => readonly string[], pure: boolean, unfiled: string[]) {
    this.unfiled = unfiled;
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

/** What readers see. */
interface Content {
  keys(): string[];
  get(key: string): KubeObject | undefined;
}

/** The indexes of one informer. Each is built when it is first asked for, so an unused one costs nothing. */
export class Indexes {
  readonly #filings = new Map<string | Index, Filing>();
  readonly #content: Content;
  readonly #onError: (error: unknown, key: KubeObject) => void;

  constructor(content: Content, onError: (error: unknown, object: KubeObject) => void) {
    this.#content = content;
    this.#onError = onError;
  }

  /** Follows a change in what readers see under `key`. */
  update(key: string, old: KubeObject | undefined, object: KubeObject | undefined): void {
    if (old === object || this.#filings.size === 0) return;
    for (const filing of this.#filings.values()) filing.update(key, old, object);
  }

  /** Keys that include all matches and satisfy the query's own index, or `undefined` if no index narrows the query. */
  candidates(query: Query, terms: readonly LabelRequirement[], user: object): Iterable<string> | undefined {
    const choices = this.#narrowing(query, terms, user).map(([filing, values]) => {
      this.#fill(filing, Infinity);
      return values.map((value) => filing.under(value));
    });
    const best = choices.sort((a, b) => total(a) - total(b))[0];
    return best?.length === 1 ? best[0] : best?.flatMap((keys) => [...keys]);
  }

  /** Builds the indexes that a query needs, and lets the event loop run meanwhile. */
  async prepare(query: Query, terms: readonly LabelRequirement[], user: object): Promise<void> {
    for (const [filing] of this.#narrowing(query, terms, user)) await (filing.filling ??= this.#fillSlowly(filing));
  }

  /** Drops the indexes that only this hold has used. */
  release(user: object): void {
    for (const [id, { users }] of this.#filings) if (users.delete(user) && users.size === 0) this.#filings.delete(id);
  }

  /** The indexes that can narrow a query, each with the terms to look under. */
  #narrowing(query: Query, terms: readonly LabelRequirement[], user: object): [Filing, readonly string[]][] {
    if (query.index) {
      const [index, term] = query.index;
      return [[this.#filing(index, user, (object) => this.#guarded(index, object)), [term]]];
    }
    if (query.owner !== undefined) return [[this.#filing("owner", user, ownersOf), [query.owner]]];
    const found: [Filing, readonly string[]][] = [];
    if (query.namespace) found.push([this.#filing("namespace", user, namespaceOf), [query.namespace]]);
    for (const { key, operator, values = none } of terms) {
      if (operator !== "In") continue;
      const filing = this.#filing(`label ${key}`, user, ({ metadata: { labels } }) =>
        labels && Object.hasOwn(labels, key) ? [labels[key]!] : none,
      );
      found.push([filing, values]);
    }
    return found;
  }

  async #fillSlowly(filing: Filing): Promise<void> {
    const pace = new Pace();
    while (filing.unfiled.length > 0) {
      if (pace.due) await pace.rest();
      this.#fill(filing, 16);
    }
  }

  #fill(filing: Filing, most: number): void {
    if (filing.unfiled.length === 0) return;
    for (const key of filing.unfiled.splice(-most)) {
      const object = this.#content.get(key);
      if (object) filing.update(key, undefined, object);
    }
  }

  #filing(id: string | Index, user: object, termsOf: (object: KubeObject) => readonly string[]): Filing {
    const filing = this.#filings.get(id) ?? new Filing(termsOf, typeof id === "string", this.#content.keys());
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
