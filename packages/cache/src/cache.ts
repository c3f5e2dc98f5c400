// Shares informers between declarations. Two that come to the same scope get the same informer, which starts with its
// first handle and stops with its last. Every write through the client is passed to the informers of its resource.
import { setMaxListeners } from "node:events";
import { resourceName, systemClock, ThrottledLog } from "@keelson/api";
import type { Clock, Kind, KubeObject, Logger, ObjectOf, Placement, ReadDeclaration, Selector } from "@keelson/api";
import type { Client, Connection } from "@keelson/client";
import { toleranceOf, type Tolerance } from "./informer/availability.ts";
import { InformerHandle } from "./informer/handle.ts";
import { estimateBytes, HeapWarning } from "./informer/heap-warning.ts";
import { SharedInformer, type InformerOptions } from "./informer/informer.ts";
import { FullObjectCache } from "./reader/full-objects.ts";
import { DeclaredReader } from "./reader/reader.ts";
import { invalidateOnChange, ScopeReader } from "./reader/scope-reader.ts";
import { defineIndex } from "./scope/query.ts";
import { scopesOf, type WatchScope } from "./scope/scope.ts";
import { Interner } from "./store/intern.ts";
import type { Cache, Index, Informer, InformerStatus } from "./types.ts";

/** Options of `createCache`. */
export interface CacheOptions {
  /** The client that it lists and watches with. */
  readonly client: Client;
  /** What `ownNamespace` stands for. The default is the client's `namespace`, if it came from `connect`. */
  readonly namespace?: string;
  /** Where namespaced kinds are watched, unless a declaration names its own. Everywhere if absent or empty. */
  readonly watchNamespaces?: readonly string[];
  /** Narrows the declarations that are `sharded`. */
  readonly watchLabelSelector?: Selector;
  /** Takes its reports of trouble with a watch. */
  readonly log?: Logger;
  /** The clock of its retries. Real time by default. */
  readonly clock?: Clock;
}

/** What `createCache` gives: a cache that you must close. */
export interface OwnedCache extends Cache {
  /** @internal An estimate of the bytes that each informer's objects take, by its name. It walks them all. */
  sizes(): Map<string, number>;
  /** Stops every informer. */
  close(): void;
}

/**
 * Makes the cache of one cluster. It sends nothing until something is watched.
 *
 * @example
 * ```ts
 * const client = await connect();
 * const cache = createCache({ client });
 * const pods = cache.watch({ kind: Pod, labelSelector: "app=web" });
 * await pods.whenSynced(AbortSignal.timeout(30_000));
 * console.log(pods.list().length);
 * cache.close();
 * ```
 */
export function createCache(options: CacheOptions): OwnedCache {
  return new InformerCache(options);
}

/** It is empty where the cache has none. */
export function ownNamespaceOf({ client, namespace }: CacheOptions): string {
  return namespace ?? (client as Partial<Connection>).namespace ?? "";
}

interface CountedInformer {
  readonly informer: SharedInformer;
  users: number;
}

/** The cache of a fixed set of namespaces, or of all. */
export class InformerCache implements OwnedCache {
  readonly #options: InformerOptions;
  readonly #placement: Placement;
  readonly #shard: Selector | undefined;
  /** By resource, so that a write finds the informers of every version, and then by scope. */
  readonly #running = new Map<string, Map<string, CountedInformer>>();
  readonly #handles = new Set<InformerHandle>();
  readonly #fullObjects = new FullObjectCache();
  readonly #functionIds = new WeakMap<object, number>();
  readonly #closing = new AbortController();
  readonly #unsubscribe: () => void;
  #lastFunctionId = 0;
  #byUid: Index | undefined;

  constructor(options: CacheOptions, tuning?: Pick<InformerOptions, "pacer" | "unusedPerNamespace">) {
    const { client, watchNamespaces = [], watchLabelSelector, log, clock = systemClock } = options;
    this.#options = {
      client,
      clock,
      log,
      ...tuning,
      interner: new Interner(clock),
      heapWarning: new HeapWarning(new ThrottledLog(log, clock), () =>
        this.informers().map((each) => each.storedObjects()),
      ),
      isOwner: (kind, uid) => this.#isOwner(kind, uid),
    };
    this.#placement = { namespace: ownNamespaceOf(options), watchNamespaces };
    this.#shard = watchLabelSelector;
    setMaxListeners(0, this.#closing.signal);
    this.#unsubscribe = client.onWrite((report) => {
      for (const { informer } of this.#ofResource(report.request.kind)) informer.onWrite(report);
    });
  }

  watch<K extends Kind>(declaration: ReadDeclaration<K>): Informer<ObjectOf<K>> {
    return this.handle(declaration);
  }

  /** `tolerance` replaces that which the declaration implies. */
  handle(declaration: ReadDeclaration, tolerance?: Tolerance): InformerHandle {
    // A declaration that is read live has no informers, so its handle covers nothing and is always synced.
    return this.#newHandle(declaration, declaration.cache === "none" ? [] : this.#scopes(declaration), tolerance);
  }

  reader(declarations: readonly ReadDeclaration[], tolerance?: Tolerance): DeclaredReader {
    return this.#newReader(declarations, (declaration, scopes) =>
      declaration.cache === "none" ? undefined : this.#newHandle(declaration, scopes, tolerance),
    );
  }

  /** A reader that has no informers, and so needs no release. */
  liveReader(declarations: readonly ReadDeclaration[]): DeclaredReader {
    return this.#newReader(declarations, () => undefined);
  }

  #newReader(
    declarations: readonly ReadDeclaration[],
    handleOf: (declaration: ReadDeclaration, scopes: readonly WatchScope[]) => InformerHandle | undefined,
  ): DeclaredReader {
    const { clock } = this.#options;
    // Every selector is checked before any informer starts.
    const scoped = declarations.map((declaration) => ({ declaration, scopes: this.#scopes(declaration) }));
    const client = this.#options.client.with({ signal: this.#closing.signal });
    const log = new ThrottledLog(this.#options.log, clock);
    const handles: InformerHandle[] = [];
    const readers = scoped.flatMap(({ declaration, scopes }) => {
      const handle = handleOf(declaration, scopes);
      const prefix = scopes[0] ? fullObjectPrefix(scopes[0]) + this.#functionId(declaration.transform) + " " : "";
      const options = { client, clock, log, fullObjects: this.#fullObjects, prefix };
      if (handle) handles.push(handle);
      if (handle && declaration.cache === "metadata") invalidateOnChange(handle, options);
      const cached = handle?.informers.map((informer) => ({ handle, informer }));
      return scopes.map((scope, at) => new ScopeReader(declaration, scope, options, cached?.[at]));
    });
    return new DeclaredReader(readers, handles);
  }

  status(): InformerStatus[] {
    return this.informers().map((informer) => informer.status());
  }

  sizes(): Map<string, number> {
    const stored = this.informers().map((informer) => informer.storedObjects());
    return new Map(stored.map((each) => [each.name, estimateBytes(each)]));
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    const partial = [...this.#handles].filter(({ tolerance }) => tolerance !== "none");
    const tolerated = new Set(partial.flatMap(({ informers }) => informers));
    await Promise.all([
      ...partial.map((handle) => handle.catchUp(signal, true)),
      ...this.informers().flatMap((each) => (tolerated.has(each) ? [] : [each.catchUp(true, signal)])),
    ]);
  }

  close(): void {
    this.#closing.abort(new Error("The cache is closed."));
    this.#unsubscribe();
    for (const handle of this.#handles) handle.release();
  }

  #scopes(declaration: ReadDeclaration): WatchScope[] {
    this.#closing.signal.throwIfAborted();
    return scopesOf(declaration, this.#placement, this.#shard);
  }

  informers(): SharedInformer[] {
    return [...this.#running.values()].flatMap((byScope) => [...byScope.values()].map(({ informer }) => informer));
  }

  #ofResource(kind: Kind): Iterable<CountedInformer> {
    return this.#running.get(resourceName(kind))?.values() ?? [];
  }

  #newHandle(declaration: ReadDeclaration, scopes: readonly WatchScope[], given?: Tolerance): InformerHandle {
    const informers = scopes.map((scope) => this.#acquire(scope));
    const tolerance = given ?? toleranceOf(declaration, scopes, this.#placement);
    const handle = new InformerHandle(declaration, informers, tolerance, () => {
      this.#handles.delete(handle);
      for (const scope of scopes) this.#release(scope);
    });
    this.#handles.add(handle);
    return handle;
  }

  #acquire(scope: WatchScope): SharedInformer {
    const [resource, id] = [resourceName(scope.kind), this.#scopeId(scope)];
    const byScope = this.#running.get(resource) ?? new Map<string, CountedInformer>();
    const counted = byScope.get(id) ?? { informer: new SharedInformer(scope, this.#options), users: 0 };
    this.#running.set(resource, byScope.set(id, counted));
    counted.users++;
    return counted.informer;
  }

  #release(scope: WatchScope): void {
    const [resource, id] = [resourceName(scope.kind), this.#scopeId(scope)];
    const byScope = this.#running.get(resource)!;
    const counted = byScope.get(id)!;
    if (--counted.users > 0) return;
    byScope.delete(id);
    if (byScope.size === 0) this.#running.delete(resource);
    counted.informer.stop();
    if (scope.metadataOnly) this.#fullObjects.invalidateAll(fullObjectPrefix(scope));
    // This also ends the sweep's timer, which would keep the process alive.
    this.#options.interner.sweep();
  }

  #isOwner(kind: Kind, uid: string): boolean {
    for (const { informer } of this.#ofResource(kind)) {
      const found: KubeObject[] = [];
      this.#byUid ??= defineIndex(kind, ({ metadata }) => [metadata.uid]);
      informer.indexer.collect({ index: [this.#byUid, uid] }, [], this, found);
      if (found.length > 0) return true;
    }
    return false;
  }

  #scopeId({
    kind,
    namespace,
    name,
    labelSelector,
    fieldSelector,
    metadataOnly,
    transform,
    filter,
  }: WatchScope): string {
    const functionIds = [transform, filter].map((each) => this.#functionId(each));
    return JSON.stringify([kind.version, namespace, name, labelSelector, fieldSelector, metadataOnly, functionIds]);
  }

  /** A number that stands for a function's identity, or 0 for none. */
  #functionId(callback: object | undefined): number {
    if (!callback) return 0;
    if (!this.#functionIds.has(callback)) this.#functionIds.set(callback, ++this.#lastFunctionId);
    return this.#functionIds.get(callback)!;
  }
}

function fullObjectPrefix({ kind, labelSelector, fieldSelector }: WatchScope): string {
  return JSON.stringify([kind.apiVersion, kind.plural, labelSelector, fieldSelector]);
}
