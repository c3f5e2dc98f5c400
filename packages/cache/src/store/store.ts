// What a reflector writes to. It turns lists, watch events and this process's writes into the objects that readers see
// and the changes that listeners get.
//
// - Every object of the scope is either in the indexer or in `leftOut`, so a name that is in neither is absent. The
//   indexer has those that a retention rule wants, and some spare ones.
// - An object moves between the two without a notification, since that changes no answer.
// - Listeners get the server's history, in order, after readers can see it. A write's reply notifies nobody.
// - A write that readers could see is always followed by a change, even if the watch skipped it or a restore undid it.
import { copy, deepEqual, deepFreeze, formatKey, Listeners, paced } from "@keelson/api";
import type { KubeObject, ObjectKey, ThrottledLog } from "@keelson/api";
import type { ObjectList, WatchEvent, WriteReport } from "@keelson/client";
import { Retention, type Rule } from "../retention/retention.ts";
import { sizeOf, Spares } from "../retention/spares.ts";
import { VersionMap } from "../retention/version-map.ts";
import { covers, isSelective, overlaps, passesFilter, selects, storageKey, type WatchScope } from "../scope/scope.ts";
import type { Change } from "../types.ts";
import { appliedFields } from "./applied-fields.ts";
import { logCallbackError } from "./callback-errors.ts";
import { Indexer } from "./indexer.ts";
import type { InternedObject, Interner } from "./intern.ts";
import type { CoveredObject, WriteOverlay } from "./overlay.ts";
import { transformObject } from "./transform.ts";
import { isAtLeast, isNewer, isOrdered } from "./versions.ts";

/** A delete's event often overtakes its reply, though not by many others. */
const maxRecentlyDeleted = 256;

/** Part of a list. */
export interface Page extends ObjectList<KubeObject> {
  /** The items are only the metadata of objects that are to be left out. */
  readonly leftOut?: boolean;
}

/** What a list has brought so far. */
interface PendingList {
  readonly kept: Map<string, InternedObject>;
  readonly leftOut: VersionMap;
  /** The size of the whole objects that were not kept. */
  wastedBytes: number;
}

/** The objects of one scope, and the listeners to their changes. */
export class Store {
  readonly indexer: Indexer;
  readonly overlay: WriteOverlay;
  readonly retention: Retention = new Retention();
  leftOut: VersionMap = new VersionMap();
  /** Set while a list is being read. */
  pendingList: PendingList | undefined;
  listsBegun = 0;
  /** Readers see, and listeners have had, everything up to this version. Absent until a list is in. */
  version: string | undefined;
  readonly #scope: WatchScope;
  readonly #interner: Interner;
  readonly #log: ThrottledLog;
  readonly #onGrowth: () => void;
  readonly #observed: ReadonlyMap<string, InternedObject>;
  readonly #spares: Spares;
  readonly #listeners = new Listeners<[Change]>();
  /** The uids of the last objects whose deletion the watch has shown. */
  readonly #recentlyDeleted = new Set<string>();
  /** Events up to this version may have been skipped. */
  #skippedTo: string | undefined;
  #everListed = false;

  constructor(scope: WatchScope, interner: Interner, log: ThrottledLog, onGrowth: () => void, unusedBudget?: number) {
    this.#spares = new Spares(unusedBudget);
    this.#scope = scope;
    this.#interner = interner;
    this.#log = log;
    this.#onGrowth = onGrowth;
    this.indexer = new Indexer(interner, (error, object) => logCallbackError(log, "index", error, object));
    this.overlay = this.indexer.overlay;
    this.#observed = this.indexer.observed;
  }

  /** Whether a list is in. */
  get synced(): boolean {
    return this.version !== undefined;
  }

  /** How many objects have been observed, kept or not. */
  get size(): number {
    return this.#observed.size + this.leftOut.size;
  }

  /** The observed version of an object, kept or not. */
  versionOf(key: ObjectKey): string | undefined {
    return this.#observed.get(formatKey(key))?.object.metadata.resourceVersion ?? this.leftOut.get(key);
  }

  /** Notes that an object was read by name. */
  markUsed(key: string): void {
    this.#spares.markUsed(key);
  }

  /** Whether an object has been read, written or wanted since it was last left out. */
  isUsed(key: string): boolean {
    return this.#spares.isUsed(key) ?? this.overlay.latest(key) !== undefined;
  }

  /** Calls `listener` for each later change, and logs what it throws or rejects with. Returns a function that ends it. */
  subscribe(listener: (change: Change) => unknown): () => void {
    const logError = (error: unknown, { old, object }: Change): void =>
      logCallbackError(this.#log, "listener", error, (object ?? old)!);
    return this.#listeners.add((change) => {
      try {
        const result = listener(change);
        if (result instanceof Promise) result.catch((error) => logError(error, change));
      } catch (error) {
        logError(error, change);
      }
    });
  }

  /** Reads a whole list, and only then makes it the store's content. No pages at all empty the store. */
  async replace(pages: AsyncIterable<Page> | readonly never[], signal: AbortSignal): Promise<void> {
    const { overlay, retention } = this;
    const sequence = overlay.nextSequence();
    const list: PendingList = (this.pendingList = { kept: new Map(), leftOut: new VersionMap(), wastedBytes: 0 });
    let version: string | undefined;
    let rulesAtFirstPage: Rule[] | undefined;
    this.listsBegun++;
    try {
      for await (const page of pages) {
        version ||= page.resourceVersion;
        rulesAtFirstPage ??= retention.rules();
        await paced(page.items, signal, (item) => this.#addToList(list, item, page.leftOut));
      }
      const covered = overlay.coveredBefore(sequence);
      await this.#commit(list, version ?? this.version ?? "", signal);
      for (const rule of list.leftOut.size === 0 ? retention.rules() : rulesAtFirstPage!) rule.loaded = true;
      this.#everListed ||= version !== undefined;
      this.#recentlyDeleted.clear();
      this.version = this.#skippedTo = version;
      overlay.expire(version, sequence);
      for (const object of overlay.takeUnobservedWrites()) {
        this.#emitMissedLifetime(object, version ?? object.metadata.resourceVersion);
      }
      for (const each of covered) this.#emitIfUndone(each);
    } catch (error) {
      for (const [key, entry] of list.kept) if (this.#observed.get(key) !== entry) this.#interner.release(entry);
      throw error;
    } finally {
      this.pendingList = undefined;
      for (const key of this.#spares.keys()) if (!this.#observed.has(key)) this.#spares.delete(key);
      this.#evictSpares();
    }
  }

  /** Takes in one event of the watch. */
  onEvent(event: WatchEvent<KubeObject>): void {
    const version = event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
    // The barrier can move the version past events that are still on their way, and that cancel out.
    if (isAtLeast(this.version, version)) return;
    this.version = version;
    if (event.type === "BOOKMARK") return this.overlay.expire(version);
    const { object } = event;
    const { metadata } = object;
    const key = formatKey(metadata);
    // What was fetched by name can be ahead of the watch.
    if (isNewer(this.#observed.get(key)?.object.metadata.resourceVersion ?? "", version)) return;
    const wasLeftOut = this.leftOut.get(metadata) !== undefined;
    if (event.type !== "DELETED" && passesFilter(this.#scope, object)) {
      // A large object is parsed in full only where that is likely to be of use.
      const worthParsing = !event.whole || this.overlay.latest(key) || this.retention.ruleFor(metadata);
      const whole = worthParsing && (event.whole?.() ?? object);
      if (whole && this.#reserve(key, whole)) return this.#keep(key, whole, "watch");
      this.leftOut.set(metadata, version);
      if (this.#observed.has(key)) this.#observe(key, undefined, version, "watch");
      return this.#emit(wasLeftOut ? object : undefined, object, version, "watch", true);
    }
    this.leftOut.delete(metadata);
    this.#spares.delete(key);
    this.#observe(key, undefined, version, "watch");
    if (wasLeftOut) this.#emit(object, undefined, version, "watch", true);
    if (isSelective(this.#scope)) return;
    this.overlay.confirmDeleted(key, metadata.uid);
    const deleted = this.#recentlyDeleted.add(metadata.uid);
    if (deleted.size > maxRecentlyDeleted) deleted.delete(deleted.keys().next().value!);
  }

  /** Takes in one of this process's writes to any version of the kind. */
  onWrite(report: WriteReport): void {
    const scope = this.#scope;
    const { namespace, name } = report.outcome === "stored" ? report.object.metadata : report.request;
    if (name === undefined) {
      if (overlaps(scope, namespace)) this.overlay.markDirty();
      return;
    }
    if (!covers(scope, { namespace, name })) return;
    const key = storageKey(scope.kind, { namespace, name });
    if (report.outcome === "stored") this.#onStored(key, report.object);
    else if (report.outcome === "unknown" || report.uid === undefined) this.overlay.markDirty(key);
    else if (!this.#recentlyDeleted.has(report.uid)) this.overlay.assumeDeleted(key, report.uid);
  }

  /**
   * Takes over a whole object that was just fetched, because it is in use. Gives false, and leaves it alone, if the
   * indexer has that name already, or the watch has shown something later, or a list is about to.
   */
  addFetched(object: KubeObject): boolean {
    const { metadata } = object;
    const key = formatKey(metadata);
    if (this.pendingList || this.version === undefined || this.#observed.has(key)) return false;
    const known = this.leftOut.get(metadata) === metadata.resourceVersion;
    const ahead = isNewer(metadata.resourceVersion, this.version);
    if (!(known || ahead) || selects(this.#scope, object) !== true) return false;
    this.#reserve(key, object, true);
    this.#keep(key, object, known && !ahead ? undefined : "relist");
    return true;
  }

  /** Records that the store was found to have all that a list at `version`, begun at `sequence`, would give. */
  advanceTo(version: string, sequence: number): void {
    if (!isAtLeast(this.version, version)) this.version = this.#skippedTo = version;
    this.overlay.expire(this.version, sequence);
    for (const object of this.overlay.takeUnobservedWrites()) this.#emitMissedLifetime(object, version);
  }

  #onStored(key: string, object: KubeObject): void {
    const scope = this.#scope;
    const version = object.metadata.resourceVersion;
    const otherVersion = object.apiVersion !== scope.kind.apiVersion;
    // Only the server can convert between versions, though metadata is the same in all.
    const needsConversion = otherVersion && !scope.metadataOnly;
    if (isAtLeast(this.version, version)) {
      const skipped = isAtLeast(this.#skippedTo, version) && !this.#recentlyDeleted.has(object.metadata.uid);
      const known = this.#isObserved(key, object) || this.leftOut.get(object.metadata) === version;
      if (!skipped || needsConversion || known || !selects(scope, object)) return;
      return this.#emitMissedLifetime(deepFreeze(copy(this.#transform(object))), this.version!);
    }
    const selected = otherVersion && scope.fieldSelector ? undefined : selects(scope, object);
    if (!isOrdered(version) || selected === undefined || (selected && needsConversion)) {
      return this.overlay.markDirty(key);
    }
    // The reply belongs to the writer, so the overlay gets a copy.
    const intern = (): InternedObject =>
      this.#interner.intern(copy(this.#transform(object)), this.overlay.latest(key), copy(appliedFields(object)));
    this.overlay.assume(key, version, selected ? intern : () => undefined);
  }

  #addToList(list: PendingList, item: KubeObject, leftOut: boolean | undefined): void {
    if (!passesFilter(this.#scope, item)) return;
    const key = formatKey(item.metadata);
    if (!leftOut && this.#reserve(key, item)) return void list.kept.set(key, this.#intern(key, item));
    list.leftOut.set(item.metadata, item.metadata.resourceVersion);
    if (!leftOut) list.wastedBytes += sizeOf(item);
  }

  /** Reads go on meanwhile, so at every step each object that exists is in the indexer or in `leftOut`. */
  async #commit({ kept, leftOut }: PendingList, asOf: string, signal: AbortSignal): Promise<void> {
    const via = this.#everListed ? "relist" : "initial";
    const before = this.leftOut;
    await paced(this.#observed, signal, ([key, { object }]) => {
      if (kept.has(key)) return;
      const version = leftOut.get(object.metadata);
      if (version !== undefined) before.set(object.metadata, version);
      this.#observe(key, undefined, asOf, version === object.metadata.resourceVersion ? undefined : via);
    });
    await paced(kept, signal, ([key, entry]) => {
      const { metadata } = entry.object;
      const known = before.get(metadata) === metadata.resourceVersion;
      before.delete(metadata);
      const version = isAtLeast(metadata.resourceVersion, asOf) ? metadata.resourceVersion : asOf;
      this.#observe(key, entry, version, known ? undefined : via);
    });
    this.leftOut = leftOut;
    if (via === "initial") return;
    // No later list could find these differences, so an abort does not end this.
    const { signal: never } = new AbortController();
    await paced(before.keys(), never, (key) => {
      if (leftOut.get(key) === undefined) this.#emit(this.#stub(key, before), undefined, asOf, via, true);
    });
    await paced(leftOut.keys(), never, (key) => {
      // Some aggregated kinds have no versions, so any of their objects may have changed.
      if (before.get(key) === leftOut.get(key) && leftOut.get(key) !== "") return;
      this.#emit(this.#stub(key, before), this.#stub(key, leftOut), asOf, via, true);
    });
  }

  /** All that is known of an object that is left out. */
  #stub(key: ObjectKey, versions: VersionMap): KubeObject | undefined {
    const { apiVersion, kind } = this.#scope.kind;
    const resourceVersion = versions.get(key);
    if (resourceVersion === undefined) return undefined;
    return { apiVersion, kind, metadata: { ...key, resourceVersion, uid: "" } } as KubeObject;
  }

  /** Makes room for an object, by a rule or among the spares. Gives false if it is to be left out. */
  #reserve(key: string, object: KubeObject, used?: boolean): boolean {
    if (!this.retention.ruleFor(object.metadata)) {
      return this.#spares.tryAdd(key, sizeOf(object), used ?? this.isUsed(key));
    }
    this.#spares.delete(key);
    return true;
  }

  #keep(key: string, object: KubeObject, via: Change["via"] | undefined): void {
    const { namespace, name, resourceVersion } = object.metadata;
    this.leftOut.delete({ namespace, name });
    this.#observe(key, this.#intern(key, object), resourceVersion, via);
    this.#evictSpares();
  }

  /** Leaves out the spare objects that were used longest ago, while there are too many. */
  #evictSpares(): void {
    for (const key of this.#spares.takeOverflow()) {
      const entry = this.#observed.get(key);
      if (!entry || entry !== this.overlay.latest(key) || this.retention.ruleFor(entry.object.metadata)) continue;
      const { metadata } = entry.object;
      this.leftOut.set(metadata, metadata.resourceVersion);
      this.#observe(key, undefined, metadata.resourceVersion, undefined);
    }
  }

  #intern(key: string, object: KubeObject): InternedObject {
    this.#onGrowth();
    return this.#interner.intern(this.#transform(object), this.overlay.latest(key), appliedFields(object));
  }

  #transform(object: KubeObject): KubeObject {
    return transformObject(this.#scope, object, this.#log);
  }

  /** Without `via`, listeners are not notified. */
  #observe(key: string, entry: InternedObject | undefined, version: string, via: Change["via"] | undefined): void {
    const object = entry?.object;
    const known = this.#observed.get(key)?.object;
    if (known && object && known.metadata.uid !== object.metadata.uid) this.#observe(key, undefined, version, via);
    const old = this.indexer.observe(key, entry, version);
    if (via) this.#emit(old, object, version, via);
  }

  #isObserved(key: string, { metadata }: KubeObject): boolean {
    return this.#observed.get(key)?.object.metadata.uid === metadata.uid;
  }

  /** Emits a write of this process that a restore undid before any event showed it, since its writer relies on it. */
  #emitIfUndone({ key, visible, observed }: CoveredObject): void {
    if (this.indexer.get(key) !== observed || deepEqual(visible, observed)) return;
    if (visible && visible.metadata.uid !== observed.metadata.uid) return;
    this.#emit(observed, visible, this.version!, "relist");
    this.#emit(visible, observed, this.version!, "relist");
  }

  /** Emits an object that this process wrote and whose whole life was skipped, since its writer relies on it. */
  #emitMissedLifetime(object: KubeObject, version: string): void {
    const key = formatKey(object.metadata);
    if (this.#isObserved(key, object)) return;
    // A name has one object at a time, so a successor is removed first and added again after.
    const successor = this.#observed.get(key)?.object;
    this.#emit(successor, undefined, version, "relist");
    this.#emit(undefined, object, version, "relist");
    this.#emit(object, undefined, version, "relist");
    this.#emit(undefined, successor, version, "relist");
  }

  #emit(
    old: KubeObject | undefined,
    object: KubeObject | undefined,
    version: string,
    via: Change["via"],
    leftOut?: true,
  ): void {
    if ((old === object && !leftOut) || this.#listeners.size === 0) return;
    const change = { old, object, via, resourceVersion: object?.metadata.resourceVersion ?? version };
    this.#listeners.emit(leftOut ? { ...change, leftOut } : change);
  }
}
