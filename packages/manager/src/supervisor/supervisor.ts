// Keeps each runnable running while its gates are open. `state.ts` has the states that a runnable goes through.
//
// - Events only mark what must change. One `#sync` over all runnables then acts, and so decides every order.
// - A runnable has one execution at a time: it starts again only when the last one, and all that it added, has ended.
// - A keeper is stopped after those that wait for its gate.
// - Only the loss of the lease does not wait for `#sync`: it aborts both signals at once.
import { formatDuration, helpAt, Notifier } from "@keelson/api";
import { gracePeriods, shutdownDeadline } from "../config/shutdown.ts";
import { messageOf } from "../observability/error-message.ts";
import type { Wait } from "../observability/inspection.ts";
import { redactText } from "../observability/redact.ts";
import type { Leadership, Readiness } from "../runnable/leadership.ts";
import type { Gate, RunContext } from "../runnable/runnable.ts";
import { allSpecs, enabledSpecs } from "../runnable/selection.ts";
import { keepersOf } from "../runnable/spec.ts";
import { createContext } from "./context.ts";
import { RunnableRegistry } from "./registry.ts";
import { Execution, childManagerOf } from "./state.ts";
import type { ManagedRunnable, Stopping, SupervisorOptions } from "./state.ts";

/** A wait is first logged after `first`, and then at growing intervals. */
const longWait = { first: 10_000, max: 600_000 };

export class Supervisor {
  readonly registry: RunnableRegistry;
  /** Grows with every start, stop and change of a gate. */
  changes = 0;
  readonly #options: SupervisorOptions;
  /** The names of all runnables that set-up told of. */
  readonly #declared: ReadonlySet<string>;
  readonly #synced = new Notifier();
  #syncDue = false;
  #shutdown: { readonly began: number; delayPassed: boolean } | undefined;
  #abandonedLeaderWork = false;

  constructor(options: SupervisorOptions) {
    this.#options = options;
    this.#declared = new Set(allSpecs(options.registrations).map(({ name }) => name));
    this.registry = new RunnableRegistry(options, this.#scheduleSync);
  }

  get shuttingDown(): boolean {
    return this.#shutdown !== undefined;
  }

  /** Whether something is about to start or stop, or says that it has work. */
  get busy(): boolean {
    if (this.#syncDue) return true;
    return this.registry.all.values().some(({ state, spec }) => {
      if (state.name !== "running")
        return state.name === "syncing" || state.name === "stopping" || state.name === "stopped";
      return state.execution.inspectors.some((each) => each.busy?.()) || spec.runnable.known?.isOpen === false;
    });
  }

  /** Takes in the runnables of set-up that are switched on. */
  start(): void {
    const { registrations, description } = this.#options;
    for (const spec of enabledSpecs(registrations, description.options.controllers)) this.registry.insert(spec);
  }

  /** What keeps a runnable from running. */
  waitsOf(managed: ManagedRunnable): Wait[] {
    if (managed.state.name === "syncing") return [{ gate: "caches", reason: managed.warmup.reason }];
    if (managed.execution) return [];
    return closedGates(managed, this.#pendingLookups()).map(({ name, reason }) => ({ gate: name, reason }));
  }

  /** Resolves once no leader-only work is under way, or none that needs `of`, and tells whether it really ended. */
  async leaderWorkEnded(of?: Leadership): Promise<boolean> {
    const works = ({ leader, leadership, execution }: ManagedRunnable): unknown =>
      leader && execution && (!of || leadership === of);
    await this.#synced.until(() => !this.registry.all.values().some(works));
    return !this.#abandonedLeaderWork;
  }

  /** Stops everything, in order, and resolves once each execution has ended or been abandoned. */
  async shutDown(): Promise<void> {
    const { clock } = this.#options.cluster;
    const { options } = this.#options.description;
    const shutdown = (this.#shutdown = { began: clock.monotonic(), delayPassed: options.shutdownDelay === 0 });
    const timers = [
      clock.after(options.shutdownDelay, () => {
        shutdown.delayPassed = true;
        this.#scheduleSync();
      }),
      clock.after(shutdownDeadline(options), () => {
        for (const { execution } of this.registry.all) if (execution) this.#abort(execution);
      }),
    ];
    for (const managed of this.registry.all) {
      managed.markRemoved("the manager is stopping");
      if (managed.execution?.force.signal.aborted) this.#abandonAfter(managed.execution, gracePeriods.forced);
    }
    this.#scheduleSync();
    await this.#synced.until(() => this.registry.all.size === 0);
    for (const cancel of timers) cancel();
  }

  readonly #scheduleSync = (): void => {
    this.changes++;
    if (this.#syncDue) return;
    this.#syncDue = true;
    queueMicrotask(() => {
      const { logContext, log, manager } = this.#options;
      this.#syncDue = false;
      try {
        logContext.run(log, () => this.#sync());
      } catch (error) {
        manager.fail(error);
      }
    });
  };

  #sync(): void {
    const { all } = this.registry;
    if (this.#shutdown) for (const managed of all) managed.markRemoved("the manager is stopping");
    else this.registry.syncKeepers();
    this.#stopRequested();
    for (const managed of all) {
      if (managed.tryEndExecution()) this.#scheduleSync();
      if (managed.removed && !managed.execution) this.registry.delete(managed);
    }
    if (!this.#shutdown) this.#startReady();
    this.#options.leadership?.sharing?.report(readinessOf(all));
    this.#synced.notify();
  }

  #stopRequested(): void {
    const stopping = [...this.registry.all].flatMap(({ state }) => (state.name === "stopping" ? [state] : []));
    const keepers = new Set(stopping.flatMap(({ execution }) => keepersOf(execution.managed.spec)));
    const free = stopping.filter(({ execution }) => !keepers.has(execution.managed.spec.runnable));
    const lingers = ({ execution }: Stopping): boolean => this.shuttingDown && !!execution.managed.spec.runnable.linger;
    // Work that drains may need this replica's own webhooks.
    const drained = !!this.#shutdown?.delayPassed && free.every(lingers);
    for (const state of free) if (!lingers(state) || drained) this.#stopGracefully(state);
  }

  #startReady(): void {
    const lookups = this.#pendingLookups();
    const leaving = [...this.registry.all].filter(({ removed }) => removed);
    for (const managed of this.registry.all) {
      if (managed.removed) continue;
      managed.warmup.ensureStarted(managed.wanted);
      if (managed.state.name !== "waiting") continue;
      const isPredecessor = ({ name, spec }: ManagedRunnable): boolean =>
        name === managed.name || (managed.implicit && spec.runnable === managed.spec.runnable);
      if (leaving.some(isPredecessor)) continue;
      if (!managed.cancelWaitLog) this.#logWaitAfter(managed, longWait.first);
      if (closedGates(managed, lookups).length === 0) this.#start(managed);
    }
  }

  /** The closed `known` gates of runnables that are looking something up, or about to. */
  #pendingLookups(): Gate[] {
    return [...this.registry.all].flatMap((managed) => {
      const { known } = managed.spec.runnable;
      return known?.isOpen === false && managed.wanted ? [known] : [];
    });
  }

  #logWaitAfter(managed: ManagedRunnable, after: number): void {
    const { cluster } = this.#options;
    managed.cancelWaitLog = cluster.clock.after(after, () => {
      const waits = this.waitsOf(managed);
      // Waiting for the lease is what a standby is for.
      const standby = waits.every(({ gate }) => gate === managed.leadership?.name);
      const list = waits.map(({ gate, reason }) => `${gate} (${reason})`).join(", ");
      // A gate may be meant to stay closed, but nothing is meant to wait for its caches.
      const level = managed.execution ? "warn" : standby && after > longWait.first ? "debug" : "info";
      if (list) managed.log[level](managed.execution ? helpAt("waiting-for-caches") : {}, `Waiting for ${list}`);
      this.#logWaitAfter(managed, Math.min(after * 6, longWait.max));
    });
  }

  #start(managed: ManagedRunnable): void {
    const fence = managed.leadership?.fence;
    const execution = new Execution(managed, fence);
    managed.markSyncing(execution);
    // After a long time as a standby, the next line would be minutes away.
    managed.cancelWaitLog?.();
    this.#logWaitAfter(managed, longWait.first);
    if (fence) {
      const onLost = (): void => this.#onLeaseLost(execution, fence.signal.reason as Error);
      fence.signal.addEventListener("abort", onLost);
      execution.cleanups.push(() => fence.signal.removeEventListener("abort", onLost));
    }
    void this.#execute(execution);
  }

  async #execute(execution: Execution): Promise<void> {
    const { managed, fence, stop, force } = execution;
    const { name, log } = managed;
    let dispose: (() => Promise<void>) | undefined;
    try {
      if (managed.leader) await managed.warmup.waitForCacheSync(fence, stop.signal);
      if (execution.stopRequested || fence?.isValid() === false) return;
      managed.cancelWaitLog?.();
      managed.cancelWaitLog = undefined;
      const [context, disposeContext] = createContext(this.#options, execution, this.#handleFor(execution));
      dispose = disposeContext;
      managed.markRunning(execution);
      execution.startedAt = this.#options.clock.monotonic();
      log.info("Starting");
      this.#scheduleSync();
      await this.#options.logContext.run(log, () => managed.spec.runnable.run(context));
      log.info(execution.stopRequested ? "Stopped" : "Finished");
    } catch (error) {
      if (!execution.isCancellation(error)) this.#onFailure(execution, error);
      else if (dispose) log.info("Stopped");
    } finally {
      // Whatever it left running must not go on using the cluster.
      const reason = execution.stopping?.reason ?? new DOMException(`This run of "${name}" has ended`, "AbortError");
      stop.abort(reason);
      force.abort(reason);
      await dispose?.();
      managed.markReturned(execution);
      this.#scheduleSync();
    }
  }

  #handleFor(execution: Execution): RunContext["manager"] {
    return {
      add: (given, options) => this.registry.add(given, options, execution),
      remove: (runnable) => this.registry.remove(runnable, execution),
      has: (name) => this.#declared.has(name) || this.registry.all.values().some(({ spec }) => spec.name === name),
      stop: (reason) => {
        const scope = childManagerOf(execution);
        if (!scope) return this.#options.manager.stop(reason);
        scope.markRemoved(reason);
        this.#scheduleSync();
      },
    };
  }

  /** The nearest `restart` or `onFailure`, of the runnable or of those around it, applies. Else the manager fails. */
  #onFailure({ managed, fence, force }: Execution, error: unknown): void {
    const text = (managed.lastError = redactText(messageOf(error)));
    if (fence?.signal.aborted && force.signal.aborted) {
      return managed.log.warn({ err: error }, "Failed while it was being stopped for the loss of the lease");
    }
    let restarted: ManagedRunnable | undefined = managed;
    while (restarted && !restarted.spec.restart) restarted = restarted.scope;
    let handler: ManagedRunnable | undefined = managed;
    while (handler && !handler.spec.onFailure) handler = handler.owner?.managed;
    if (handler && !restarted?.isWithin(handler)) {
      managed.log.error({ err: error }, "Failed");
      return handler.spec.onFailure!(error);
    }
    if (!restarted) {
      managed.requestStop("it failed");
      return this.#options.manager.fail(new Error(`The runnable "${managed.name}" failed: ${text}`, { cause: error }));
    }
    restarted.requestStop(`"${managed.name}" failed`);
    const delay = restarted.startBackoff(this.#options.clock, this.#scheduleSync);
    if (delay === undefined) return managed.log.error({ err: error }, "Failed");
    restarted.lastError = text;
    managed.log.error({ err: error }, `Failed; "${restarted.name}" starts again in ${formatDuration(delay)}`);
  }

  /** Aborts `signal` now, and `forceSignal` when the time to drain is up. */
  #stopGracefully({ execution, reason }: Stopping): void {
    if (execution.stop.signal.aborted) return;
    const { options } = this.#options.description;
    execution.managed.log.debug(reason.message);
    let drain = options.drainTimeout;
    if (this.#shutdown && execution.managed.spec.runnable.linger) drain = shutdownDeadline(options);
    else if (this.#shutdown) drain -= this.#options.cluster.clock.monotonic() - this.#shutdown.began;
    this.#ifStoppingAfter(execution, drain, () => this.#abort(execution));
    execution.stop.abort(reason);
  }

  /** Aborts both signals of an execution that was told to stop. */
  #abort(execution: Execution, reason = execution.stopping?.reason): void {
    if (execution.force.signal.aborted) return;
    if (this.#shutdown) this.#abandonAfter(execution, gracePeriods.forced);
    else {
      this.#ifStoppingAfter(execution, longWait.first, (state) => {
        state.ignoresForce = true;
        execution.managed.log.warn("It ignores its forceSignal, and cannot start again until it returns");
      });
    }
    execution.force.abort(reason);
    execution.stop.abort(reason);
  }

  #onLeaseLost(execution: Execution, reason: Error): void {
    const { duration, renewDeadline } = this.#options.description.options.lease;
    execution.managed.requestStop("the lease was lost");
    this.#abort(execution, reason);
    this.#ifStoppingAfter(execution, duration - renewDeadline, (state) => (state.outlivedLease = true));
    this.#abandonAfter(execution, duration, "the lease was lost");
    this.#scheduleSync();
  }

  /** Stops waiting for an execution, and fails the manager, since only the end of the process can stop it. */
  #abandonAfter(execution: Execution, ms: number, since = "its forceSignal was aborted"): void {
    const { managed } = execution;
    this.#ifStoppingAfter(execution, ms, () => {
      managed.markReturned(execution);
      this.#abandonedLeaderWork ||= managed.leader;
      const message = `The runnable "${managed.name}" was still running ${formatDuration(ms)} after ${since}`;
      this.#options.manager.fail(new Error(`${message}. Pass its signal to whatever it waits for`));
      this.#scheduleSync();
    });
  }

  /** Calls `act` after `ms`, unless the execution has returned by then. */
  #ifStoppingAfter(execution: Execution, ms: number, act: (state: Stopping) => void): void {
    execution.cleanups.push(this.#options.cluster.clock.after(ms, () => execution.stopping && act(execution.stopping)));
  }
}

function readinessOf(all: ReadonlySet<ManagedRunnable>): Readiness {
  const idle = [...all].filter(({ spread, removed, state }) => spread && !removed && state.name !== "running");
  return idle.length === 0 ? "ready" : idle.some(({ wanted }) => wanted) ? "warming" : "partial";
}

/** Any leader-only runnable may read what is looked up, so all wait for that, except those with a `known` gate. */
function closedGates({ gates, leader, spec }: ManagedRunnable, lookups: readonly Gate[]): Gate[] {
  return [...gates.filter(({ isOpen }) => !isOpen), ...(leader && !spec.runnable.known ? lookups : [])];
}
