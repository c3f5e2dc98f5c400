import { deepFreeze, formatKey } from "@keelson/api";
import type { Clock, KubeObject, ObjectKey, ReadDeclaration } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { isAbsentNamespace } from "../absent-namespace.ts";
import { appliedFields, keepApplied } from "../store/applied-fields.ts";
import type { Complaints } from "../reflector/errors.ts";
import type { Fetched } from "./full-objects.ts";
import type { Hold } from "../informer/handle.ts";
import { eachOf } from "../reflector/list.ts";
import { matchesMetadata, matchesQuery } from "../scope/query.ts";
import type { Reflector } from "../reflector/reflector.ts";
import { joinSelectors, selection, selects, storageKey, type Scope } from "../scope/scope.ts";
import { trim } from "../store/transform.ts";
import type { Query } from "../types.ts";
import { paced, reached, unlessAborted } from "../waiting.ts";

const concurrentFetches = 8;
/** With more objects than this, building an index at once would hold up the event loop. */
const largeStore = 5000;
/** How long a list waits for a doubted store to catch up, before it asks the server instead. */
const catchUpLimit = 2000;

/** What sources need from their cache. */
export interface SourceTools {
  /** Its calls end when the cache closes. */
  readonly client: Client;
  readonly clock: Clock;
  readonly complaints: Complaints;
  readonly fetched: Fetched;
  /** Sets this source's objects apart in `fetched`. */
  readonly prefix: string;
}

/** Reads one scope of one declaration: from memory where that is sure to be right, and otherwise live. */
export class Source {
  readonly scope: Scope;
  readonly declaration: ReadDeclaration;
  readonly #tools: SourceTools;
  readonly #hold: Hold | undefined;
  readonly #reflector: Reflector | undefined;

  constructor(declaration: ReadDeclaration, scope: Scope, tools: SourceTools, hold?: Hold, reflector?: Reflector) {
    this.declaration = declaration;
    this.scope = scope;
    this.#tools = tools;
    this.#hold = hold;
    this.#reflector = reflector;
  }

  /** The object, if it exists and the scope's selectors match it. */
  get(key: ObjectKey, live: boolean, signal?: AbortSignal): KubeObject | undefined | Promise<KubeObject | undefined> {
    const stored = storageKey(this.scope.kind, key);
    const reflector = this.#usable();
    if (live || !reflector || reflector.mirror.store.inDoubt(stored)) return this.#getLive(key, signal);
    const { mirror, onDemand } = reflector;
    const object = mirror.store.get(stored);
    mirror.touch(stored);
    if (object) return this.scope.metadataOnly ? this.#fetch(object, signal) : object;
    const named = { namespace: this.scope.kind.scope === "Cluster" ? undefined : key.namespace, name: key.name };
    const version = mirror.leftOut.get(named);
    if (version === undefined) return undefined;
    // Other callers may share the request, so this one's signal must not end it.
    const fetching = onDemand.get(named, version, (whole) =>
      selects(this.scope, whole) ? this.#present(whole) : undefined,
    );
    return unlessAborted(fetching, signal).catch((error: unknown) => this.#excuse(error));
  }

  /** The matches, in no order. */
  async list(query: Query, live: boolean, signal?: AbortSignal): Promise<KubeObject[]> {
    if (!this.#hold) {
      const object = await this.#getLive(
        { namespace: this.scope.namespace ?? query.namespace, name: this.scope.name! },
        signal,
      );
      return object && this.#matches(query, object) ? [object] : [];
    }
    // A live answer needs this too: a listener learns that an object has stopped matching only if it was kept.
    const loading = this.#reflector!.onDemand.load(query);
    if (loading) await unlessAborted(loading, signal).catch((error: unknown) => this.#excuse(error));
    if (live) return this.#listLive(query, signal);
    // An index may look at any part of an object, so where only metadata is stored it is applied to the whole ones.
    const stored = this.scope.metadataOnly ? { ...query, index: undefined } : query;
    if (this.#reflector!.mirror.store.told.size > largeStore) await this.#hold.prepare(stored, [this.#reflector!]);
    if (this.#usable()?.mirror.store.inDoubt() && !(await this.#catchUp(signal))) return this.#listLive(query, signal);
    const reflector = this.#usable();
    if (!reflector) return this.#listLive(query, signal);
    const wanted = this.#hold.collect([reflector], stored);
    if (!this.scope.metadataOnly) return wanted;

    const found: KubeObject[] = [];
    const work = async (): Promise<void> => {
      for (let known = wanted.pop(); known; known = wanted.pop()) {
        const object = await this.#fetch(known, signal);
        if (object && this.#matches(query, object)) found.push(object);
      }
    };
    await Promise.all(Array.from({ length: concurrentFetches }, work)).finally(() => (wanted.length = 0));
    return found;
  }

  /** The reflector, unless it cannot follow the server. */
  #usable(): Reflector | undefined {
    const reflector = this.#reflector;
    if (reflector?.state === "missing") return this.declaration.optional ? reflector : undefined;
    return reflector?.synced && ["watching", "listing"].includes(reflector.state) ? reflector : undefined;
  }

  async #catchUp(signal: AbortSignal | undefined): Promise<boolean> {
    const limit = new AbortController();
    const cancel = this.#tools.clock.after(catchUpLimit, () => limit.abort());
    try {
      await unlessAborted(this.#reflector!.catchUp(this.declaration.optional === true, limit.signal), signal);
      return true;
    } catch {
      signal?.throwIfAborted();
      return false;
    } finally {
      cancel();
      limit.abort();
    }
  }

  #fetch(known: KubeObject, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    const { fetched, prefix } = this.#tools;
    const { namespace, name } = known.metadata;
    const id = prefix + formatKey(known.metadata);
    // Other callers may share the request, so this one's signal must not end it.
    return unlessAborted(
      fetched.get(id, known, () => this.#getLive({ namespace, name }, undefined)),
      signal,
    );
  }

  async #getLive(key: ObjectKey, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    const { scope } = this;
    const { name } = key;
    const namespace = scope.kind.scope === "Cluster" ? undefined : key.namespace;
    const object = await this.#tools.client
      .get(scope.kind, { namespace, name }, { signal })
      .catch((error: unknown) => this.#excuse(error));
    if (!object) return undefined;
    const selected = selects(scope, object);
    if (selected !== undefined || !this.#hold) return selected === false ? undefined : this.#present(object);
    return (await this.#listLive({}, signal, { ...scope, namespace, name }))[0];
  }

  async #listLive(query: Query, signal = new AbortController().signal, scope = this.scope): Promise<KubeObject[]> {
    const options = selection({
      ...scope,
      namespace: scope.kind.scope === "Cluster" ? undefined : (scope.namespace ?? (query.namespace || undefined)),
      labelSelector: joinSelectors([scope.labelSelector, query.labelSelector]),
    });
    const rest = { ...query, labelSelector: undefined };
    const found: KubeObject[] = [];
    const { client } = this.#tools;
    try {
      const take = (item: KubeObject): void => {
        const object = this.#present(item);
        if (this.#matches(rest, object)) found.push(object);
      };
      // No selector can ask for an owner's objects. Among many strangers their metadata finds them at less cost.
      const metadataOnly = query.owner !== undefined && !scope.transform && this.#reflector?.crowded === true;
      const owned: ObjectKey[] = [];
      for await (const { items } of client.pages(scope.kind, {
        ...options,
        metadataOnly,
        abridged: metadataOnly,
        lean: true,
        signal,
      })) {
        if (!metadataOnly) await paced(items, signal, take);
        else for (const item of items) if (matchesMetadata(rest, [], item)) owned.push(item.metadata);
      }
      const labels = { labelSelector: query.labelSelector };
      for await (const items of eachOf({ client, scope, signal }, owned)) {
        for (const item of items) if (matchesQuery(labels, item)) take(item);
      }
    } catch (error) {
      return (await this.#excuse(error)) ?? [];
    }
    return found;
  }

  /** An optional kind that is not served reads as empty, and so does a namespace that does not exist. */
  async #excuse(error: unknown): Promise<undefined> {
    if (await isAbsentNamespace(this.#tools.client, this.scope.namespace, error)) return undefined;
    if (this.declaration.optional && isApiError(error, "NotServed")) return undefined;
    throw error;
  }

  #matches(query: Query, object: KubeObject): boolean {
    return matchesQuery(query, object, this.#blame("An index threw, and omits the object", object));
  }

  #blame(message: string, { metadata }: KubeObject): (err: unknown) => void {
    return (err) => void this.#tools.complaints.report("error", message, message, { err, object: formatKey(metadata) });
  }

  #present(object: KubeObject): KubeObject {
    const shape = { kind: this.scope.kind, metadataOnly: false, transform: this.declaration.transform };
    const trimmed = trim(shape, object, this.#blame("A transform threw, so the object is kept whole", object));
    const applied = appliedFields(object);
    if (applied) keepApplied(trimmed, deepFreeze(applied));
    return deepFreeze(trimmed);
  }
}

/** Drops fetched objects as soon as a hold's metadata shows them to be out of date. */
export function evictFetched(hold: Hold, { fetched, prefix }: SourceTools): void {
  hold.subscribe(({ old, object, via }) => {
    if (!old) return;
    const current = (version: string): boolean =>
      object !== undefined && via === "watch" && reached(version, object.metadata.resourceVersion);
    fetched.forget(prefix + formatKey(old.metadata), current);
  });
}
