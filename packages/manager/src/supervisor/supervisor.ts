import { formatDuration } from "@keelson/api";
import type { Permission } from "@keelson/api";
import { createContext } from "./context.ts";
import type { Services } from "./context.ts";
import type { Description } from "../rbac/describe.ts";
import type { Elector } from "../election/elector.ts";
import { Run, scopeOf } from "./state.ts";
import type { Entry } from "./state.ts";
import type { Gate } from "../runnable/gate.ts";
import { keepersOf } from "../runnable/spec.ts";
import { messageOf } from "../observability/error-message.ts";
import { redactText } from "../observability/redact.ts";
import { Roster } from "./registry.ts";
import type { RunContext } from "../runnable/runnable.ts";
import { grace, lastCall } from "../config/shutdown.ts";

/** What a supervisor needs from its manager. */
export interface SupervisorOptions {
  readonly services: Services;
  readonly description: Description;
  /** What `manager.permit` opened to every runnable. */
  readonly permitted: readonly Permission[];
  /** The names of all runnables that set-up told of. */
  readonly declared: ReadonlySet<string>;
  /** Absent without leader election. */
  readonly elector: Elector | undefined;
  readonly stop: (reason: string) => void;
  readonly fail: (error: Error) => void;
}

/** Something that keeps a runnable from starting. */
export interface Wait {
  readonly gate: string;
  readonly reason: string;
}

const backoff = { first: 500, most: 60_000 };
const longWait = { first: 10_000, most: 600_000 };

/**
 * Keeps each runnable running while its gates are open. Events only mark what must change; one pass over all entries
 * then acts, so that the order of starts and stops is decided in one place.
 */
export class Supervisor {
  readonly roster: Roster;
  readonly #options: SupervisorOptions;
  readonly #services: Services;
  readonly #waiters = new Set<{ done: () => boolean; resolve: () => void }>();
  #passDue = false;
  #shutdown: { readonly began: number; delayed: boolean } | undefined;
  #abandonedLeaderWork = false;

  constructor(options: SupervisorOptions) {
    this.#options = options;
    this.#services = options.services;
    this.roster = new Roster(options.services, options.description, options.permitted, this.#changed);
    options.elector?.gate.subscribe(this.#changed);
  }

  /** Whether something is about to start or stop, or says that it has work. */
  get busy(): boolean {
    if (this.#passDue) return true;
    for (const { run, member } of this.roster.entries) {
      if (!run) continue;
      if (run.doom || run.phase === "catching up" || run.inspectors.some((each) => each.busy?.())) return true;
      if (run.phase === "running" && member.runnable.known?.isOpen === false) return true;
    }
    return false;
  }

  /** What keeps an entry from running. */
  waitsOf(entry: Entry): Wait[] {
    if (entry.run) return entry.run.phase === "catching up" ? [{ gate: "caches", reason: entry.warmth.reason }] : [];
    return this.#blockers(entry, this.#unknown()).map(({ name, reason }) => ({ gate: name, reason }));
  }

  /** Resolves once no leader-only work is under way, and tells whether all of it really ended. */
  async leaderWorkEnded(): Promise<boolean> {
    await this.#until(() => [...this.roster.entries].every(({ leader, run }) => !leader || !run));
    return !this.#abandonedLeaderWork;
  }

  /** Stops everything, in order, and resolves once each run has ended or been given up on. */
  async shutDown(): Promise<void> {
    const { connectionClock: clock, options } = this.#services;
    const shutdown = (this.#shutdown = { began: clock.monotonic(), delayed: options.shutdownDelay === 0 });
    const timers = [
      clock.after(options.shutdownDelay, () => {
        shutdown.delayed = true;
        this.#changed();
      }),
      clock.after(lastCall(options), () => {
        for (const { run } of this.roster.entries) if (run) this.#force(run);
      }),
    ];
    for (const entry of this.roster.entries) {
      entry.retire("the manager is stopping");
      if (entry.run?.force.signal.aborted) this.#abandonAfter(entry.run, grace.forced);
    }
    await this.#until(() => this.roster.entries.size === 0);
    for (const cancel of timers) cancel();
  }

  readonly #changed = (): void => {
    this.#services.activity.note();
    if (this.#passDue) return;
    this.#passDue = true;
    queueMicrotask(() => {
      this.#passDue = false;
      try {
        this.#services.attribution.run(this.#services.log, () => this.#pass());
      } catch (error) {
        this.#options.fail(error as Error);
      }
    });
  };

  #until(done: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      this.#waiters.add({ done, resolve });
      this.#changed();
    });
  }

  #pass(): void {
    const { entries } = this.roster;
    if (this.#shutdown) for (const entry of entries) entry.retire("the manager is stopping");
    else this.roster.tendKeepers();
    this.#stopCondemned();
    for (const entry of entries) {
      const { run } = entry;
      if (run?.doom && run.phase === "returned" && run.children.size === 0) {
        for (const undo of run.undo) undo();
        entry.run = undefined;
        this.#changed();
      }
      if (entry.removed && !entry.run) this.roster.drop(entry);
    }
    if (!this.#shutdown) this.#startReady();
    for (const waiter of this.#waiters) if (waiter.done() && this.#waiters.delete(waiter)) waiter.resolve();
  }

  #stopCondemned(): void {
    const runs = [...this.roster.entries].flatMap(({ run }) => (run?.doom && run.phase !== "returned" ? [run] : []));
    const relied = new Set(runs.flatMap(({ entry }) => keepersOf(entry.member)));
    const free = runs.filter(({ entry }) => !relied.has(entry.member.runnable));
    const lingers = ({ entry }: Run): boolean => !!this.#shutdown && !!entry.member.runnable.linger;
    // Work that drains may need this replica's own webhooks.
    const drained = !!this.#shutdown?.delayed && free.every(lingers);
    for (const run of free) if (!lingers(run) || drained) this.#tell(run);
  }

  #startReady(): void {
    const unknown = this.#unknown();
    const leaving = [...this.roster.entries].filter(({ removed }) => removed);
    for (const entry of this.roster.entries) {
      if (entry.removed) continue;
      entry.warmth.hold(entry.shut.length === 0);
      if (entry.run || entry.cancelBackoff) continue;
      if (
        leaving.some(
          ({ name, member }) => name === entry.name || (entry.implicit && member.runnable === entry.member.runnable),
        )
      )
        continue;
      if (!entry.cancelReport) this.#reportWait(entry, longWait.first);
      if (this.#blockers(entry, unknown).length === 0) this.#start(entry);
    }
  }

  /** The gates that say that a state is not known yet, of runnables that are finding it out or about to. */
  #unknown(): Entry[] {
    return [...this.roster.entries].filter(
      (entry) => entry.member.runnable.known?.isOpen === false && !entry.removed && entry.shut.length === 0,
    );
  }

  #blockers(entry: Entry, unknown: readonly Entry[]): Gate[] {
    const { elector } = this.#options;
    if (!entry.leader) return entry.shut;
    const others = entry.member.runnable.known ? [] : unknown.map(({ member }) => member.runnable.known!);
    return [...(elector && !elector.term?.holds() ? [elector.gate] : []), ...entry.shut, ...others];
  }

  #reportWait(entry: Entry, after: number): void {
    entry.cancelReport = this.#services.connectionClock.after(after, () => {
      const waits = this.waitsOf(entry);
      // Waiting for the lease is what a standby is for.
      const standby = waits.every(({ gate }) => gate === this.#options.elector?.gate.name);
      const list = waits.map(({ gate, reason }) => `${gate} (${reason})`).join(", ");
      // A gate may be meant to stay shut, but nothing is meant to wait for its caches.
      const level = entry.run ? "warn" : standby && after > longWait.first ? "debug" : "info";
      if (list) entry.log[level](`Waiting for ${list}`);
      this.#reportWait(entry, Math.min(after * 6, longWait.most));
    });
  }

  #start(entry: Entry): void {
    const term = entry.leader ? this.#options.elector?.term : undefined;
    const run = (entry.run = new Run(entry, term));
    // After a long time as a standby, the next report would be minutes away.
    entry.cancelReport?.();
    this.#reportWait(entry, longWait.first);
    if (term) {
      const lost = (): void => this.#lose(run, term.ended.reason as Error);
      term.ended.addEventListener("abort", lost);
      run.undo.push(() => term.ended.removeEventListener("abort", lost));
    }
    void this.#execute(run);
  }

  async #execute(run: Run): Promise<void> {
    const { entry, term, inspectors } = run;
    const { name, log, reads, guard, member } = entry;
    const { signal } = run.stop;
    let dispose: (() => Promise<void>) | undefined;
    try {
      if (entry.leader) await entry.warmth.catchUp(term, signal);
      if (run.doom || term?.holds() === false) return;
      entry.cancelReport?.();
      entry.cancelReport = undefined;
      const own = { name, bareName: member.name, log, reads, guard, term, inspectors, manager: this.#handle(run) };
      const [context, end] = createContext(this.#services, { ...own, signal, forceSignal: run.force.signal });
      dispose = end;
      run.phase = "running";
      run.startedAt = this.#services.clock.monotonic();
      log.info("Starting");
      this.#changed();
      await this.#services.attribution.run(log, () => member.runnable.run(context));
      log.info(run.doom ? "Stopped" : "Finished");
    } catch (error) {
      if (!run.obeyed(error)) this.#failed(run, error);
      else if (run.phase === "running") log.info("Stopped");
    } finally {
      // Whatever it left running must not go on using the cluster.
      const reason = run.doom ?? new DOMException(`This run of "${name}" has ended`, "AbortError");
      run.stop.abort(reason);
      run.force.abort(reason);
      await dispose?.();
      run.phase = "returned";
      this.#changed();
    }
  }

  #handle(run: Run): RunContext["manager"] {
    return {
      add: (given, options) => this.roster.add(given, options, run),
      remove: (runnable) => this.roster.remove(runnable, run),
      has: (name) =>
        this.#options.declared.has(name) || this.roster.entries.values().some(({ member }) => member.name === name),
      stop: (reason) => {
        const scope = scopeOf(run);
        if (!scope) return this.#options.stop(reason);
        scope.retire(reason);
        this.#changed();
      },
    };
  }

  /** The nearest of the runnable and the child managers around it that asked for it is restarted. */
  #failed(run: Run, error: unknown): void {
    const { clock } = this.#services;
    const { entry } = run;
    const text = redactText(messageOf(error));
    entry.lastError = text;
    if (run.term?.ended.aborted && run.force.signal.aborted) {
      return entry.log.warn({ err: error }, "Failed while it was being stopped for the loss of the lease");
    }
    let target: Entry | undefined = entry;
    while (target && !target.member.restart) target = target.scope;
    let guarded: Entry | undefined = entry;
    while (guarded && !guarded.member.onFailure) guarded = guarded.owner?.entry;
    if (guarded && !target?.within(guarded)) {
      entry.log.error({ err: error }, "Failed");
      return guarded.member.onFailure!(error);
    }
    if (!target) {
      run.condemn("it failed");
      return this.#options.fail(new Error(`The runnable "${entry.name}" failed: ${text}`, { cause: error }));
    }
    const restarted = target;
    if (!restarted.cancelBackoff && !restarted.removed) {
      if (clock.monotonic() - (restarted.run?.startedAt ?? 0) > backoff.most) restarted.failures = 0;
      const delay = Math.min(backoff.first * 2 ** restarted.failures++, backoff.most);
      restarted.lastError = text;
      restarted.cancelBackoff = clock.after(delay, () => {
        restarted.cancelBackoff = undefined;
        this.#changed();
      });
      entry.log.error({ err: error }, `Failed; "${restarted.name}" starts again in ${formatDuration(delay)}`);
    } else entry.log.error({ err: error }, "Failed");
    restarted.run?.condemn(`"${entry.name}" failed`);
  }

  #tell(run: Run): void {
    if (run.stop.signal.aborted) return;
    const { connectionClock: clock, options } = this.#services;
    run.entry.log.debug(run.doom!.message);
    let drain = options.drainTimeout;
    if (this.#shutdown && run.entry.member.runnable.linger) drain = lastCall(options);
    else if (this.#shutdown) drain -= clock.monotonic() - this.#shutdown.began;
    run.undo.push(clock.after(drain, () => this.#force(run)));
    run.stop.abort(run.doom);
  }

  #force(run: Run, reason = run.doom): void {
    if (run.force.signal.aborted) return;
    if (this.#shutdown) this.#abandonAfter(run, grace.forced);
    else {
      const warn = (): void => {
        if ((run.ignoresForce = run.phase !== "returned"))
          run.entry.log.warn("It ignores its forceSignal, and cannot start again until it returns");
      };
      run.undo.push(this.#services.connectionClock.after(longWait.first, warn));
    }
    run.force.abort(reason);
    run.stop.abort(reason);
  }

  #lose(run: Run, reason: Error): void {
    const { connectionClock: clock, options } = this.#services;
    const { duration, renewDeadline } = options.lease;
    run.condemn("the lease was lost");
    this.#force(run, reason);
    run.undo.push(clock.after(duration - renewDeadline, () => void (run.stuck = run.phase !== "returned")));
    this.#abandonAfter(run, duration, "the lease was lost");
    this.#changed();
  }

  #abandonAfter(run: Run, ms: number, since = "its forceSignal was aborted"): void {
    const abandon = (): void => {
      if (run.phase === "returned") return;
      run.phase = "returned";
      this.#abandonedLeaderWork ||= run.entry.leader;
      const message = `The runnable "${run.entry.name}" was still running ${formatDuration(ms)} after ${since}`;
      this.#options.fail(new Error(`${message}. Pass its signal to whatever it waits for`));
      this.#changed();
    };
    run.undo.push(this.#services.connectionClock.after(ms, abandon));
  }
}
