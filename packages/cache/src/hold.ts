import { resourceName } from "../../api/src/index.ts";
import type { Kind, KubeObject, ObjectKey } from "../../api/src/index.ts";
import { isAvailable, whenAvailable, type Tolerance } from "./partial.ts";
import { byKey, termsOf } from "./query.ts";
import type { Reflector } from "./reflector.ts";
import { covers, storageKey } from "./scope.ts";
import type { Store } from "./store.ts";
import type { Change, Informer, Query } from "./types.ts";

/** One user's hold on the reflectors behind a declaration. */
export class Hold implements Informer {
  readonly kind: Kind;
  readonly reflectors: readonly Reflector[];
  readonly tolerance: Tolerance;
  readonly #optional: boolean;
  readonly #onRelease: () => void;
  readonly #subscriptions = new Set<() => void>();
  #released = false;

  constructor(
    kind: Kind,
    reflectors: readonly Reflector[],
    optional: boolean,
    tolerance: Tolerance,
    onRelease: () => void,
  ) {
    this.tolerance = tolerance;
    this.kind = kind;
    this.reflectors = reflectors;
    this.#optional = optional;
    this.#onRelease = onRelease;
  }

  get synced(): boolean {
    return isAvailable(
      this.reflectors,
      this.tolerance,
      ({ synced, state }) => synced || (this.#optional && state === "missing"),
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

  subscribe(listener: (change: Change) => void): () => void {
    if (this.#released) return () => {};
    const ends = this.reflectors.map(({ mirror }) => mirror.subscribe(listener));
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
    this.#onRelease();
  }

  /** The stores that a query concerns, each with what is left to ask of it. */
  #split(reflectors: readonly Reflector[], query: Query): [Store, Query][] {
    return reflectors
      .filter(({ scope }) => !scope.namespace || !query.namespace || scope.namespace === query.namespace)
      .map(({ scope, mirror }) => {
        const whole = scope.namespace !== undefined || this.kind.scope === "Cluster";
        return [mirror.store, whole ? { ...query, namespace: undefined } : query];
      });
  }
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
