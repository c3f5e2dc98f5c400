// One scope's objects, kept current and shared by all who declare that scope, like client-go's sharedIndexInformer.
//
// The reflector lists and watches into the store, which updates the indexer and notifies listeners. The barrier says
// when the store is current, and the loader fetches what the store has left out. This file only joins them.
//
// - It starts when it is made, and runs until `stop`. The cache counts its users, who each hold an `InformerHandle`.
// - No wait outlasts it: `whenSynced` and `catchUp` resolve when it stops.
import { setMaxListeners } from "node:events";
import { Notifier, ThrottledLog } from "@keelson/api";
import type { Keeps, KubeObject, ObjectKey } from "@keelson/api";
import type { WriteReport } from "@keelson/client";
import type { Barrier } from "../reflector/barrier.ts";
import { unpaced, type InformerDeps, type Pacer } from "../reflector/deps.ts";
import type { WatchHealth } from "../reflector/health.ts";
import { Reflector } from "../reflector/reflector.ts";
import type { IsOwner, Rule } from "../retention/retention.ts";
import { describeScope, type WatchScope } from "../scope/scope.ts";
import type { Indexer } from "../store/indexer.ts";
import type { Interner } from "../store/intern.ts";
import { Store } from "../store/store.ts";
import type { Change, InformerStatus, Query } from "../types.ts";
import type { HeapWarning, StoredObjects } from "./heap-warning.ts";
import { OnDemandLoader } from "./on-demand.ts";

/** What all informers of a cache have in common. */
export interface InformerOptions extends Pick<InformerDeps, "client" | "clock" | "log"> {
  readonly pacer?: Pacer;
  /** The bytes of objects that nobody has asked for which each informer of one namespace keeps. */
  readonly unusedPerNamespace?: number;
  readonly interner: Interner;
  readonly heapWarning: HeapWarning;
  readonly isOwner: IsOwner;
}

/** The informer of one scope. */
export class SharedInformer {
  readonly scope: WatchScope;
  readonly indexer: Indexer;
  readonly #name: string;
  readonly #deps: InformerDeps;
  readonly #store: Store;
  readonly #health: WatchHealth;
  readonly #barrier: Barrier;
  readonly #reflector: Reflector;
  readonly #loader: OnDemandLoader;
  readonly #stop = new AbortController();

  constructor(scope: WatchScope, options: InformerOptions) {
    const { client, clock, log: cacheLog, interner, heapWarning, isOwner, pacer = unpaced(clock) } = options;
    this.scope = scope;
    this.#name = describeScope(scope);
    const log = cacheLog?.child({ watch: this.#name });
    const throttledLog = new ThrottledLog(log, clock);
    const unusedBudget = scope.namespace === undefined ? undefined : options.unusedPerNamespace;
    const store = (this.#store = new Store(scope, interner, throttledLog, () => heapWarning.check(), unusedBudget));
    const { indexer, overlay, retention } = store;
    const [notifier, stopped] = [new Notifier(), this.#stop.signal];
    setMaxListeners(0, stopped);
    this.indexer = indexer;
    this.#deps = { scope, store, overlay, retention, client, clock, pacer, log, throttledLog, notifier, stopped };
    this.#reflector = new Reflector(this.#deps);
    this.#health = this.#reflector.health;
    this.#barrier = this.#reflector.barrier;
    this.#loader = new OnDemandLoader(this.#deps, isOwner);
    void this.#reflector.run();
  }

  /** Whether a list is in. */
  get synced(): boolean {
    return this.#store.synced;
  }

  get state(): InformerStatus["state"] {
    return this.#health.error?.state ?? (this.#reflector.isListDue ? "listing" : "watching");
  }

  /** How many observed objects are kept whole. */
  get size(): number {
    return this.indexer.observed.size;
  }

  /** Whether few of the scope's objects are wanted. */
  get sparse(): boolean {
    return this.#reflector.sparse;
  }

  status(): InformerStatus {
    const { error, lastContact } = this.#health;
    return {
      name: this.#name,
      kind: this.scope.kind,
      state: this.state,
      synced: this.synced,
      objects: this.size,
      silentFor: this.#deps.clock.monotonic() - lastContact,
      ...(error && { error: error.error }),
    };
  }

  /** The objects that it has in memory, or those of a list in progress if they are more. */
  storedObjects(): StoredObjects {
    const { pendingList } = this.#store;
    const entries = pendingList && pendingList.kept.size > this.size ? pendingList.kept : this.indexer.observed;
    return { name: this.#name, count: entries.size, objects: entries.values() };
  }

  /** Keeps what a declaration needs, until its rules are released. What is left out already takes a new list. */
  retain(keeps: Keeps | undefined): Rule[] {
    const { retention, leftOut, pendingList } = this.#store;
    const rules = retention.declare(keeps, leftOut.size + (pendingList?.leftOut.size ?? 0) === 0 && !this.sparse);
    if (retention.needsList) this.#reflector.relist();
    return rules;
  }

  /** Drops one user's rules, and the indexes that only it has used. */
  release(rules: readonly Rule[], user: object): void {
    this.indexer.indexes.release(user);
    this.#deps.retention.release(rules);
  }

  subscribe(listener: (change: Change) => unknown): () => void {
    return this.#store.subscribe(listener);
  }

  /** Like `indexer.get`, but it counts as a use, which keeps a spare object in memory. */
  read(key: string): KubeObject | undefined {
    this.#store.markUsed(key);
    return this.indexer.get(key);
  }

  /** Fetches an object that is left out. Gives `undefined` at once for any other. */
  fetch(key: ObjectKey, ifNotKept: (object: KubeObject) => KubeObject | undefined): ReturnType<OnDemandLoader["get"]> {
    return this.#loader.get(key, ifNotKept);
  }

  /** Keeps all that a query may match from now on. Gives `undefined` if there is nothing to wait for. */
  load(query: Query): Promise<void> | undefined {
    return this.#loader.load(query);
  }

  /** Whether `key`, or without one any key, may show something older than one of this process's writes. */
  isDirty(key?: string): boolean {
    return this.#deps.overlay.isDirty(key);
  }

  /** Has readers go to the server until it has caught up. */
  markDirty(): void {
    this.#deps.overlay.markDirty();
  }

  /** Takes in one of this process's writes. */
  onWrite(report: WriteReport): void {
    this.#store.onWrite(report);
    if (report.outcome === "stored" && this.state === "missing") this.#reflector.retryNow();
    this.#barrier.scheduleOverlayCheck();
  }

  /** Whether it is known to be empty: its namespace does not exist or, if `optional`, its kind is not served. */
  isKnownEmpty(optional: boolean): boolean {
    return this.#health.error?.absentNamespace === true || (optional && this.state === "missing");
  }

  /** Resolves once `holds`, which is asked after every list, event and error. */
  until(holds: () => boolean, signal: AbortSignal): Promise<void> {
    return this.#deps.notifier.until(holds, signal);
  }

  /** Resolves once it is synced, known to be empty, or stopped. */
  whenSynced(optional: boolean, signal: AbortSignal): Promise<void> {
    if (!this.synced) this.#reflector.retryNow();
    return this.until(() => this.#stop.signal.aborted || this.#isReady(optional), signal);
  }

  /** Likewise, with everything that was written before this call. */
  catchUp(optional: boolean, signal: AbortSignal): Promise<void> {
    const isFresh = this.#barrier.request();
    this.#reflector.retryNow();
    return this.until(() => this.#stop.signal.aborted || (isFresh() && this.#isReady(optional)), signal);
  }

  /** Ends its requests and releases its objects. */
  stop(): void {
    this.#stop.abort(new Error(`The watch of ${this.#name} has stopped.`));
    this.#reflector.stop();
    this.indexer.clear();
    this.#deps.notifier.notify();
  }

  #isReady(optional: boolean): boolean {
    return this.isKnownEmpty(optional) || (this.synced && !this.#deps.retention.needsList);
  }
}
