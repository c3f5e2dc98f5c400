import type { KubeObject, LabelRequirement } from "@keelson/api";
import { matchesMetadata } from "../scope/query.ts";
import type { Query } from "../types.ts";
import { Indexes } from "./indexes.ts";
import type { InternedObject, Interner } from "./intern.ts";
import { WriteOverlay } from "./overlay.ts";

/** The objects that readers see, by key and by index: the observed ones, with this process's writes laid over them. */
export class Indexer {
  /** The objects as lists and events gave them. Only `observe` and `clear` change it. */
  readonly observed = new Map<string, InternedObject>();
  readonly overlay: WriteOverlay;
  readonly indexes: Indexes;
  readonly #interner: Interner;

  constructor(interner: Interner, onIndexError: (error: unknown, object: KubeObject) => void) {
    this.#interner = interner;
    this.indexes = new Indexes(this, onIndexError);
    this.overlay = new WriteOverlay(this.observed, interner, (key, old, now) => this.indexes.update(key, old, now));
  }

  get(key: string): KubeObject | undefined {
    return this.overlay.get(key);
  }

  /** Includes the keys of objects that a write or delete hides. */
  keys(): string[] {
    const keys = [...this.observed.keys()];
    for (const key of this.overlay.keys()) if (!this.observed.has(key)) keys.push(key);
    return keys;
  }

  /** Adds the matches to `found`, in no order. The indexes that this builds last until `user` releases them. */
  collect(query: Query, terms: readonly LabelRequirement[], user: object, found: KubeObject[]): void {
    for (const key of this.indexes.candidates(query, terms, user) ?? this.keys()) {
      const object = this.get(key);
      if (object && matchesMetadata(query, terms, object)) found.push(object);
    }
  }

  /** Records what the server has under a key as of `version`, and gives what it had before. */
  observe(key: string, entry: InternedObject | undefined, version: string): KubeObject | undefined {
    const before = this.get(key);
    const old = this.observed.get(key);
    if (entry) this.observed.set(key, entry);
    else this.observed.delete(key);
    this.#interner.release(old);
    this.overlay.onObserved(key, version, before, old);
    return old?.object;
  }

  /** Releases every object. */
  clear(): void {
    this.overlay.clear();
    for (const entry of this.observed.values()) this.#interner.release(entry);
    this.observed.clear();
  }
}
