import { compareVersions, copy, deepEqual, deepFreeze, formatKey } from "@keelson/api";
import type { KubeObject, ObjectKey } from "@keelson/api";
import type { ObjectList, WatchEvent, WriteReport } from "@keelson/client";
import { appliedFields } from "./applied-fields.ts";
import type { Complaints } from "../reflector/errors.ts";
import { Retention, type Rule } from "../retention/retention.ts";
import { covers, isSelective, passes, selects, storageKey, type Scope } from "../scope/scope.ts";
import type { Held, Sharing } from "./intern.ts";
import { sizeOf, Spares } from "../retention/spares.ts";
import { everyKey, Store } from "./indexer.ts";
import { trim } from "./transform.ts";
import type { Change } from "../types.ts";
import { Versions } from "../retention/version-map.ts";
import { paced, reached } from "../waiting.ts";

/** A delete's event often overtakes its reply, though not by many others. */
const rememberedDeletions = 256;

/** Part of a list. */
export interface Page extends ObjectList<KubeObject> {
  /** The items are only the metadata of objects that are to be left out. */
  readonly omitted?: boolean;
}

/** What a list has brought so far. */
export interface Draft {
  readonly kept: Map<string, Held>;
  readonly leftOut: Versions;
  /** The bytes of the objects that were not kept. */
  wasted: number;
}

/**
 * Turns lists, watch events and this process's writes into a store's content and its listeners' history.
 *
 * The store has the objects that a rule wants, and some spare ones. Every other object of the scope is in `leftOut`,
 * so a name that is in neither is absent. Objects move between the two in silence, since that changes no answer.
 */
export class Mirror {
  readonly store: Store;
  readonly retention: Retention = new Retention();
  leftOut: Versions = new Versions();
  /** Set while a list is being read. */
  draft: Draft | undefined;
  /** How many lists have begun. */
  lists = 0;
  /** The store holds, and listeners have heard, everything up to this version. Absent until a list is in. */
  version: string | undefined;
  readonly #scope: Scope;
  readonly #sharing: Sharing;
  readonly #complaints: Complaints;
  readonly #onGrowth: () => void;
  readonly #spares = new Spares();
  readonly #listeners = new Set<{ readonly hear: (change: Change) => unknown; readonly since: number }>();
  readonly #lastDeleted = new Set<string>();
  /** Events up to this version may have gone unheard. */
  #skippedTo: string | undefined;
  #changes = 0;
  #listed = false;

  constructor(scope: Scope, sharing: Sharing, complaints: Complaints, onGrowth: () => void) {
    this.#onGrowth = onGrowth;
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

  /** How many objects the server has told of, kept or not. */
  get size(): number {
    return this.store.told.size + this.leftOut.size;
  }

  /** The version of an object as the server told it, whether or not it is kept. */
  versionOf(key: ObjectKey): string | undefined {
    return this.store.told.get(formatKey(key))?.object.metadata.resourceVersion ?? this.leftOut.get(key);
  }

  /** Notes that an object was read by name. */
  touch(key: string): void {
    this.#spares.touch(key);
  }

  /** Whether an object has been read, written or wanted since it was last left out. */
  isUsed(key: string): boolean {
    return this.#spares.used(key) ?? this.store.latest(key) !== undefined;
  }

  /** Reads a whole list, and only then makes it the store's content. No pages at all empty the store. */
  async replace(pages: AsyncIterable<Page> | readonly never[], signal: AbortSignal): Promise<void> {
    const { store, retention } = this;
    const moment = store.now();
    const draft: Draft = (this.draft = { kept: new Map(), leftOut: new Versions(), wasted: 0 });
    let version: string | undefined;
    let honoured: Rule[] | undefined;
    this.lists++;
    try {
      for await (const page of pages) {
        version ||= page.resourceVersion;
        honoured ??= retention.rules();
        await paced(page.items, signal, (item) => this.#list(draft, item, page.omitted));
      }
      const ours = store.overlays(moment);
      await this.#commit(draft, version ?? this.version ?? "", signal);
      for (const rule of draft.leftOut.size === 0 ? retention.rules() : honoured!) rule.loaded = true;
      this.#listed ||= version !== undefined;
      this.#lastDeleted.clear();
      this.version = this.#skippedTo = version;
      store.settle(version, moment);
      for (const object of store.takeUntold()) this.#cameAndWent(object, version ?? object.metadata.resourceVersion);
      for (const { key, shown, told } of ours) this.#tellIfLost(key, shown, told);
    } catch (error) {
      for (const [key, held] of draft.kept) if (store.told.get(key) !== held) this.#sharing.drop(held);
      throw error;
    } finally {
      this.draft = undefined;
      for (const key of this.#spares.keys()) if (!store.told.has(key)) this.#spares.remove(key);
      this.#evict();
    }
  }

  /** Takes in one event of the watch. */
  apply(event: WatchEvent<KubeObject>): void {
    const version = event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
    // Catching up can move the version past events that are still on their way, and that cancel out.
    if (reached(this.version, version)) return;
    this.version = version;
    if (event.type === "BOOKMARK") return this.store.settle(version);
    const { object } = event;
    const { metadata } = object;
    const key = formatKey(metadata);
    // What was fetched by name can be ahead of the watch.
    if ((compareVersions(this.store.told.get(key)?.object.metadata.resourceVersion ?? "", version) ?? -1) > 0) return;
    const wasLeftOut = this.leftOut.get(metadata) !== undefined;
    if (event.type !== "DELETED" && passes(this.#scope, object)) {
      // A large object is parsed in full only where that is likely to be of use.
      const worthwhile = !event.whole || this.store.latest(key) || this.retention.ruleFor(metadata);
      const whole = worthwhile && (event.whole?.() ?? object);
      if (whole && this.#keeps(key, whole)) return this.#keep(key, whole, "watch");
      this.leftOut.set(metadata, version);
      if (this.store.told.has(key)) this.#tell(key, undefined, version, "watch");
      return this.#notify(wasLeftOut ? object : undefined, object, version, "watch", true);
    }
    this.leftOut.delete(metadata);
    this.#spares.remove(key);
    this.#tell(key, undefined, version, "watch");
    if (wasLeftOut) this.#notify(object, undefined, version, "watch", true);
    if (isSelective(this.#scope)) return;
    this.store.buried(key, metadata.uid);
    this.#lastDeleted.add(metadata.uid);
    if (this.#lastDeleted.size > rememberedDeletions) this.#lastDeleted.delete(this.#lastDeleted.keys().next().value!);
  }

  /**
   * Takes over a whole object that was just fetched, because it is in use. Gives false, and leaves it alone, if the
   * store has that name already, or the watch has told of something later, or a list is about to.
   */
  admit(object: KubeObject): boolean {
    const { metadata } = object;
    const key = formatKey(metadata);
    if (this.draft || this.version === undefined || this.store.told.has(key)) return false;
    const known = this.leftOut.get(metadata) === metadata.resourceVersion;
    const ahead = (compareVersions(metadata.resourceVersion, this.version) ?? 0) > 0;
    if (!(known || ahead) || selects(this.#scope, object) !== true) return false;
    this.#keeps(key, object, true);
    this.#keep(key, object, known && !ahead ? undefined : "relist");
    return true;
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
      const known = this.#has(key, object) || this.leftOut.get(object.metadata) === version;
      if (!unheard || !ours || known || !selects(scope, object)) return;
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

  #list(draft: Draft, item: KubeObject, omitted: boolean | undefined): void {
    if (!passes(this.#scope, item)) return;
    const key = formatKey(item.metadata);
    if (!omitted && this.#keeps(key, item)) return void draft.kept.set(key, this.#hold(key, item));
    draft.leftOut.set(item.metadata, item.metadata.resourceVersion);
    if (!omitted) draft.wasted += sizeOf(item);
  }

  /** Reads go on meanwhile, so at every step each object that exists is in the store or in `leftOut`. */
  async #commit({ kept, leftOut }: Draft, asOf: string, signal: AbortSignal): Promise<void> {
    const via = this.#listed ? "relist" : "initial";
    const before = this.leftOut;
    await paced(this.store.told, signal, ([key, { object }]) => {
      if (kept.has(key)) return;
      const version = leftOut.get(object.metadata);
      if (version !== undefined) before.set(object.metadata, version);
      this.#tell(key, undefined, asOf, version === object.metadata.resourceVersion ? undefined : via);
    });
    await paced(kept, signal, ([key, held]) => {
      const { metadata } = held.object;
      const known = before.get(metadata) === metadata.resourceVersion;
      before.delete(metadata);
      const version = reached(metadata.resourceVersion, asOf) ? metadata.resourceVersion : asOf;
      this.#tell(key, held, version, known ? undefined : via);
    });
    this.leftOut = leftOut;
    if (via === "initial") return;
    // No later list could find these differences, so an abort does not end this.
    const { signal: never } = new AbortController();
    await paced(before.keys(), never, (key) => {
      if (leftOut.get(key) === undefined) this.#notify(this.#stub(key, before), undefined, asOf, via, true);
    });
    await paced(leftOut.keys(), never, (key) => {
      // Some aggregated kinds have no versions, so any of their objects may have changed.
      if (before.get(key) === leftOut.get(key) && leftOut.get(key) !== "") return;
      this.#notify(this.#stub(key, before), this.#stub(key, leftOut), asOf, via, true);
    });
  }

  /** All that is known of an object that is left out. */
  #stub(key: ObjectKey, versions: Versions): KubeObject | undefined {
    const { apiVersion, kind } = this.#scope.kind;
    const resourceVersion = versions.get(key);
    if (resourceVersion === undefined) return undefined;
    return { apiVersion, kind, metadata: { ...key, resourceVersion, uid: "" } } as KubeObject;
  }

  /** Decides whether to keep an object, and accounts for it. */
  #keeps(key: string, object: KubeObject, used?: boolean): boolean {
    if (!this.retention.ruleFor(object.metadata))
      return this.#spares.offer(key, sizeOf(object), used ?? this.isUsed(key));
    this.#spares.remove(key);
    return true;
  }

  #keep(key: string, object: KubeObject, via: Change["via"] | undefined): void {
    const { namespace, name, resourceVersion } = object.metadata;
    this.leftOut.delete({ namespace, name });
    this.#tell(key, this.#hold(key, object), resourceVersion, via);
    this.#evict();
  }

  /** Leaves out the spare objects that were used longest ago, while there are too many. */
  #evict(): void {
    for (const key of this.#spares.overflow()) {
      const held = this.store.told.get(key);
      if (!held || held !== this.store.latest(key) || this.retention.ruleFor(held.object.metadata)) continue;
      const { metadata } = held.object;
      this.leftOut.set(metadata, metadata.resourceVersion);
      this.#tell(key, undefined, metadata.resourceVersion, undefined);
    }
  }

  #hold(key: string, object: KubeObject): Held {
    this.#onGrowth();
    return this.#sharing.hold(this.#trim(object), this.store.latest(key), appliedFields(object));
  }

  #trim(object: KubeObject): KubeObject {
    return trim(this.#scope, object, (error) =>
      this.#blame("A transform threw, so the object is kept whole", error, object),
    );
  }

  /** Without `via`, listeners are not told. */
  #tell(key: string, held: Held | undefined, version: string, via: Change["via"] | undefined): void {
    const object = held?.object;
    const known = this.store.told.get(key)?.object;
    if (known && object && known.metadata.uid !== object.metadata.uid) this.#tell(key, undefined, version, via);
    const old = this.store.tell(key, held, version);
    if (via) this.#notify(old, object, version, via);
  }

  /** Tells of a write of this process that a restore undid before any event told of it, since its writer relies on it. */
  #tellIfLost(key: string, shown: KubeObject | undefined, told: KubeObject): void {
    if (this.store.get(key) !== told || deepEqual(shown, told)) return;
    if (shown && shown.metadata.uid !== told.metadata.uid) return;
    this.#notify(told, shown, this.version!, "relist");
    this.#notify(shown, told, this.version!, "relist");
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

  #notify(
    old: KubeObject | undefined,
    object: KubeObject | undefined,
    version: string,
    via: Change["via"],
    leftOut?: true,
  ): void {
    if ((old === object && !leftOut) || this.#listeners.size === 0) return;
    const resourceVersion = object?.metadata.resourceVersion ?? version;
    const change: Change = leftOut
      ? { old, object, via, resourceVersion, leftOut }
      : { old, object, via, resourceVersion };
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
