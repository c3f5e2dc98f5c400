import { setMaxListeners } from "node:events";
import { Listeners } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ReadDeclaration, ThrottledLog } from "@keelson/api";
import { isAvailable, whenAvailable } from "../informer/availability.ts";
import type { InformerHandle } from "../informer/handle.ts";
import type { SharedInformer } from "../informer/informer.ts";
import { byKey, checkIndex, termsOf } from "../scope/query.ts";
import { logCallbackError } from "../store/callback-errors.ts";
import type { Change, Informer, Query } from "../types.ts";
import type { Following } from "./following.ts";

const largeStore = 100;

/**
 * A declaration's handle for each selected namespace, as one. The objects of a namespace that joins come as additions,
 * and those of one that leaves go as removals. No namespace's failure holds it up.
 */
export class FollowingHandle implements Informer {
  readonly kind: Kind;
  readonly #declaration: ReadDeclaration;
  readonly #following: Following;
  readonly #log: ThrottledLog;
  readonly #handles = new Map<string, InformerHandle>();
  readonly #listeners = new Listeners<[Change]>();
  readonly #unsubscribe: () => void;
  #synced = false;
  readonly #releasing = new AbortController();

  constructor(declaration: ReadDeclaration, following: Following, log: ThrottledLog) {
    this.kind = declaration.kind;
    this.#declaration = declaration;
    this.#following = following;
    this.#log = log;
    setMaxListeners(0, this.#releasing.signal);
    const { selection } = following;
    for (const name of selection.names()) this.#join(name);
    this.#unsubscribe = selection.subscribe((name, selected) => (selected ? this.#join(name) : this.#leave(name)));
  }

  /** It stays true, so that a namespace which joins makes no replica unready. */
  get synced(): boolean {
    const isReady = (each: SharedInformer): boolean => each.synced || each.isKnownEmpty(this.#optional);
    return (this.#synced ||= this.#following.selection.handle.synced && isAvailable(this.#informers(), "all", isReady));
  }

  covers(key: ObjectKey): boolean {
    return this.#handles.get(key.namespace!)?.covers(key) ?? false;
  }

  get(key: ObjectKey): KubeObject | undefined {
    return this.#handles.get(key.namespace!)?.get(key);
  }

  list(query: Query = {}): KubeObject[] {
    checkIndex(this.kind, query);
    const [within, terms] = [{ ...query, namespace: undefined }, termsOf(query)];
    const found: KubeObject[] = [];
    for (const handle of this.#concerned(query)) {
      for (const { indexer } of handle.informers) indexer.collect(within, terms, handle, found);
    }
    return found.sort(byKey);
  }

  *values(): Generator<KubeObject> {
    for (const handle of this.#handles.values()) yield* handle.values();
  }

  async prepare(query: Query): Promise<void> {
    checkIndex(this.kind, query);
    // Most namespaces are too small to hold up the event loop, and an index that no list uses is a waste.
    const large = this.#concerned(query).filter(({ informers }) => informers.some(({ size }) => size > largeStore));
    for (const handle of large) await handle.prepare(query);
  }

  load(query: Query): Promise<void> | undefined {
    const loading = this.#concerned(query).flatMap((handle) => {
      const { namespace } = handle.informers[0]?.scope ?? {};
      const unlessLeft = (error: unknown): Promise<void> | undefined =>
        this.#handles.get(namespace!) === handle ? Promise.reject(error) : undefined;
      // A namespace that is forbidden cannot be loaded, and must not hold up the others.
      if (handle.informers.some(({ state, synced }) => synced && state === "forbidden")) return [];
      const loaded = handle.load(query)?.catch(unlessLeft);
      // One that has just joined would read as empty.
      const isFirstListDue = (each: SharedInformer): boolean =>
        !each.synced && each.state === "listing" && this.#handles.get(namespace!) === handle;
      const { signal } = this.#releasing;
      const lists = handle.informers
        .filter(isFirstListDue)
        .map((each) => each.until(() => !isFirstListDue(each), signal));
      return [...(loaded ? [loaded] : []), ...lists.map((each) => each.catch(() => {}))];
    });
    return loading.length > 0 ? Promise.all(loading).then(() => {}) : undefined;
  }

  subscribe(listener: (change: Change) => unknown): () => void {
    return this.#listeners.add((change) => {
      const logError = (error: unknown): void =>
        logCallbackError(this.#log, "listener", error, (change.object ?? change.old)!);
      try {
        const result = listener(change);
        if (result instanceof Promise) result.catch(logError);
      } catch (error) {
        logError(error);
      }
    });
  }

  async whenSynced(signal: AbortSignal): Promise<void> {
    await this.#following.selection.whenSynced(signal);
    await whenAvailable(this.#informers(), "all", (each, until) => each.whenSynced(this.#optional, until), signal);
    this.#synced = true;
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    await this.#following.selection.handle.catchUp(signal);
    await whenAvailable(this.#informers(), "all", (each, until) => each.catchUp(this.#optional, until), signal);
  }

  release(): void {
    this.#releasing.abort();
    this.#unsubscribe();
    for (const handle of this.#handles.values()) handle.release();
    this.#handles.clear();
  }

  get #optional(): boolean {
    return this.#declaration.optional === true;
  }

  #informers(): SharedInformer[] {
    return [...this.#handles.values()].flatMap(({ informers }) => informers);
  }

  #concerned({ namespace }: Query): InformerHandle[] {
    return namespace ? [this.#handles.get(namespace) ?? []].flat() : [...this.#handles.values()];
  }

  readonly #emit = (change: Change): void => this.#listeners.emit(change);

  #join(namespace: string): void {
    const handle = this.#following.cache.handle({ ...this.#declaration, namespace }, "all");
    this.#handles.set(namespace, handle);
    handle.subscribe(this.#emit);
    if (this.#listeners.size === 0) return;
    // Another declaration may have been watching there already.
    for (const object of handle.values()) {
      this.#emit({ old: undefined, object, via: "initial", resourceVersion: object.metadata.resourceVersion });
    }
  }

  /** In one turn, so that no removal can follow the additions of a namespace that has come back. */
  #leave(namespace: string): void {
    const handle = this.#handles.get(namespace)!;
    const objects = this.#listeners.size > 0 ? [...handle.values()] : [];
    this.#handles.delete(namespace);
    handle.release();
    for (const old of objects) {
      this.#emit({ old, object: undefined, via: "relist", resourceVersion: old.metadata.resourceVersion });
    }
  }
}
