import { setMaxListeners } from "node:events";
import { resourceName, systemClock } from "@keelson/api";
import type { Clock, Kind, KubeObject, Logger, ObjectOf, Placement, ReadDeclaration, Selector } from "@keelson/api";
import type { Client } from "@keelson/client";
import { Complaints } from "./reflector/errors.ts";
import { Fetched } from "./reader/full-objects.ts";
import { HeapWarning } from "./informer/heap-warning.ts";
import { Hold } from "./informer/handle.ts";
import type { Tolerance } from "./informer/availability.ts";
import { defineIndex } from "./scope/query.ts";
import { DeclaredReader } from "./reader/reader.ts";
import { Reflector, type Surroundings } from "./reflector/reflector.ts";
import { scopesOf, type Scope } from "./scope/scope.ts";
import { Sharing } from "./store/intern.ts";
import { evictFetched, Source } from "./reader/scope-reader.ts";
import type { Cache, Index, Informer, InformerStatus, Reader } from "./types.ts";

/** Options of `createCache`. */
export interface CacheOptions {
  readonly client: Client;
  /** The operator's own namespace, which `ownNamespace` stands for. */
  readonly namespace: string;
  /** Where namespaced kinds are watched, unless a declaration names its own. Everywhere if absent or empty. */
  readonly watchNamespaces?: readonly string[];
  /** Narrows the declarations that are `sharded`. */
  readonly watchLabelSelector?: Selector;
  readonly log?: Logger;
  readonly clock?: Clock;
}

/** A cache, as its maker holds it. */
export interface OwnedCache extends Cache {
  /** Stops every informer. */
  close(): void;
}

/** Makes the cache of one cluster. It sends nothing until something is watched. */
export function createCache(options: CacheOptions): OwnedCache {
  return new SharedInformers(options);
}

interface Running {
  readonly reflector: Reflector;
  users: number;
}

class SharedInformers implements OwnedCache {
  readonly #surroundings: Surroundings;
  readonly #placement: Placement;
  readonly #shard: Selector | undefined;
  /** By resource, so that a write finds the informers of every version. */
  readonly #running = new Map<string, Map<string, Running>>();
  readonly #holds = new Set<Hold>();
  readonly #fetched = new Fetched();
  readonly #transforms = new WeakMap<object, number>();
  readonly #closing = new AbortController();
  readonly #stopHearing: () => void;
  #lastTransform = 0;
  #byUid: Index | undefined;

  constructor({ client, namespace, watchNamespaces = [], watchLabelSelector, log, clock = systemClock }: CacheOptions) {
    this.#surroundings = {
      client,
      clock,
      log,
      sharing: new Sharing(clock),
      heap: new HeapWarning(new Complaints(log, clock), () => this.#reflectors().map((each) => each.holdings())),
      isOwner: (kind, uid) => this.#isOwner(kind, uid),
    };
    this.#placement = { namespace, watchNamespaces };
    this.#shard = watchLabelSelector;
    setMaxListeners(0, this.#closing.signal);
    this.#stopHearing = client.onWrite((report) => {
      const running = this.#running.get(resourceName(report.request.kind));
      if (running) for (const { reflector } of running.values()) reflector.wrote(report);
    });
  }

  watch<K extends Kind>(declaration: ReadDeclaration<K>): Informer<ObjectOf<K>> {
    // A declaration that is read live has no informers, so its hold covers nothing and is always synced.
    return this.#hold(declaration, declaration.cache === "none" ? [] : this.#scopes(declaration));
  }

  reader(declarations: readonly ReadDeclaration[]): Reader {
    const { clock, log } = this.#surroundings;
    // Every selector is checked before any informer starts.
    const scoped = declarations.map((declaration) => ({ declaration, scopes: this.#scopes(declaration) }));
    const client = this.#surroundings.client.with({ signal: this.#closing.signal });
    const complaints = new Complaints(log, clock);
    const holds: Hold[] = [];
    const sources = scoped.flatMap(({ declaration, scopes }) => {
      const hold = declaration.cache === "none" ? undefined : this.#hold(declaration, scopes);
      const prefix = scopes[0] ? this.#fetchPrefix(scopes[0]) + this.#transformId(declaration.transform) + " " : "";
      const tools = { client, clock, complaints, fetched: this.#fetched, prefix };
      if (hold) holds.push(hold);
      if (hold && declaration.cache === "metadata") evictFetched(hold, tools);
      return scopes.map((scope, at) => new Source(declaration, scope, tools, hold, hold?.reflectors[at]));
    });
    return new DeclaredReader(sources, () => {
      for (const hold of holds) hold.release();
    });
  }

  status(): InformerStatus[] {
    return this.#reflectors().map((reflector) => reflector.status());
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    const partial = [...this.#holds].filter(({ tolerance }) => tolerance !== "none");
    const tolerated = new Set(partial.flatMap(({ reflectors }) => reflectors));
    await Promise.all([
      ...partial.map((hold) => hold.catchUp(signal, true)),
      ...this.#reflectors().flatMap((each) => (tolerated.has(each) ? [] : [each.catchUp(true, signal)])),
    ]);
  }

  close(): void {
    this.#closing.abort(new Error("The cache is closed."));
    this.#stopHearing();
    for (const hold of this.#holds) hold.release();
  }

  #scopes(declaration: ReadDeclaration): Scope[] {
    this.#closing.signal.throwIfAborted();
    return scopesOf(declaration, this.#placement, this.#shard);
  }

  #reflectors(): Reflector[] {
    return [...this.#running.values()].flatMap((running) => [...running.values()].map(({ reflector }) => reflector));
  }

  #hold(declaration: ReadDeclaration, scopes: readonly Scope[]): Hold {
    const { kind, optional = false, names, fieldSelector, cache } = declaration;
    const reflectors = scopes.map((scope) => this.#join(scope));
    // Named objects are few, metadata is kept in full, and only the server can judge a field selector.
    const keeps = names || fieldSelector || cache === "metadata" ? undefined : declaration.keeps;
    const hold = new Hold(kind, reflectors, optional, this.#tolerance(declaration, scopes), keeps, () => {
      this.#holds.delete(hold);
      for (const scope of scopes) this.#leave(scope);
    });
    this.#holds.add(hold);
    return hold;
  }

  /** Trouble in every watched namespace, or in the operator's own, is a fault of the installation. */
  #tolerance({ partial, namespace }: ReadDeclaration, scopes: readonly Scope[]): Tolerance {
    const namespaces = new Set(scopes.flatMap((scope) => scope.namespace ?? []));
    if (!partial || namespaces.size === 0) return "none";
    if (namespaces.size > 1) return "all but one";
    return namespace && !namespaces.has(this.#placement.namespace) ? "all" : "none";
  }

  #isOwner(kind: Kind, uid: string): boolean {
    for (const { reflector } of this.#running.get(resourceName(kind))?.values() ?? []) {
      const found: KubeObject[] = [];
      this.#byUid ??= defineIndex(kind, ({ metadata }) => [metadata.uid]);
      reflector.mirror.store.collect({ index: [this.#byUid, uid] }, [], this, found);
      if (found.length > 0) return true;
    }
    return false;
  }

  #join(scope: Scope): Reflector {
    const [resource, id] = [resourceName(scope.kind), this.#idOf(scope)];
    const all = this.#running.get(resource) ?? new Map<string, Running>();
    const running = all.get(id) ?? { reflector: new Reflector(scope, this.#surroundings), users: 0 };
    this.#running.set(resource, all.set(id, running));
    running.users++;
    return running.reflector;
  }

  #leave(scope: Scope): void {
    const [resource, id] = [resourceName(scope.kind), this.#idOf(scope)];
    const all = this.#running.get(resource)!;
    const running = all.get(id)!;
    if (--running.users > 0) return;
    all.delete(id);
    if (all.size === 0) this.#running.delete(resource);
    running.reflector.stop();
    if (scope.metadataOnly) this.#fetched.forgetAll(this.#fetchPrefix(scope));
    // This also ends the sweep's timer, which would keep the process alive.
    this.#surroundings.sharing.sweep();
  }

  #idOf({ kind, namespace, name, labelSelector, fieldSelector, metadataOnly, transform, filter }: Scope): string {
    const transformId = [transform, filter].map((each) => this.#transformId(each));
    return JSON.stringify([kind.version, namespace, name, labelSelector, fieldSelector, metadataOnly, transformId]);
  }

  #fetchPrefix({ kind, labelSelector, fieldSelector }: Scope): string {
    return JSON.stringify([kind.apiVersion, kind.plural, labelSelector, fieldSelector]);
  }

  #transformId(transform: object | undefined): number {
    if (!transform) return 0;
    if (!this.#transforms.has(transform)) this.#transforms.set(transform, ++this.#lastTransform);
    return this.#transforms.get(transform)!;
  }
}
