import { setMaxListeners } from "node:events";
import { compareVersions, Pace, sleep } from "@keelson/api";
import type { Clock, Keeps, Logger } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { Client, WriteReport } from "@keelson/client";
import { isAbsentNamespace } from "../absent-namespace.ts";
import { absence, Complaints, diagnose, type Trouble } from "./errors.ts";
import type { HeapWarning, Holdings } from "../informer/heap-warning.ts";
import { Crowded, sparsePages, wholePages } from "./list.ts";
import { Mirror, type Page } from "../store/store.ts";
import { OnDemand } from "../informer/on-demand.ts";
import type { IsOwner, Rule } from "../retention/retention.ts";
import { describeScope, selection, type Scope } from "../scope/scope.ts";
import type { Sharing } from "../store/intern.ts";
import type { InformerStatus } from "../types.ts";
import { serverVersion, verify } from "./barrier.ts";
import { backoff, Conditions, unlessAborted } from "../waiting.ts";

/** A watch that ends sooner than this, having brought nothing, has failed. */
const shortWatch = 1000;
/** A healthy watch this long would nearly always have had a bookmark. */
const longWatch = 120_000;
/** How long records of writes that no event will clear are kept before the server is asked. */
const tidyDelay = 10_000;
/** A list that takes this long is reported, and a watch that takes this long to open has failed. */
const slowStep = 30_000;
/** The list that follows a broken watch comes after one to two times this. */
const recheckDelay = 5000;
/** Lists that are repeated for want of a working watch are this many times their own length apart, up to a minute. */
const restPerList = 10;

/** What all informers of a cache have in common. */
export interface Surroundings {
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger | undefined;
  readonly sharing: Sharing;
  readonly heap: HeapWarning;
  readonly isOwner: IsOwner;
}

/** Keeps a mirror of one scope up to date, by list and watch, until it is stopped. */
export class Reflector {
  readonly scope: Scope;
  readonly mirror: Mirror;
  readonly onDemand: OnDemand;
  readonly client: Client;
  readonly clock: Clock;
  readonly conditions = new Conditions();
  /** Most of the scope is of no use, so its lists ask for metadata. */
  crowded = false;
  readonly #name: string;
  readonly #log: Logger | undefined;
  readonly #complaints: Complaints;
  readonly #ended = new AbortController();
  #stopped = false;
  /** Aborts whatever the loop is doing now: a list, a watch or a pause. */
  #step = new AbortController();
  #phase: "list" | "watch" | "pause" = "list";
  /** Whether the server has accepted this step's watch. */
  #opened = false;
  #mustList = true;
  /** The watch was silent for so long that its version may lie in the server's future. */
  #suspicious = false;
  /** The client's choice, unless lists have expired. */
  #pageSize: number | undefined;
  #failures = 0;
  #trouble: Trouble | undefined;
  /** What would show that the trouble is over: a list, a watch that opens, or one that works. */
  #proof: "list" | "open" | "events" = "list";
  /** How long to leave the server alone before a list that only stands in for the watch. */
  #rest = 0;
  #complained = false;
  #heardAt: number;
  /** Moments, as the store counts them: all writes before the first are in, and callers wait for those before the second. */
  #caughtUpTo = 0;
  #wanted = 0;
  #verifying: AbortController | undefined;
  #cancelTidy: (() => void) | undefined;
  #cancelRecheck: (() => void) | undefined;

  constructor(scope: Scope, { client, clock, log, sharing, heap, isOwner }: Surroundings) {
    this.scope = scope;
    this.client = client;
    this.clock = clock;
    this.#name = describeScope(scope);
    this.#log = log?.child({ watch: this.#name });
    this.#complaints = new Complaints(this.#log, clock);
    this.mirror = new Mirror(scope, sharing, this.#complaints, () => heap.check());
    this.onDemand = new OnDemand(this, isOwner, this.#ended.signal);
    setMaxListeners(0, this.#ended.signal);
    this.#heardAt = clock.monotonic();
    void this.#run();
  }

  /** Whether a list is in. */
  get synced(): boolean {
    return this.mirror.version !== undefined;
  }

  /** Whether its namespace is known not to exist, so that being empty is the whole truth. */
  get absent(): boolean {
    return this.#trouble?.absent === true;
  }

  /** How it is doing, in a word. */
  get state(): InformerStatus["state"] {
    return this.#trouble?.state ?? (this.#mustList ? "listing" : "watching");
  }

  /** How it is doing. */
  status(): InformerStatus {
    return {
      name: this.#name,
      kind: this.scope.kind,
      state: this.state,
      synced: this.synced,
      objects: this.mirror.store.told.size,
      silentFor: this.clock.monotonic() - this.#heardAt,
      ...(this.#trouble && { error: this.#trouble.error }),
    };
  }

  /** The objects that it has in memory, those of a list in progress included. */
  holdings(): Holdings {
    const { draft, store } = this.mirror;
    const held = draft && draft.kept.size > store.told.size ? draft.kept : store.told;
    return { name: this.#name, count: held.size, objects: held.values() };
  }

  /** Keeps what a declaration needs, until its rules are released. What is left out already takes a new list. */
  declare(keeps: Keeps | undefined): Rule[] {
    const { retention, leftOut, draft } = this.mirror;
    const rules = retention.declare(keeps, leftOut.size + (draft?.leftOut.size ?? 0) === 0 && !this.crowded);
    if (retention.owed) this.#relist();
    return rules;
  }

  /** Tries again now, if it is backing off. */
  hurry(): void {
    if (this.#phase === "pause") this.#step.abort();
  }

  /** Resolves once it is synced or stopped, or if `optional`, once the kind is found missing. */
  whenSynced(optional: boolean, signal: AbortSignal): Promise<void> {
    if (!this.synced) this.hurry();
    return this.conditions.until(() => this.#usable(optional), signal);
  }

  /** Likewise, as of a moment after this call. */
  catchUp(optional: boolean, signal: AbortSignal): Promise<void> {
    const moment = (this.#wanted = this.mirror.store.now());
    this.hurry();
    void this.#verify();
    return this.conditions.until(() => this.#stopped || (this.#caughtUpTo > moment && this.#usable(optional)), signal);
  }

  /** Takes in one of this process's writes. */
  wrote(report: WriteReport): void {
    this.mirror.wrote(report);
    if (report.outcome === "stored" && this.state === "missing") this.hurry();
    this.#tidyLater();
  }

  /** Ends its requests and lets go of its objects. */
  stop(): void {
    this.#stopped = true;
    this.#ended.abort(new Error(`The watch of ${this.#name} has stopped.`));
    this.#cancelRecheck?.();
    this.#step.abort();
    this.#verifying?.abort();
    this.#cancelTidy?.();
    this.mirror.store.clear();
    this.conditions.check();
  }

  #tidyLater(): void {
    if (!this.mirror.store.unsettled) return;
    this.#cancelTidy ??= this.clock.after(tidyDelay, () => {
      this.#cancelTidy = undefined;
      if (!this.mirror.store.unsettled) return;
      this.#wanted = this.mirror.store.now();
      void this.#verify();
    });
  }

  #usable(optional: boolean): boolean {
    return (
      this.#stopped ||
      this.absent ||
      (this.synced && !this.mirror.retention.owed) ||
      (optional && this.state === "missing")
    );
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      const verb = this.#mustList ? "list" : "watch";
      const signal = this.#begin(verb);
      const moment = this.mirror.store.now();
      const cancel = this.clock.after(slowStep, () => this.#slow(verb));
      try {
        if (verb === "list") {
          await this.#list(signal);
          this.#caughtUp(moment);
          continue;
        }
        await this.#watch(signal);
      } catch (error) {
        this.crowded ||= error instanceof Crowded;
        if (signal.aborted || error instanceof Crowded) continue;
        await this.#failed(verb, error, moment, signal).catch(() => {});
      } finally {
        cancel();
      }
      // One quick retry covers a connection that was merely replaced.
      if (this.#stopped || (this.#failures <= 1 && !this.#trouble)) continue;
      // Someone began to wait during this attempt, and is owed a fresh one.
      if (this.#wanted > moment) continue;
      const rest = verb === "watch" && this.#mustList && this.#failures > 3 ? this.#rest : 0;
      await sleep(this.clock, backoff(this.#failures) + rest, this.#begin("pause"));
    }
  }

  #begin(phase: "list" | "watch" | "pause"): AbortSignal {
    this.#phase = phase;
    this.#opened = false;
    this.#step = new AbortController();
    if (phase === "list") this.#verifying?.abort();
    else void this.#verify();
    return this.#step.signal;
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { mirror, clock } = this;
    const began = clock.monotonic();
    this.#cancelRecheck?.();
    this.#cancelRecheck = undefined;
    await mirror.replace(this.#pages(signal), signal).finally(() => this.conditions.check());
    this.#rest = Math.min(60_000, (clock.monotonic() - began) * restPerList);
    this.crowded &&= mirror.leftOut.size > 0;
    this.#mustList = mirror.retention.owed;
    this.#suspicious = false;
    this.#pageSize = undefined;
    // The watch may yet fail, so the count of failures stands.
    if (this.#proof === "list") this.#trouble = undefined;
  }

  async *#pages(signal: AbortSignal): AsyncGenerator<Page> {
    const { client, scope, mirror } = this;
    const pages = this.crowded && !mirror.retention.whole ? sparsePages : wholePages;
    for await (const page of pages({ client, scope, signal, pageSize: this.#pageSize }, mirror)) {
      this.#heardAt = this.clock.monotonic();
      yield page;
    }
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const { scope, mirror, clock } = this;
    if (this.#suspicious && (await this.#wentBack(signal))) return;
    const resourceVersion = mirror.version!;
    const options = { ...selection(scope), metadataOnly: scope.metadataOnly, resourceVersion, signal };
    const events = await this.client.watch(scope.kind, { ...options, abridged: !mirror.retention.whole });
    const openedAt = (this.#heardAt = clock.monotonic());
    const pace = new Pace();
    let heard = false;
    if (this.#proof !== "events") this.#trouble = undefined;
    this.#opened = true;
    mirror.store.settle(mirror.version);
    const cancel = clock.after(shortWatch, () => this.#healthy());
    try {
      for await (const event of events) {
        signal.throwIfAborted();
        if (!heard) this.#healthy();
        heard = true;
        this.#heardAt = clock.monotonic();
        mirror.apply(event);
        this.conditions.check();
        if (pace.due) await pace.rest();
      }
    } finally {
      cancel();
    }
    const lasted = clock.monotonic() - openedAt;
    this.#suspicious = !heard && lasted > longWatch;
    if (!heard && lasted < shortWatch) throw new Error("the server ended the watch at once.");
  }

  async #wentBack(signal: AbortSignal): Promise<boolean> {
    const known = this.mirror.version!;
    const newest = await serverVersion(this, signal);
    this.#mustList ||= (compareVersions(newest, known) ?? 0) < 0;
    this.#suspicious = false;
    if (this.#mustList) this.#log?.warn("The server is behind the cache, as after a restore; listing again");
    return this.#mustList;
  }

  #slow(verb: "list" | "watch"): void {
    if (this.#opened) return;
    const seconds = slowStep / 1000;
    if (verb === "list") {
      const { kept, leftOut } = this.mirror.draft ?? {};
      const objects = (kept?.size ?? 0) + (leftOut?.size ?? 0);
      const message = `Still listing ${this.#name} after ${seconds} s, with ${objects} objects so far`;
      this.#complaints.report("warn", "slow", message);
      return;
    }
    this.#proof = "open";
    this.#report(diagnose(this.scope, verb, new Error(`the server has not answered for ${seconds} s.`)));
  }

  #report(trouble: Trouble): void {
    this.#trouble = trouble;
    this.conditions.check();
    const level = ({ missing: "info", forbidden: "error", failing: "warn" } as const)[trouble.state];
    if (this.#complaints.report(level, trouble.state, trouble.error.message)) this.#complained = true;
  }

  #healthy(): void {
    this.#failures = 0;
    this.#trouble = undefined;
    if (this.#complained) this.#log?.info("Watching again");
    this.#complained = false;
  }

  async #failed(verb: "list" | "watch", error: unknown, moment: number, signal: AbortSignal): Promise<void> {
    this.#failures++;
    const expired = isApiError(error) && (error.code === 410 || isApiError(error, "ResourceVersionTooLarge"));
    if (expired) this.#mustList = true;
    // Fewer, larger pages may outrun the next compaction.
    if (expired && verb === "list") this.#pageSize = Math.min((this.#pageSize ?? 500) * 4, 1_000_000);
    const absent = await isAbsentNamespace(this.client.with({ signal }), this.scope.namespace, error);
    const trouble = absent ? absence(this.scope, error) : diagnose(this.scope, verb, error);
    const empty = absent || trouble.state === "missing";
    if (verb === "list" || expired || empty) this.#proof = "list";
    else this.#proof = this.#opened ? "events" : "open";
    // Lists stand in for a watch that keeps failing, but would only add to an overload.
    if (verb === "watch" && !(isApiError(error) && error.code === 429)) {
      if (this.#failures > 1) this.#mustList = true;
      else this.#recheckLater();
    }
    if (trouble.state === "failing" && this.#failures === 1) {
      this.#log?.debug({ err: trouble.error }, "Trying again");
      return;
    }
    if (empty) {
      this.#mustList = true;
      this.#verifying?.abort();
      await this.mirror.replace([], signal);
    } else if (!this.synced) {
      // Reads are live meanwhile, and the first list will show these writes.
      this.mirror.store.forgetWrites();
    }
    this.#report(trouble);
    if (empty) this.#caughtUp(moment);
  }

  /**
   * While a watch was broken etcd may have been restored, and have used the same versions again for other writes. The
   * watch resumes all the same, and only a list can show that.
   */
  #recheckLater(): void {
    this.#cancelRecheck ??= this.clock.after(recheckDelay * (1 + Math.random()) + this.#rest, () => this.#relist());
  }

  #caughtUp(moment: number): void {
    this.#caughtUpTo = Math.max(this.#caughtUpTo, moment);
    this.conditions.check();
    this.#tidyLater();
  }

  /** Serves those who wait to catch up, many with one comparison. While a list is due, that serves them instead. */
  async #verify(): Promise<void> {
    const needed = (): boolean => !this.#stopped && !this.#mustList && this.#wanted > this.#caughtUpTo;
    if (this.#verifying || !needed()) return;
    const { signal } = (this.#verifying = new AbortController());
    // Callers of the same turn share the first round.
    await Promise.resolve();
    for (let failures = 0; needed() && !signal.aborted;) {
      const moment = this.mirror.store.now();
      try {
        if (await unlessAborted(verify(this, signal), signal)) this.#caughtUp(moment);
        else this.#relist();
      } catch (error) {
        if (signal.aborted) break;
        this.#complaints.report("warn", "verify", `Cannot tell whether ${this.#name} is up to date`, { err: error });
        // A list of its own finds out what is wrong, and reports it.
        if (diagnose(this.scope, "list", error).state !== "failing" || ++failures > 3) this.#relist();
        else await sleep(this.clock, backoff(failures), signal);
      }
    }
    this.#verifying = undefined;
    void this.#verify();
  }

  #relist(): void {
    if (this.#mustList) return;
    this.#mustList = true;
    this.#step.abort();
  }
}
