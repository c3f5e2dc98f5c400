import type { Keeps, Kind, KubeObject, ObjectKey, ReadDeclaration } from "@keelson/api";
import type { Rule } from "../retention/retention.ts";
import { byKey, checkIndex, termsOf } from "../scope/query.ts";
import { covers, overlaps, storageKey } from "../scope/scope.ts";
import type { Indexer } from "../store/indexer.ts";
import type { Change, Informer, Query } from "../types.ts";
import { isAvailable, whenAvailable, type Tolerance } from "./availability.ts";
import type { SharedInformer } from "./informer.ts";

/** One user's counted reference to the informers behind a declaration, one for each scope. Once released it is empty. */
export class InformerHandle implements Informer {
  readonly kind: Kind;
  readonly informers: readonly SharedInformer[];
  readonly tolerance: Tolerance;
  readonly #optional: boolean;
  /** Absent to keep every object. */
  readonly #keeps: Keeps | undefined;
  readonly #onRelease: () => void;
  readonly #rules: ReadonlyMap<SharedInformer, readonly Rule[]>;
  readonly #subscriptions = new Set<() => void>();
  #released = false;

  constructor(declaration: ReadDeclaration, informers: SharedInformer[], tolerance: Tolerance, onRelease: () => void) {
    const { kind, optional = false, names, fieldSelector, cache, keeps } = declaration;
    this.kind = kind;
    this.informers = informers;
    this.tolerance = tolerance;
    this.#optional = optional;
    // Named objects are few, metadata is kept in full, and only the server can judge a field selector.
    this.#keeps = names || fieldSelector || cache === "metadata" ? undefined : keeps;
    this.#onRelease = onRelease;
    this.#rules = new Map(informers.map((informer) => [informer, informer.retain(this.#keeps)]));
  }

  get synced(): boolean {
    const isReady = (each: SharedInformer): boolean =>
      each.isKnownEmpty(this.#optional) || (each.synced && this.#rules.get(each)!.every(({ loaded }) => loaded));
    return isAvailable(this.informers, this.tolerance, isReady);
  }

  covers(key: ObjectKey): boolean {
    return this.informers.some(({ scope }) => covers(scope, key));
  }

  get(key: ObjectKey): KubeObject | undefined {
    if (this.#released) return undefined;
    return this.informers.find(({ scope }) => covers(scope, key))?.indexer.get(storageKey(this.kind, key));
  }

  list(query: Query = {}): KubeObject[] {
    return this.collect(query, this.informers).sort(byKey);
  }

  *values(): Generator<KubeObject> {
    for (const { indexer } of this.informers) {
      for (const key of indexer.keys()) {
        if (this.#released) return;
        const object = indexer.get(key);
        if (object) yield object;
      }
    }
  }

  /** The matches in some of its informers, in no order. */
  collect(query: Query, informers: readonly SharedInformer[]): KubeObject[] {
    checkIndex(this.kind, query);
    const terms = termsOf(query);
    const found: KubeObject[] = [];
    if (this.#released) return found;
    for (const [indexer, part] of this.#split(query, informers)) indexer.collect(part, terms, this, found);
    return found;
  }

  async prepare(query: Query, informers: readonly SharedInformer[] = this.informers): Promise<void> {
    checkIndex(this.kind, query);
    for (const [{ indexes }, part] of this.#split(query, informers)) {
      if (!this.#released) await indexes.prepare(part, termsOf(query), this);
    }
  }

  load(query: Query): Promise<void> | undefined {
    if (this.#released) return undefined;
    const loading = this.informers.flatMap((each) => (overlaps(each.scope, query.namespace) && each.load(query)) || []);
    return loading.length > 0 ? Promise.all(loading).then(() => {}) : undefined;
  }

  subscribe(listener: (change: Change) => void): () => void {
    if (this.#released) return () => {};
    const filtered = this.#keeps ? listener : (change: Change): void => (change.leftOut ? undefined : listener(change));
    const ends = this.informers.map((informer) => informer.subscribe(filtered));
    const unsubscribe = (): void => {
      this.#subscriptions.delete(unsubscribe);
      for (const end of ends) end();
    };
    this.#subscriptions.add(unsubscribe);
    return unsubscribe;
  }

  async whenSynced(signal: AbortSignal): Promise<void> {
    const optional = this.#optional;
    await whenAvailable(this.informers, this.tolerance, (each, until) => each.whenSynced(optional, until), signal);
  }

  async catchUp(signal: AbortSignal, optional = this.#optional): Promise<void> {
    await whenAvailable(this.informers, this.tolerance, (each, until) => each.catchUp(optional, until), signal);
  }

  release(): void {
    if (this.#released) return;
    this.#released = true;
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    for (const [informer, rules] of this.#rules) informer.release(rules, this);
    this.#onRelease();
  }

  /** The indexers that a query concerns, each with what is left to ask of it. */
  #split(query: Query, informers: readonly SharedInformer[]): [Indexer, Query][] {
    return informers
      .filter(({ scope }) => overlaps(scope, query.namespace))
      .map(({ scope, indexer }) => {
        const whole = scope.namespace !== undefined || this.kind.scope === "Cluster";
        return [indexer, whole ? { ...query, namespace: undefined } : query];
      });
  }
}
