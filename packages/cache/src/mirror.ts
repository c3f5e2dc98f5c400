import { compareVersions, copy, deepFreeze, formatKey } from "../../api/src/index.ts";
import type { KubeObject } from "../../api/src/index.ts";
import type { WatchEvent, WriteReport } from "../../client/src/index.ts";
import { appliedFields } from "./applied.ts";
import type { Complaints } from "./complaints.ts";
import { covers, isSelective, passes, selects, storageKey, type Scope } from "./scope.ts";
import type { Held, Sharing } from "./sharing.ts";
import { everyKey, Store } from "./store.ts";
import { trim } from "./trim.ts";
import type { Change } from "./types.ts";
import { paced, reached } from "./waiting.ts";

/** A delete's event often overtakes its reply, though not by many others. */
const rememberedDeletions = 256;

/** Turns lists, watch events and this process's writes into a store's content and its listeners' history. */
export class Mirror {
  readonly store: Store;
  /** The store holds, and listeners have heard, everything up to this version. Absent until a list is in. */
  version: string | undefined;
  readonly #scope: Scope;
  readonly #sharing: Sharing;
  readonly #complaints: Complaints;
  readonly #listeners = new Set<{ readonly hear: (change: Change) => unknown; readonly since: number }>();
  readonly #lastDeleted = new Set<string>();
  /** Events up to this version may have gone unheard. */
  #skippedTo: string | undefined;
  #changes = 0;
  #listed = false;

  constructor(scope: Scope, sharing: Sharing, complaints: Complaints) {
    this.#scope = scope;
    this.#sharing = sharing;
    this.#complaints = complaints;
    this.store = new Store(sharing, (error, object) =>
      this.#blame("An index threw, and omits the object", error, object),
    );
  }

  /** Hears of later changes. Returns a function that ends it. */
  subscribe(hear: (change: Change) => unknown): () => void {
    const listener = { hear, since: this.#changes };
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Reads a whole list, and only then makes it the store's content. No pages at all empty the store. */
  async replace(
    pages: AsyncIterable<{ items: KubeObject[]; resourceVersion: string }> | readonly never[],
    signal: AbortSignal,
  ): Promise<void> {
    const { store } = this;
    const moment = store.now();
    const listed = new Map<string, Held>();
    let version: string | undefined;
    try {
      for await (const page of pages) {
        version ||= page.resourceVersion;
        await paced(page.items, signal, (item) => {
          const key = formatKey(item.metadata);
          if (passes(this.#scope, item)) listed.set(key, this.#hold(key, item));
        });
      }
      const via = this.#listed ? "relist" : "initial";
      const asOf = version ?? this.version ?? "";
      await paced(store.told.keys(), signal, (key) => {
        if (!listed.has(key)) this.#tell(key, undefined, asOf, via);
      });
      await paced(listed, signal, ([key, held]) => this.#tell(key, held, asOf, via));
    } catch (error) {
      for (const [key, held] of listed) if (store.told.get(key) !== held) this.#sharing.drop(held);
      throw error;
    }
    this.#listed ||= version !== undefined;
    this.#lastDeleted.clear();
    this.version = this.#skippedTo = version;
    store.settle(version, moment);
    for (const object of store.takeUntold()) this.#cameAndWent(object, version ?? object.metadata.resourceVersion);
  }

  /** Takes in one event of the watch. */
  apply(event: WatchEvent<KubeObject>): void {
    const version = event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
    // Catching up can move the version past events that are still on their way, and that cancel out.
    if (reached(this.version, version)) return;
    this.version = version;
    if (event.type === "BOOKMARK") return this.store.settle(version);
    const { metadata } = event.object;
    const key = formatKey(metadata);
    if (event.type !== "DELETED" && passes(this.#scope, event.object))
      return this.#tell(key, this.#hold(key, event.object), version, "watch");
    this.#tell(key, undefined, version, "watch");
    if (isSelective(this.#scope)) return;
    this.store.buried(key, metadata.uid);
    this.#lastDeleted.add(metadata.uid);
    if (this.#lastDeleted.size > rememberedDeletions) this.#lastDeleted.delete(this.#lastDeleted.keys().next().value!);
  }

  /** Says that the store has been found to hold all that a list at `version`, begun at `moment`, would give. */
  confirm(version: string, moment: number): void {
    if (!reached(this.version, version)) this.version = this.#skippedTo = version;
    this.store.settle(this.version, moment);
    for (const object of this.store.takeUntold()) this.#cameAndWent(object, version);
  }

  /** Takes in one of this process's writes to any version of the kind. */
  wrote(report: WriteReport): void {
    const scope = this.#scope;
    const { namespace, name } = report.outcome === "stored" ? report.object.metadata : report.request;
    if (name === undefined) {
      if (!namespace || !scope.namespace || namespace === scope.namespace) this.store.doubt(everyKey);
      return;
    }
    if (!covers(scope, { namespace, name })) return;
    const key = storageKey(scope.kind, { namespace, name });
    if (report.outcome === "stored") this.#stored(key, report.object);
    else if (report.outcome === "unknown" || report.uid === undefined) this.store.doubt(key);
    else if (!this.#lastDeleted.has(report.uid)) this.store.hide(key, report.uid);
  }

  #stored(key: string, object: KubeObject): void {
    const scope = this.#scope;
    const version = object.metadata.resourceVersion;
    if (reached(this.version, version)) {
      const unheard = reached(this.#skippedTo, version) && !this.#lastDeleted.has(object.metadata.uid);
      const ours = object.apiVersion === scope.kind.apiVersion || scope.metadataOnly;
      if (!unheard || !ours || this.#has(key, object) || !selects(scope, object)) return;
      return this.#cameAndWent(deepFreeze(copy(this.#trim(object))), this.version!);
    }
    // Only the server can convert between versions, though metadata is the same in all.
    const foreign = object.apiVersion !== scope.kind.apiVersion;
    const selected = foreign && scope.fieldSelector ? undefined : selects(scope, object);
    const unordered = compareVersions(version, "1") === undefined;
    if (unordered || selected === undefined || (foreign && selected && !scope.metadataOnly)) {
      return this.store.doubt(key);
    }
    // The reply belongs to the writer, so the store gets a copy.
    const hold = (): Held =>
      this.#sharing.hold(copy(this.#trim(object)), this.store.latest(key), copy(appliedFields(object)));
    this.store.write(key, version, selected ? hold : () => undefined);
  }

  #hold(key: string, object: KubeObject): Held {
    return this.#sharing.hold(this.#trim(object), this.store.latest(key), appliedFields(object));
  }

  #trim(object: KubeObject): KubeObject {
    return trim(this.#scope, object, (error) =>
      this.#blame("A transform threw, so the object is kept whole", error, object),
    );
  }

  #tell(key: string, held: Held | undefined, version: string, via: Change["via"]): void {
    const object = held?.object;
    const known = this.store.told.get(key)?.object;
    if (known && object && known.metadata.uid !== object.metadata.uid) this.#tell(key, undefined, version, via);
    const old = this.store.tell(key, held, version);
    this.#notify(old, object, version, via);
  }

  #has(key: string, { metadata }: KubeObject): boolean {
    return this.store.told.get(key)?.object.metadata.uid === metadata.uid;
  }

  /** Tells of an object that this process wrote and whose whole life was skipped, since its writer relies on it. */
  #cameAndWent(object: KubeObject, version: string): void {
    const key = formatKey(object.metadata);
    if (this.#has(key, object)) return;
    // A name has one object at a time, so a successor steps aside.
    const successor = this.store.told.get(key)?.object;
    this.#notify(successor, undefined, version, "relist");
    this.#notify(undefined, object, version, "relist");
    this.#notify(object, undefined, version, "relist");
    this.#notify(undefined, successor, version, "relist");
  }

  #notify(old: KubeObject | undefined, object: KubeObject | undefined, version: string, via: Change["via"]): void {
    if (old === object || this.#listeners.size === 0) return;
    const change: Change = { old, object, via, resourceVersion: object?.metadata.resourceVersion ?? version };
    const number = ++this.#changes;
    for (const { hear, since } of this.#listeners) {
      if (since >= number) continue;
      try {
        const result = hear(change);
        if (result instanceof Promise)
          result.catch((error) => this.#blame("A listener threw", error, (object ?? old)!));
      } catch (error) {
        this.#blame("A listener threw", error, (object ?? old)!);
      }
    }
  }

  #blame(message: string, err: unknown, { metadata }: KubeObject): void {
    this.#complaints.report("error", message, message, { err, object: formatKey(metadata) });
  }
}
