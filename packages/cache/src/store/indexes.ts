import { Pace } from "@keelson/api";
import type { KubeObject, LabelRequirement } from "@keelson/api";
import { keysOf } from "../scope/query.ts";
import type { Index, Query } from "../types.ts";

/** More than this many indexes on one informer means that they are made on the fly. The least used one then goes. */
const mostIndexes = 64;
/** Likewise for indexes of labels. Further labels then share one index, of every label. */
const mostLabelIndexes = 24;
const none: readonly string[] = [];

/** Stands for the value of a label that an object lacks. No label has it. */
const unlabelled = " ";

type TermsOf = (object: KubeObject) => readonly string[];

/** Storage keys, filed under the terms that a function gives for their objects. */
class Filing {
  /** The holds that have asked for it. */
  readonly users = new Set<object>();
  /** Keys that were stored before it was made, and may not be filed yet. Filing one twice does no harm. */
  readonly unfiled: string[];
  /** Set once those are being filed bit by bit. */
  filling: Promise<void> | undefined;
  /** How many keys there are under all terms together. */
  size = 0;
  // Most terms have one object, which then needs no set.
  readonly #keys = new Map<string, string | Set<string>>();
  readonly #termsOf: TermsOf;
  /** Kept for a user's function, which may not answer the same twice. */
  readonly #filed: Map<string, readonly string[]> | undefined;

  constructor(termsOf: TermsOf, pure: boolean, unfiled: string[]) {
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
      if (typeof keys === "object" ? keys.delete(key) : keys === key) this.size--;
      if (typeof keys === "object" ? keys.size === 0 : keys === key) this.#keys.delete(term);
    }
    for (const term of after) {
      const keys = this.#keys.get(term);
      if (typeof keys === "object" ? keys.has(key) : keys === key) continue;
      this.size++;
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

  /** The keys under any term but these. */
  *except(terms: readonly string[]): Generator<string> {
    for (const [term, keys] of this.#keys) {
      if (terms.includes(term)) continue;
      if (typeof keys === "object") yield* keys;
      else yield keys;
    }
  }
}

/** Where to find all that satisfies part of a query: under one of `terms`, or with `negated` under any other. */
interface Lookup {
  readonly filing: Filing;
  readonly terms: readonly string[];
  readonly negated?: boolean;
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
    const lookups = this.#lookups(query, terms, user);
    const choices = lookups.map(({ filing, terms, negated }) => {
      this.#fill(filing, Infinity);
      const sets = terms.map((term) => filing.under(term));
      if (negated) return { size: filing.size - total(sets), keys: filing.except(terms) };
      return { size: total(sets), keys: sets.length === 1 ? sets[0]! : sets.values().flatMap((keys) => keys) };
    });
    const best = choices.toSorted((a, b) => a.size - b.size)[0];
    if (!query.index || best === choices[0]) return best?.keys;
    const indexed = lookups[0]!.filing.under(query.index[1]);
    return Iterator.from(best!.keys).filter((key) => indexed.has(key));
  }

  /** Builds the indexes that a query needs, and lets the event loop run meanwhile. */
  async prepare(query: Query, terms: readonly LabelRequirement[], user: object): Promise<void> {
    for (const { filing } of this.#lookups(query, terms, user)) await (filing.filling ??= this.#fillSlowly(filing));
  }

  /** Drops the indexes that only this hold has used. */
  release(user: object): void {
    for (const [id, { users }] of this.#filings) if (users.delete(user) && users.size === 0) this.#filings.delete(id);
  }

  /** The ways to narrow a query. That of its own index comes first. */
  #lookups({ index, owner, namespace }: Query, terms: readonly LabelRequirement[], user: object): Lookup[] {
    const found: Lookup[] = [];
    const add = (id: string | Index, termsOf: TermsOf, wanted: readonly string[], negated?: boolean): void =>
      void found.push({ filing: this.#filing(id, user, termsOf), terms: wanted, negated });
    if (index) add(index[0], (object) => this.#guarded(index[0], object), [index[1]]);
    if (owner !== undefined) add("owner", ownersOf, [owner]);

    // Each label may be common where their combination is rare, so those with one wanted value are filed together.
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
    if (this.#filings.has(id)) return true;
    const ofLabels = [...this.#filings.keys()].filter((each) => typeof each === "string" && each.startsWith("label"));
    return ofLabels.length < mostLabelIndexes;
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

  #filing(id: string | Index, user: object, termsOf: TermsOf): Filing {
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

function valueOf(label: string): TermsOf {
  return ({ metadata: { labels } }) => [labels && Object.hasOwn(labels, label) ? labels[label]! : unlabelled];
}

function combinationOf(wanted: readonly string[], byNamespace: boolean): TermsOf {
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
