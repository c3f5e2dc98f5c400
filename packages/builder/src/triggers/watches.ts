// From events to keys. An event enqueues the object itself, its owner, what a mapper gives, and the keys whose last
// reconcile read it. Predicates filter the first three and never the last. No handler blocks the event loop.
import { compareVersions, controllerOf, deepEqual, Pace } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import { defineIndex } from "@keelson/cache";
import type { Change, Index, Informer, Query } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import { isSameKind } from "../spec/spec.ts";
import type { ControllerSpec, WatchSpec } from "../spec/spec.ts";
import { decodeKey, describe, encodeKey } from "../types/keys.ts";
import { steeringOf } from "../types/marks.ts";
import type { Enqueue, Lookup, Target, Trigger } from "../types/triggers.ts";
import { lruMap } from "../util/lru.ts";
import type { Dependencies } from "./dependencies.ts";
import { beyondMetadata } from "./metadata-index.ts";
import { writeIdOf } from "./own-writes.ts";
import type { OwnWrites } from "./own-writes.ts";
import { NotLoadedError, PendingMappers } from "./pending-mappers.ts";

/** Nothing says that a source's key has ceased to exist, so only the latest are remembered. */
const mostKeys = 50_000;

/** A declared watch, and the informer behind it. */
export interface ActiveWatch extends WatchSpec {
  readonly informer: Informer;
  /** Files children under their owner's key, but for those that are settled. */
  readonly byOwner?: Index;
}

/** Finds a child's owner. */
export interface OwnerLookup {
  ownerKeyOf(child: KubeObject): string | undefined;
  /** Whether a child can be left to its controller reference, so that no reconcile needs to look it up. */
  isSettled(child: KubeObject): boolean;
}

interface WatchesOptions {
  readonly owners: OwnerLookup;
  readonly dependencies: Dependencies;
  readonly ownWrites: OwnWrites;
  readonly enqueue: Enqueue;
}

/** Turns the events of a controller's informers and sources into keys, and knows which keys the controller has. */
export class Watches implements Lookup {
  readonly all: readonly ActiveWatch[];
  readonly primary: Informer | undefined;
  readonly #spec: ControllerSpec;
  readonly #context: RunContext;
  readonly #options: WatchesOptions;
  readonly #pendingMappers: PendingMappers;
  /** Without a primary kind, the keys that sources have yielded. */
  readonly #sourceKeys = lruMap<true>(mostKeys);
  #warnedOfSourceKeys = false;
  /** Events that concern every key: the one being queued, and one that stands for all since. */
  readonly #forAll: Trigger[] = [];
  /** Calls of `enqueueEach` that are under way. */
  #enqueuing = 0;
  /** What the lookups of the mapper that is running are waiting for. */
  #loading: Promise<void>[] = [];

  constructor(spec: ControllerSpec, context: RunContext, options: WatchesOptions) {
    this.#spec = spec;
    this.#context = context;
    this.#options = options;
    this.#pendingMappers = new PendingMappers(context);
    const { owners } = options;
    const byOwner = (child: KubeObject): string[] =>
      owners.isSettled(child) ? [] : [owners.ownerKeyOf(child) ?? []].flat();
    this.all = spec.watches
      .filter(({ read }) => read.cache !== "none")
      .map((watch) => ({
        ...watch,
        informer: context.cache.watch(watch.read),
        byOwner: watch.role === "owns" ? defineIndex(watch.read.kind, byOwner) : undefined,
      }));
    this.primary = this.all.find(({ role }) => role === "for")?.informer;
  }

  /** Whether some event has yet to be turned into keys. */
  get busy(): boolean {
    return this.#pendingMappers.busy || this.#enqueuing + this.#forAll.length > 0;
  }

  /** Waits for every first list, then follows changes until the controller stops. */
  async start(): Promise<void> {
    await Promise.all(this.all.map(({ informer }) => informer.whenSynced(this.#context.signal)));
    // These are consulted where nothing can wait.
    for (const { informer, byOwner, map } of this.all) {
      if (byOwner) await informer.prepare({ index: [byOwner, ""] });
      const index = map?.index;
      for (const other of this.all) {
        if (index && isSameKind(other.read.kind, index.kind)) await other.informer.prepare({ index: [index, ""] });
      }
    }
    for (const watch of this.all) watch.informer.subscribe((change) => this.onEvent(watch, change));
  }

  list<K extends Kind>(kind: K, query?: Query<ObjectOf<K>>): ObjectOf<K>[] {
    const watches = this.all.filter(({ read }) => isSameKind(read.kind, kind));
    if (watches.length === 0)
      throw new Error(`${kind.kind} is not watched: add .reads(${kind.kind}) to the controller`);
    if (query?.index && watches[0]!.read.cache === "metadata") {
      const [sample] = watches[0]!.informer.values();
      const problem = beyondMetadata(this.#spec, query.index[0], sample);
      if (problem) throw new Error(`Cannot look up ${kind.kind}: ${problem}`);
    }
    const loading = watches.flatMap(({ informer }) => informer.load(query ?? {}) ?? []);
    if (loading.length === 0) return watches.flatMap(({ informer }) => informer.list(query));
    for (const each of loading) each.catch(() => {});
    this.#loading.push(...loading);
    throw new NotLoadedError(kind.kind);
  }

  keys(): ObjectKey[] {
    if (this.primary) return this.primary.list().flatMap((each) => (this.#passesFilter(each) ? [each.metadata] : []));
    return [...new Set(this.eachKey())].map(decodeKey);
  }

  /** Every queue key, found as it is asked for. A key may come more than once. `quiet` logs and enqueues nothing. */
  *eachKey(quiet = false): Generator<string> {
    if (this.primary) {
      for (const object of this.primary.values()) if (this.#passesFilter(object)) yield encodeKey(object.metadata);
      return;
    }
    yield* this.#spec.keys.map(encodeKey);
    yield* [...this.#sourceKeys.keys()].reverse();
    // A mapper that asks for every key has none of its own to add.
    const lookup: Lookup = { list: (kind, query) => this.list(kind, query), keys: () => [] };
    for (const watch of this.all.filter(({ role }) => role !== "reads")) {
      for (const object of watch.informer.values()) {
        const keys = new Set<string>();
        this.#map(watch, object, lookup, keys, quiet);
        yield* keys;
      }
    }
  }

  /** Likewise, and the owners of children that may have been left behind. */
  *keysAtStart(): Generator<string> {
    yield* this.eachKey();
    for (const { informer, byOwner } of this.all) {
      if (byOwner) for (const child of informer.values()) yield* byOwner.keys(child);
    }
  }

  /** The queue key for a target that a mapper or a source gave. */
  keyOf(target: Target, namespace?: string): string {
    const key = typeof target === "string" ? { namespace, name: target } : target;
    return encodeKey(this.#spec.primary?.scope === "Cluster" ? { name: key.name } : key);
  }

  onEvent(watch: WatchSpec, change: Change): void {
    const { dependencies, ownWrites, enqueue } = this.#options;
    const { kind } = watch.read;
    const { old, object, via } = change;
    // A restore of etcd shows only as what a list finds changed.
    if (via === "relist") ownWrites.clear();
    const states = old && object ? [old, object] : [(old ?? object)!];
    const passes = !change.leftOut && this.#passesPredicates(watch, change);
    const all = passes && watch.map?.targets === "all";
    const keys = new Set<string>();
    for (const state of states) {
      if (passes && !all) this.#map(watch, state, this, keys);
      for (const key of dependencies.dependentsOf(kind, state)) keys.add(key);
    }
    if (keys.size === 0 && !all) return;
    const last = states.at(-1)!;
    const trigger: Trigger = {
      cause: `${describe(kind, last.metadata)} ${!old ? "appeared" : object ? "changed" : "went"}`,
      priority: via === "initial" ? "low" : "normal",
      // A change found by a list may hide others' writes behind ours.
      writeId: via !== "watch" ? undefined : object ? writeIdOf(kind, object) : last.metadata.uid,
    };
    // What is held for an object must be released even if its own reconcile removed it. That calls no user's function.
    const departed = watch.role === "for" && !(object && this.#passesFilter(object)) && encodeKey(last.metadata);
    for (const key of keys) enqueue(key, key === departed ? { ...trigger, writeId: undefined } : trigger);
    if (all) void this.#enqueueAll(trigger);
  }

  /** Takes what a source has yielded. Gives a promise if that is every key. */
  onSourceTarget(target: ObjectKey | "all"): Promise<void> | void {
    if (target === "all") return this.enqueueEach(this.eachKey(), { cause: "a source", priority: "low" });
    const key = this.keyOf(target);
    this.#options.enqueue(key, { cause: "a source", priority: "normal" });
    if (this.#spec.primary) return;
    const overflows = this.#sourceKeys.size === mostKeys && !this.#sourceKeys.has(key);
    this.#sourceKeys.set(key, true);
    if (!overflows || this.#warnedOfSourceKeys) return;
    this.#warnedOfSourceKeys = true;
    this.#context.log.warn(
      `Sources have yielded over ${mostKeys} keys. Resync and "all" reach only the latest ${mostKeys}`,
    );
  }

  /** Enqueues more keys than one turn of the event loop has time for. `undefined` is only a place to pause. */
  async enqueueEach(keys: Iterable<string | undefined>, trigger: Trigger): Promise<void> {
    // A key that comes again may have been reconciled meanwhile.
    const seen = new Set<string>();
    const pace = new Pace();
    this.#enqueuing++;
    try {
      for (const key of keys) {
        if (key !== undefined && !seen.has(key)) {
          this.#options.enqueue(key, trigger);
          seen.add(key);
        }
        if (pace.due) await pace.rest();
        if (this.#context.signal.aborted) return;
      }
    } finally {
      this.#enqueuing--;
    }
  }

  async #enqueueAll(trigger: Trigger): Promise<void> {
    const triggers = this.#forAll;
    if (triggers.length === 2) triggers[1] = { cause: trigger.cause, priority: "normal" };
    else if (triggers.push(trigger) === 1) {
      for (; triggers[0]; triggers.shift()) await this.enqueueEach(this.eachKey(), triggers[0]);
    }
  }

  #map(watch: WatchSpec, object: KubeObject, lookup: Lookup, keys: Set<string>, quiet = false): void {
    const { role, map, read } = watch;
    if (role === "for" && this.#passesFilter(object)) keys.add(encodeKey(object.metadata));
    const owner = role === "owns" ? this.#options.owners.ownerKeyOf(object) : undefined;
    if (owner !== undefined) this.#addKey(owner, keys);
    if (!map) return;
    // Through `lookup.keys` one mapper may run others.
    const outer = this.#loading;
    const loading: Promise<void>[] = (this.#loading = []);
    try {
      for (const target of [map(object, lookup) ?? []].flat())
        this.#addKey(this.keyOf(target, object.metadata.namespace), keys);
    } catch (error) {
      const message = `The mapper threw for ${describe(read.kind, object.metadata)}`;
      if (loading.length === 0 && !quiet) this.#context.log.error({ err: error }, message);
    }
    this.#loading = outer;
    if (loading.length === 0 || quiet) return;
    this.#pendingMappers.add(Promise.all(loading), () => this.#remap(watch, object, lookup));
  }

  #remap(watch: WatchSpec, object: KubeObject, lookup: Lookup): void {
    const keys = new Set<string>();
    this.#map(watch, object, lookup, keys);
    const cause = `${describe(watch.read.kind, object.metadata)} changed`;
    for (const key of keys) this.#options.enqueue(key, { cause, priority: "normal" });
  }

  /** Adds a key, unless it is that of an object which `where` leaves out. */
  #addKey(key: string, keys: Set<string>): void {
    const object = this.#spec.where && this.primary?.get(decodeKey(key));
    if (!object || this.#passesFilter(object)) keys.add(key);
  }

  /**
   * Whether an object is worth a reconcile. One that is being deleted may have a finalizer from when it passed `where`.
   */
  #passesFilter(object: KubeObject): boolean {
    try {
      return object.metadata.deletionTimestamp !== undefined || (this.#spec.where?.(object) ?? true);
    } catch {
      // The reconcile asks again, and reports the error as its own.
      return true;
    }
  }

  #passesPredicates({ on, role, read }: WatchSpec, { old, object }: Change): boolean {
    if (!on || !old || !object || old.metadata.deletionTimestamp !== object.metadata.deletionTimestamp) return true;
    // A restore took the object back, and with it perhaps a write of ours.
    if ((compareVersions(object.metadata.resourceVersion, old.metadata.resourceVersion) ?? 1) < 0) return true;
    // The framework's own records are never the predicate's to hide.
    if (role === "for" && !deepEqual(old.metadata.finalizers, object.metadata.finalizers)) return true;
    if (role === "for" && !deepEqual(steeringOf(old), steeringOf(object))) return true;
    if (role === "for" && this.#passesFilter(old) !== this.#passesFilter(object)) return true;
    if (role === "owns" && controllerOf(old)?.uid !== controllerOf(object)?.uid) return true;
    try {
      return on.some((predicate) => predicate(old, object));
    } catch (error) {
      this.#context.log.error({ err: error }, `A predicate threw for ${describe(read.kind, object.metadata)}`);
      return true;
    }
  }
}
