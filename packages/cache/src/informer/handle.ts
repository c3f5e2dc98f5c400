import { resourceName } from "@keelson/api";
import type { Keeps, Kind, KubeObject, ObjectKey } from "@keelson/api";
import { isAvailable, whenAvailable, type Tolerance } from "./availability.ts";
import { byKey, termsOf } from "../scope/query.ts";
import type { Reflector } from "../reflector/reflector.ts";
import type { Rule } from "../retention/retention.ts";
import { covers, storageKey, type Scope } from "../scope/scope.ts";
import type { Store } from "../store/indexer.ts";
import type { Change, Informer, Query } from "../types.ts";

/** One user's hold on the reflectors behind a declaration. */
export class Hold implements Informer {
  readonly kind: Kind;
  readonly reflectors: readonly Reflector[];
  readonly tolerance: Tolerance;
  readonly #optional: boolean;
  readonly #onRelease: () => void;
  readonly #keeps: Keeps | undefined;
  readonly #rules: ReadonlyMap<Reflector, readonly Rule[]>;
  readonly #subscriptions = new Set<() => void>();
  #released = false;

  constructor(
    kind: Kind,
    reflectors: readonly Reflector[],
    optional: boolean,
    tolerance: Tolerance,
    keeps: Keeps | undefined,
    onRelease: () => void,
  ) {
    this.tolerance = tolerance;
    this.kind = kind;
    this.reflectors = reflectors;
    this.#optional = optional;
    this.#onRelease = onRelease;
    this.#keeps = keeps;
    this.#rules = new Map(reflectors.map((reflector) => [reflector, reflector.declare(keeps)]));
  }

  get synced(): boolean {
    return isAvailable(
      this.reflectors,
      this.tolerance,
      (each) =>
        each.absent ||
        (each.synced && this.#rules.get(each)!.every(({ loaded }) => loaded)) ||
        (this.#optional && each.state === "missing"),
    );
  }

  covers(key: ObjectKey): boolean {
    return this.reflectors.some(({ scope }) => covers(scope, key));
  }

  get(key: ObjectKey): KubeObject | undefined {
    if (this.#released) return undefined;
    return this.reflectors.find(({ scope }) => covers(scope, key))?.mirror.store.get(storageKey(this.kind, key));
  }

  list(query: Query = {}): KubeObject[] {
    return this.collect(this.reflectors, query).sort(byKey);
  }

  *values(): Generator<KubeObject> {
    for (const { mirror } of this.reflectors) {
      for (const object of mirror.store.values()) {
        if (this.#released) return;
        yield object;
      }
    }
  }

  /** The matches in some of its reflectors, in no order. */
  collect(reflectors: readonly Reflector[], query: Query): KubeObject[] {
    checkIndex(this.kind, query);
    const terms = termsOf(query);
    const found: KubeObject[] = [];
    if (this.#released) return found;
    for (const [store, part] of this.#split(reflectors, query)) store.collect(part, terms, this, found);
    return found;
  }

  async prepare(query: Query, reflectors: readonly Reflector[] = this.reflectors): Promise<void> {
    checkIndex(this.kind, query);
    for (const [{ indexes }, part] of this.#split(reflectors, query)) {
      if (!this.#released) await indexes.prepare(part, termsOf(query), this);
    }
  }

  load(query: Query): Promise<void> | undefined {
    if (this.#released) return undefined;
    const near = this.reflectors.filter(({ scope }) => isNear(scope, query));
    const loading = near.flatMap(({ onDemand }) => onDemand.load(query) ?? []);
    return loading.length > 0 ? Promise.all(loading).then(() => {}) : undefined;
  }

  subscribe(listener: (change: Change) => void): () => void {
    if (this.#released) return () => {};
    const hear = this.#keeps ? listener : (change: Change): void => (change.leftOut ? undefined : listener(change));
    const ends = this.reflectors.map(({ mirror }) => mirror.subscribe(hear));
    const unsubscribe = (): void => {
      this.#subscriptions.delete(unsubscribe);
      for (const end of ends) end();
    };
    this.#subscriptions.add(unsubscribe);
    return unsubscribe;
  }

  async whenSynced(signal: AbortSignal): Promise<void> {
    await whenAvailable(
      this.reflectors,
      this.tolerance,
      (each, until) => each.whenSynced(this.#optional, until),
      signal,
    );
  }

  async catchUp(signal: AbortSignal, optional = this.#optional): Promise<void> {
    await whenAvailable(this.reflectors, this.tolerance, (each, until) => each.catchUp(optional, until), signal);
  }

  release(): void {
    if (this.#released) return;
    this.#released = true;
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    for (const { mirror } of this.reflectors) mirror.store.indexes.release(this);
    for (const [{ mirror }, rules] of this.#rules) mirror.retention.release(rules);
    this.#onRelease();
  }

  /** The stores that a query concerns, each with what is left to ask of it. */
  #split(reflectors: readonly Reflector[], query: Query): [Store, Query][] {
    return reflectors
      .filter(({ scope }) => isNear(scope, query))
      .map(({ scope, mirror }) => {
        const whole = scope.namespace !== undefined || this.kind.scope === "Cluster";
        return [mirror.store, whole ? { ...query, namespace: undefined } : query];
      });
  }
}

function isNear({ namespace }: Scope, query: Query): boolean {
  return !namespace || !query.namespace || namespace === query.namespace;
}

/** Refuses a query whose index was defined for another kind. */
export function checkIndex(kind: Kind, { index }: Query): void {
  const other = index?.[0].kind;
  if (!other || (other.apiVersion === kind.apiVersion && other.plural === kind.plural)) return;
  throw new TypeError(
    `Cannot list ${resourceName(kind)} (${kind.apiVersion}) by an index of ${resourceName(other)} ` +
      `(${other.apiVersion}). Use defineIndex(${kind.kind}, …).`,
  );
}
