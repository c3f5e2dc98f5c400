import { deepFreeze, formatKey, paced, unlessAborted } from "@keelson/api";
import type { Clock, KubeObject, ObjectKey, ReadDeclaration, ThrottledLog } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import type { InformerHandle } from "../informer/handle.ts";
import type { SharedInformer } from "../informer/informer.ts";
import { isAbsentNamespace } from "../reflector/errors.ts";
import { getEach, pagesOf } from "../reflector/list.ts";
import { matchesMetadata, matchesQuery } from "../scope/query.ts";
import { joinSelectors, selects, storageKey, type WatchScope } from "../scope/scope.ts";
import { appliedFields, attachAppliedFields } from "../store/applied-fields.ts";
import { logCallbackError } from "../store/callback-errors.ts";
import { transformObject } from "../store/transform.ts";
import type { Query } from "../types.ts";
import type { FullObjectCache } from "./full-objects.ts";

const concurrentFetches = 8;
/** With more objects than this, building an index at once would hold up the event loop. */
const largeStore = 5000;
/** How long a list waits for a dirty informer to catch up, before it asks the server instead. */
const catchUpTimeout = 2000;

/** What scope readers need from their cache. */
export interface ReaderOptions {
  /** Its calls end when the cache closes. */
  readonly client: Client;
  readonly clock: Clock;
  readonly log: ThrottledLog;
  readonly fullObjects: FullObjectCache;
  /** Sets this declaration's objects apart in `fullObjects`. */
  readonly prefix: string;
}

/** A scope's informer, and the handle through which it is used. */
interface Cached {
  readonly handle: InformerHandle;
  readonly informer: SharedInformer;
}

/** Reads one scope of one declaration: from memory where that is sure to be right, and otherwise live. */
export class ScopeReader {
  readonly scope: WatchScope;
  readonly declaration: ReadDeclaration;
  readonly #options: ReaderOptions;
  /** Absent for `cache: "none"`, and in a reader that is always live. */
  readonly #cached: Cached | undefined;

  constructor(declaration: ReadDeclaration, scope: WatchScope, options: ReaderOptions, cached: Cached | undefined) {
    this.declaration = declaration;
    this.scope = scope;
    this.#options = options;
    this.#cached = cached;
  }

  /** The object, if it exists and the scope's selectors match it. */
  get(key: ObjectKey, live: boolean, signal?: AbortSignal): KubeObject | undefined | Promise<KubeObject | undefined> {
    const stored = storageKey(this.scope.kind, key);
    const informer = this.#healthyInformer();
    if (live || !informer || informer.isDirty(stored)) return this.#getLive(key, signal);
    const object = informer.read(stored);
    if (object) return this.scope.metadataOnly ? this.#getFull(object, signal) : object;
    const fetching = informer.fetch(this.#normalize(key), (whole) =>
      selects(this.scope, whole) ? this.#toCachedForm(whole) : undefined,
    );
    // Other callers may share the request, so this one's signal must not end it.
    return fetching && unlessAborted(fetching, signal).catch((error: unknown) => this.#ignoreAbsence(error));
  }

  /** The matches, in no order. For a cluster-scoped kind the query must have no namespace. */
  async list(query: Query, live: boolean, signal?: AbortSignal): Promise<KubeObject[]> {
    const { scope } = this;
    if (this.declaration.cache === "none") {
      const object = await this.#getLive({ namespace: scope.namespace ?? query.namespace, name: scope.name! }, signal);
      return object && this.#matches(query, object) ? [object] : [];
    }
    if (!this.#cached) return this.#listLive(query, signal);
    const { handle, informer } = this.#cached;
    // A live answer needs this too: a listener learns that an object has stopped matching only if it was kept.
    const loading = informer.load(query);
    if (loading) await unlessAborted(loading, signal).catch((error: unknown) => this.#ignoreAbsence(error));
    if (live) return this.#listLive(query, signal);
    // An index may look at any part of an object, so where only metadata is stored it is applied to the whole ones.
    const stored = scope.metadataOnly ? { ...query, index: undefined } : query;
    if (informer.size > largeStore) await handle.prepare(stored, [informer]);
    const stale = this.#healthyInformer()?.isDirty() && !(await this.#tryCatchUp(informer, signal));
    if (stale || !this.#healthyInformer()) return this.#listLive(query, signal);
    const wanted = handle.collect(stored, [informer]);
    if (!scope.metadataOnly) return wanted;

    const found: KubeObject[] = [];
    const work = async (): Promise<void> => {
      for (let known = wanted.pop(); known; known = wanted.pop()) {
        const object = await this.#getFull(known, signal);
        if (object && this.#matches(query, object)) found.push(object);
      }
    };
    await Promise.all(Array.from({ length: concurrentFetches }, work)).finally(() => (wanted.length = 0));
    return found;
  }

  /** The informer, unless it cannot follow the server. */
  #healthyInformer(): SharedInformer | undefined {
    const informer = this.#cached?.informer;
    const state = informer?.state;
    if (state === "missing") return this.declaration.optional ? informer : undefined;
    return informer?.synced && (state === "watching" || state === "listing") ? informer : undefined;
  }

  async #tryCatchUp(informer: SharedInformer, signal: AbortSignal | undefined): Promise<boolean> {
    const timeout = new AbortController();
    const cancel = this.#options.clock.after(catchUpTimeout, () => timeout.abort());
    try {
      await unlessAborted(informer.catchUp(this.declaration.optional === true, timeout.signal), signal);
      return true;
    } catch {
      signal?.throwIfAborted();
      return false;
    } finally {
      cancel();
      timeout.abort();
    }
  }

  /** The whole object behind cached metadata. */
  #getFull(known: KubeObject, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    const { fullObjects, prefix } = this.#options;
    // Other callers may share the request, so this one's signal must not end it.
    const fetch = (): Promise<KubeObject | undefined> => this.#getLive(known.metadata, undefined);
    return unlessAborted(fullObjects.get(prefix + formatKey(known.metadata), known, fetch), signal);
  }

  async #getLive(given: ObjectKey, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    const { scope } = this;
    const key = this.#normalize(given);
    const object = await this.#options.client
      .get(scope.kind, key, { signal })
      .catch((error: unknown) => this.#ignoreAbsence(error));
    if (!object) return undefined;
    const selected = selects(scope, object);
    if (selected !== undefined || this.declaration.cache === "none")
      return selected === false ? undefined : this.#toCachedForm(object);
    return (await this.#listLive({}, signal, { ...scope, ...key }))[0];
  }

  async #listLive(query: Query, signal = new AbortController().signal, scope = this.scope): Promise<KubeObject[]> {
    const { client } = this.#options;
    const namespace = scope.namespace ?? query.namespace;
    const labelSelector = joinSelectors([scope.labelSelector, query.labelSelector]);
    const request = { client, signal, scope: { ...scope, namespace, labelSelector, metadataOnly: false } };
    // No selector can ask for an owner's objects. Where they are few among many, metadata finds them at less cost.
    const metadataOnly = query.owner !== undefined && !scope.transform && this.#cached?.informer.sparse === true;
    const rest = { ...query, labelSelector: undefined };
    const found: KubeObject[] = [];
    const take = (item: KubeObject): void => {
      const object = this.#toCachedForm(item);
      if (this.#matches(rest, object)) found.push(object);
    };
    try {
      const owned: ObjectKey[] = [];
      for await (const { items } of pagesOf(request, undefined, metadataOnly)) {
        if (!metadataOnly) await paced(items, signal, take);
        else for (const item of items) if (matchesMetadata(rest, [], item)) owned.push(item.metadata);
      }
      const labels = { labelSelector: query.labelSelector };
      for await (const items of getEach({ client, scope, signal }, owned)) {
        for (const item of items) if (matchesQuery(labels, item)) take(item);
      }
    } catch (error) {
      return (await this.#ignoreAbsence(error)) ?? [];
    }
    return found;
  }

  /** An optional kind that is not served reads as empty, and so does a namespace that does not exist. */
  async #ignoreAbsence(error: unknown): Promise<undefined> {
    if (await isAbsentNamespace(this.#options.client, this.scope.namespace, error)) return undefined;
    if (this.declaration.optional && isApiError(error, "NotServed")) return undefined;
    throw error;
  }

  /** A cluster-scoped kind ignores a key's namespace. */
  #normalize({ namespace, name }: ObjectKey): { namespace: string | undefined; name: string } {
    return { namespace: this.scope.kind.scope === "Cluster" ? undefined : namespace, name };
  }

  #matches(query: Query, object: KubeObject): boolean {
    return matchesQuery(query, object, (error) => logCallbackError(this.#options.log, "index", error, object));
  }

  /** Transforms and freezes the server's reply, so that a caller cannot tell it from a cached object. */
  #toCachedForm(object: KubeObject): KubeObject {
    const shape = { kind: this.scope.kind, metadataOnly: false, transform: this.declaration.transform };
    const transformed = transformObject(shape, object, this.#options.log);
    const applied = appliedFields(object);
    if (applied) attachAppliedFields(transformed, deepFreeze(applied));
    return deepFreeze(transformed);
  }
}

/** Drops whole objects as soon as a handle's metadata shows them to be out of date. */
export function invalidateOnChange(handle: InformerHandle, { fullObjects, prefix }: ReaderOptions): void {
  handle.subscribe(({ old, object, via }) => {
    // A relist may follow a restore, after which versions prove nothing.
    const version = via === "watch" ? object?.metadata.resourceVersion : undefined;
    if (old) fullObjects.invalidate(prefix + formatKey(old.metadata), version);
  });
}
