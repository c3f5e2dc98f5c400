import { compareVersions, controllerOf, deepEqual, resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import { defineIndex } from "@keelson/cache";
import type { Change, Index, Informer, Query, Reader } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { Dependencies } from "./dependencies.ts";
import { decodeKey, describe, encodeKey } from "../types/keys.ts";
import { beyondMetadata } from "./metadata-index.ts";
import type { Ownership } from "../ownership/ownership.ts";
import { isSameKind } from "../spec/spec.ts";
import type { Plan, Relation } from "../spec/spec.ts";
import { NotLoaded, Remaps } from "./pending-mappers.ts";
import type { Wake } from "../services.ts";
import { indexOf, toAll } from "./mappers.ts";
import type { Lookup, Target } from "./mappers.ts";

/** Identifies the write that left an object at this version. */
export function storedBy(kind: Kind, object: KubeObject): string {
  return `${resourceName(kind)}@${object.metadata.resourceVersion}`;
}

/** Identifies the write that deleted an object. */
export function deletedBy(object: KubeObject): string {
  return object.metadata.uid;
}

/** A relation, and the informer behind it. */
export interface Watch extends Relation {
  readonly informer: Informer;
  /** Files children under their owner's key, but for those that `Ownership.isSettled`. */
  readonly byOwner?: Index;
}

/** Where the keys to run go. */
export interface Waker {
  one(key: string, wake: Wake): void;
  /** Every key of the controller, which may be too many for one turn of the event loop. */
  all(wake: Wake): void;
  /** The versions that the controller's writes got may be given again, to others' writes. */
  forgetWrites(): void;
}

/** Turns the changes of a controller's informers into keys to run. */
export class Watches implements Lookup {
  readonly all: readonly Watch[];
  readonly primary: Informer | undefined;
  /** Without a primary kind, the keys that sources have yielded. */
  readonly sourceKeys: Set<string> = new Set();
  readonly #primaryReader: Reader | undefined;
  readonly #plan: Plan;
  readonly #context: RunContext;
  readonly #ownership: Ownership;
  readonly #dependencies: Dependencies;
  readonly #wake: Waker;
  readonly #remaps: Remaps;
  /** What the lookups of the mapper that is running are waiting for. */
  #loading: Promise<void>[] = [];

  constructor(plan: Plan, context: RunContext, ownership: Ownership, dependencies: Dependencies, wake: Waker) {
    this.#plan = plan;
    this.#context = context;
    this.#ownership = ownership;
    this.#dependencies = dependencies;
    this.#wake = wake;
    this.#remaps = new Remaps(context);
    this.all = plan.relations
      .filter(({ read }) => read.cache !== "none")
      .map((relation) => {
        const byOwner = (child: KubeObject): string[] =>
          ownership.isSettled(child) ? [] : [ownership.ownerKeyOf(child) ?? []].flat();
        return {
          ...relation,
          informer: context.cache.watch(relation.read),
          byOwner: relation.role === "owns" ? defineIndex(relation.read.kind, byOwner) : undefined,
        };
      });
    const primary = this.all.find(({ role }) => role === "for");
    this.primary = primary?.informer;
    this.#primaryReader = primary && context.cache.reader([primary.read]);
  }

  /** Whether some change has yet to be turned into keys. */
  get busy(): boolean {
    return this.#remaps.busy;
  }

  /** A key's object. Unlike the informer's, it is never older than a write whose reply was lost. */
  async objectOf(key: ObjectKey, live = false): Promise<KubeObject | undefined> {
    const reader = live ? this.#primaryReader?.live : this.#primaryReader;
    return this.primary?.get(key) && reader?.get(this.primary.kind, key);
  }

  /** Waits for every first list, then follows changes until the controller's run ends. */
  async start(): Promise<void> {
    await Promise.all(this.all.map(({ informer }) => informer.whenSynced(this.#context.signal)));
    // These are consulted where nothing can wait.
    for (const { informer, byOwner, map } of this.all) {
      if (byOwner) await informer.prepare({ index: [byOwner, ""] });
      const index = map && indexOf(map);
      for (const other of this.all) {
        if (index && isSameKind(other.read.kind, index.kind)) await other.informer.prepare({ index: [index, ""] });
      }
    }
    for (const watch of this.all) watch.informer.subscribe((change) => this.hear(watch, change));
  }

  list<K extends Kind>(kind: K, query?: Query<ObjectOf<K>>): ObjectOf<K>[] {
    const watches = this.all.filter(({ read }) => isSameKind(read.kind, kind));
    if (watches.length === 0)
      throw new Error(`${kind.kind} is not watched: add .reads(${kind.kind}) to the controller`);
    if (query?.index && watches[0]!.read.cache === "metadata") {
      const [sample] = watches[0]!.informer.values();
      const problem = beyondMetadata(this.#plan, query.index[0], sample);
      if (problem) throw new Error(`Cannot look up ${kind.kind}: ${problem}`);
    }
    const loading = watches.flatMap(({ informer }) => informer.load(query ?? {}) ?? []);
    if (loading.length === 0) return watches.flatMap(({ informer }) => informer.list(query));
    for (const each of loading) each.catch(() => {});
    this.#loading.push(...loading);
    throw new NotLoaded(kind.kind);
  }

  keys(): ObjectKey[] {
    if (this.primary) return this.primary.list().flatMap((each) => (this.#concerns(each) ? [each.metadata] : []));
    return [...new Set(this.eachKey())].map(decodeKey);
  }

  /** Every queue key, found as it is asked for. A key may come more than once. */
  *eachKey(): Generator<string> {
    if (this.primary) {
      for (const object of this.primary.values()) if (this.#concerns(object)) yield encodeKey(object.metadata);
      return;
    }
    yield* this.#plan.keys.map(encodeKey);
    yield* Array.from(this.sourceKeys);
    // A mapper that asks for every key has none of its own to add.
    const lookup: Lookup = { list: (kind, query) => this.list(kind, query), keys: () => [] };
    for (const watch of this.all.filter(({ role }) => role !== "reads")) {
      for (const object of watch.informer.values()) {
        const keys = new Set<string>();
        this.#map(watch, object, lookup, keys);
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
    return encodeKey(this.#plan.primary?.scope === "Cluster" ? { name: key.name } : key);
  }

  hear(relation: Relation, change: Change): void {
    const { kind } = relation.read;
    const { old, object, via } = change;
    // A restore of etcd shows only as what a list finds changed.
    if (via === "relist") this.#wake.forgetWrites();
    const states = old && object ? [old, object] : [(old ?? object)!];
    const matters = !change.leftOut && this.#matters(relation, change);
    const all = matters && relation.map === toAll;
    const keys = new Set<string>();
    for (const state of states) {
      if (matters && !all) this.#map(relation, state, this, keys);
      for (const key of this.#dependencies.dependentsOf(kind, state)) keys.add(key);
    }
    if (keys.size === 0 && !all) return;
    const last = states.at(-1)!;
    const wake: Wake = {
      cause: `${describe(kind, last.metadata)} ${!old ? "appeared" : object ? "changed" : "went"}`,
      priority: via === "initial" ? "backlog" : "fresh",
      // A change found by a list may hide others' writes behind ours.
      write: via !== "watch" ? undefined : object ? storedBy(kind, object) : deletedBy(last),
    };
    // Even where its own run dismissed an object, what is held for it must be let go of. That calls no reconcile.
    const dismissed = relation.role === "for" && !(object && this.#concerns(object)) && encodeKey(last.metadata);
    for (const key of keys) this.#wake.one(key, key === dismissed ? { ...wake, write: undefined } : wake);
    if (all) this.#wake.all(wake);
  }

  #map(relation: Relation, object: KubeObject, lookup: Lookup, keys: Set<string>): void {
    const { role, map, read } = relation;
    if (role === "for" && this.#concerns(object)) keys.add(encodeKey(object.metadata));
    const owner = role === "owns" ? this.#ownership.ownerKeyOf(object) : undefined;
    if (owner !== undefined) this.#offer(owner, keys);
    if (!map) return;
    // Through `lookup.keys` one mapper may run others.
    const outer = this.#loading;
    const loading: Promise<void>[] = (this.#loading = []);
    try {
      for (const target of [map(object, lookup) ?? []].flat())
        this.#offer(this.keyOf(target, object.metadata.namespace), keys);
    } catch (error) {
      const message = `The mapper threw for ${describe(read.kind, object.metadata)}`;
      if (loading.length === 0) this.#context.log.error({ err: error }, message);
    }
    this.#loading = outer;
    if (loading.length > 0) this.#remaps.add(Promise.all(loading), () => this.#remap(relation, object, lookup));
  }

  #remap(relation: Relation, object: KubeObject, lookup: Lookup): void {
    const keys = new Set<string>();
    this.#map(relation, object, lookup, keys);
    const cause = `${describe(relation.read.kind, object.metadata)} changed`;
    for (const key of keys) this.#wake.one(key, { cause, priority: "fresh" });
  }

  /** Adds a key, unless it is that of an object which `where` leaves out. */
  #offer(key: string, keys: Set<string>): void {
    const object = this.#plan.where && this.primary?.get(decodeKey(key));
    if (!object || this.#concerns(object)) keys.add(key);
  }

  /** Whether an object is worth a run. One that is being deleted may have a finalizer from when it passed `where`. */
  #concerns(object: KubeObject): boolean {
    try {
      return object.metadata.deletionTimestamp !== undefined || (this.#plan.where?.(object) ?? true);
    } catch {
      // The run asks again, and reports the error as its own.
      return true;
    }
  }

  #matters({ on, role, read }: Relation, { old, object }: Change): boolean {
    if (!on || !old || !object || old.metadata.deletionTimestamp !== object.metadata.deletionTimestamp) return true;
    // A restore took the object back, and with it perhaps a write of ours.
    if ((compareVersions(object.metadata.resourceVersion, old.metadata.resourceVersion) ?? 1) < 0) return true;
    // The framework's own records are never the predicate's to hide.
    if (role === "for" && !deepEqual(old.metadata.finalizers, object.metadata.finalizers)) return true;
    if (role === "for" && this.#concerns(old) !== this.#concerns(object)) return true;
    if (role === "owns" && controllerOf(old)?.uid !== controllerOf(object)?.uid) return true;
    try {
      return on.some((predicate) => predicate(old, object));
    } catch (error) {
      this.#context.log.error({ err: error }, `A predicate threw for ${describe(read.kind, object.metadata)}`);
      return true;
    }
  }
}
