// Keeps one store current by list and watch, through any fault, until it is stopped.
//
//   listing      Reads every page, and replaces the store's content. Then `connecting`.
//   connecting   Asks for a watch from the store's version. Then `watching`.
//   watching     Passes events to the store. When the watch ends, `connecting` again.
//   backingOff   Waits after a failure of any of those, but for one quick retry. Then the step that failed, or
//                `listing` if the watch has expired or keeps failing.
//   stopped      Final.
//
// - One step runs at a time, and `#next` says which follows. `relist` and `stop` abort the one that is running.
// - It never gives up. What is wrong is in its `WatchHealth`, and readers go to the server meanwhile.
// - A list proves the store current, so the barrier makes no comparison while one is due.
import { jittered, Pace } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { describeScope, listOptionsOf } from "../scope/scope.ts";
import type { Page } from "../store/store.ts";
import { isNewer } from "../store/versions.ts";
import { Barrier } from "./barrier.ts";
import type { InformerDeps } from "./deps.ts";
import { absentNamespaceError, classifyWatchError, isAbsentNamespace } from "./errors.ts";
import { retryDelay, WatchHealth } from "./health.ts";
import { serverVersion, sparsePages, WastefulListError, wholePages } from "./list.ts";

/** A watch that ends sooner than this, having brought nothing, has failed. */
const shortWatch = 1000;
/** A healthy watch this long would nearly always have had a bookmark. */
const longWatch = 120_000;
/** A list that takes this long is reported, and a watch that takes this long to open has failed. */
const slowStep = 30_000;
/** The list that follows a broken watch comes after one to two times this. */
const relistDelay = 5000;
/** Lists that are repeated for want of a working watch are this many times their own length apart, up to a minute. */
const pollFactor = 10;

interface Listing {
  readonly name: "listing";
  /** The client's choice, unless lists have expired. */
  readonly pageSize?: number;
}

interface Connecting {
  readonly name: "connecting";
  /** The last watch was silent for so long that the store's version may lie in the server's future. */
  readonly mayBeRestored: boolean;
}

interface Watching {
  readonly name: "watching";
  readonly openedAt: number;
  hasEvents: boolean;
}

type State = Listing | Connecting | Watching | { readonly name: "backingOff" } | { readonly name: "stopped" };

/** The list and watch loop of one scope. */
export class Reflector {
  /** Few of the scope's objects are wanted, so its lists ask for metadata first. */
  sparse = false;
  readonly health: WatchHealth;
  readonly barrier: Barrier;
  readonly #deps: InformerDeps;
  #state: State = { name: "listing" };
  /** Ends the current step. `connecting` and the `watching` that follows are one step. */
  #step = new AbortController();
  /** The state that the loop enters next. It stays `listing` until a list has succeeded. */
  #next: Listing | Connecting = { name: "listing" };
  /** The extra wait before a list that only stands in for the watch. */
  #pollDelay = 0;
  #cancelRelist: (() => void) | undefined;

  constructor(deps: InformerDeps) {
    this.#deps = deps;
    this.health = new WatchHealth(deps);
    this.barrier = new Barrier(deps, this);
  }

  /** Whether a list is running, or comes next. */
  get isListDue(): boolean {
    return this.#next.name === "listing";
  }

  /** Resolves once it is stopped. */
  async run(): Promise<void> {
    const { clock, overlay, pacer, scope } = this.#deps;
    const { health } = this;
    while (!this.#is("stopped")) {
      const state = this.#next;
      const signal = this.#enter(state);
      const sequence = overlay.nextSequence();
      const cancel = clock.after(slowStep, () => this.#reportSlowStep());
      try {
        if (state.name === "listing") {
          await pacer.list(scope, () => this.#list(state, signal), signal);
          this.barrier.markFresh(sequence);
          continue;
        }
        await this.#watch(state, signal);
      } catch (error) {
        this.sparse ||= error instanceof WastefulListError;
        if (signal.aborted || error instanceof WastefulListError) continue;
        await this.#onFailure(state, error, sequence, signal).catch(() => {});
      } finally {
        cancel();
      }
      // One quick retry covers a connection that was merely replaced.
      if (this.#is("stopped") || (health.failures <= 1 && !health.error)) continue;
      // Someone began to wait during this attempt, and gets a fresh one at once.
      if (this.barrier.wasRequestedAfter(sequence)) continue;
      const polling = state.name === "connecting" && this.isListDue && health.failures > 3;
      const delay = retryDelay(health.failures) + (polling ? this.#pollDelay : 0);
      await pacer.backOff(scope, health.error?.state === "forbidden", delay, this.#enter({ name: "backingOff" }));
    }
  }

  /** Ends the watch and lists, unless a list is due anyway. */
  relist(): void {
    if (this.isListDue) return;
    this.#listNext();
    this.#step.abort();
  }

  /** Tries again now, if it is backing off. */
  retryNow(): void {
    if (this.#is("backingOff")) this.#step.abort();
  }

  stop(): void {
    this.#state = { name: "stopped" };
    this.#cancelRelist?.();
    this.#step.abort();
    this.barrier.stop();
  }

  #is(name: State["name"]): boolean {
    return this.#state.name === name;
  }

  #enter(state: State): AbortSignal {
    this.#state = state;
    this.#step = new AbortController();
    if (state.name === "listing") this.barrier.interrupt();
    else void this.barrier.serve();
    return this.#step.signal;
  }

  #listNext(): void {
    if (!this.isListDue) this.#next = { name: "listing" };
  }

  #watchNext(mayBeRestored: boolean): void {
    if (!this.isListDue) this.#next = { name: "connecting", mayBeRestored };
  }

  async #list({ pageSize }: Listing, signal: AbortSignal): Promise<void> {
    const { store, retention, clock, notifier } = this.#deps;
    const began = clock.monotonic();
    this.#cancelRelist?.();
    this.#cancelRelist = undefined;
    await store.replace(this.#pages(pageSize, signal), signal).finally(() => notifier.notify());
    this.#pollDelay = Math.min(60_000, (clock.monotonic() - began) * pollFactor);
    this.sparse &&= store.leftOut.size > 0;
    this.#next = retention.needsList ? { name: "listing" } : { name: "connecting", mayBeRestored: false };
    this.health.onListed();
  }

  async *#pages(pageSize: number | undefined, signal: AbortSignal): AsyncGenerator<Page> {
    const { client, scope, store, retention, clock } = this.#deps;
    const pages = this.sparse && !retention.wantsAll ? sparsePages : wholePages;
    for await (const page of pages({ client, scope, signal, pageSize }, store)) {
      this.health.lastContact = clock.monotonic();
      yield page;
    }
  }

  async #watch({ mayBeRestored }: Connecting, signal: AbortSignal): Promise<void> {
    const { client, scope, store, overlay, retention, clock, notifier } = this.#deps;
    const { health } = this;
    if (mayBeRestored && (await this.#isServerBehind(signal))) return;
    const options = { ...listOptionsOf(scope), metadataOnly: scope.metadataOnly, abridged: !retention.wantsAll };
    const events = await client.watch(scope.kind, { ...options, lean: true, resourceVersion: store.version!, signal });
    const watch: Watching = { name: "watching", openedAt: (health.lastContact = clock.monotonic()), hasEvents: false };
    if (this.#is("connecting")) this.#state = watch;
    health.onWatchOpened();
    overlay.expire(store.version);
    const pace = new Pace();
    const cancel = clock.after(shortWatch, () => health.onWatchWorking());
    try {
      for await (const event of events) {
        signal.throwIfAborted();
        if (!watch.hasEvents) health.onWatchWorking();
        watch.hasEvents = true;
        health.lastContact = clock.monotonic();
        store.onEvent(event);
        notifier.notify();
        if (pace.due) await pace.rest();
      }
    } finally {
      cancel();
    }
    if (watch.hasEvents) return;
    const lasted = clock.monotonic() - watch.openedAt;
    this.#watchNext(lasted > longWatch);
    if (lasted < shortWatch) throw new Error("the server ended the watch at once.");
  }

  /** Asks whether the server has gone back in time, and if so has a list come next. */
  async #isServerBehind(signal: AbortSignal): Promise<boolean> {
    const { client, scope, store, log } = this.#deps;
    if (isNewer(store.version!, await serverVersion({ client, scope, signal }))) this.#listNext();
    this.#watchNext(false);
    if (this.isListDue) log?.warn("The server is behind the cache, as after a restore; listing again");
    return this.isListDue;
  }

  #reportSlowStep(): void {
    const { scope, store, throttledLog } = this.#deps;
    const seconds = slowStep / 1000;
    if (this.#is("listing")) {
      const { kept, leftOut } = store.pendingList ?? {};
      const objects = (kept?.size ?? 0) + (leftOut?.size ?? 0);
      const message = `Still listing ${describeScope(scope)} after ${seconds} s, with ${objects} objects so far`;
      throttledLog.report("warn", "slow", message);
    } else if (this.#is("connecting")) {
      this.health.clearedBy = "open";
      const cause = new Error(`the server has not answered for ${seconds} s.`);
      this.health.report(classifyWatchError(scope, "watch", cause));
    }
  }

  /** Decides what follows a failed step, and reports the failure. Rejects if it is aborted meanwhile. */
  async #onFailure(state: Listing | Connecting, cause: unknown, sequence: number, signal: AbortSignal): Promise<void> {
    const { client, scope, store, overlay, log } = this.#deps;
    const { health } = this;
    const verb = state.name === "listing" ? "list" : "watch";
    health.failures++;
    const expired = isApiError(cause) && (cause.code === 410 || isApiError(cause, "ResourceVersionTooLarge"));
    if (expired) this.#listNext();
    if (expired && state.name === "listing") {
      // Fewer, larger pages may outrun the next compaction.
      this.#next = { name: "listing", pageSize: Math.min((state.pageSize ?? 500) * 4, 1_000_000) };
    }
    const absent = await isAbsentNamespace(client.with({ signal }), scope.namespace, cause);
    const error = absent ? absentNamespaceError(scope, cause) : classifyWatchError(scope, verb, cause);
    const empty = absent || error.state === "missing";
    if (verb === "list" || expired || empty) health.clearedBy = "list";
    else health.clearedBy = this.#is("watching") ? "events" : "open";
    // Lists stand in for a watch that keeps failing, but would only add to an overload.
    if (verb === "watch" && !(isApiError(cause) && cause.code === 429)) {
      if (health.failures > 1) this.#listNext();
      else this.#scheduleRelist();
    }
    if (error.state === "failing" && health.failures === 1) {
      log?.debug({ err: error.error }, "Trying again");
      return;
    }
    if (empty) {
      this.#listNext();
      this.barrier.interrupt();
      await store.replace([], signal);
    } else if (!store.synced) {
      // Reads are live meanwhile, and the first list will show these writes.
      overlay.clear();
    }
    health.report(error);
    if (empty) this.barrier.markFresh(sequence);
  }

  /**
   * While a watch was broken etcd may have been restored, and have used the same versions again for other writes. The
   * watch resumes all the same, and only a list can show that.
   */
  #scheduleRelist(): void {
    const delay = jittered(relistDelay, [1, 2]) + this.#pollDelay;
    this.#cancelRelist ??= this.#deps.clock.after(delay, () => this.relist());
  }
}
