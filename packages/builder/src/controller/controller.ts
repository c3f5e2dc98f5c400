// The reconcile loop: enqueue a key, take it, reconcile it, requeue it. Read this file first.
//
// A key has one reconcile at a time, and an event during that causes another. The event of a key's own write causes
// none. A key that fails backs off, whatever it asked for. Nothing here knows where events come from (triggers/) or
// what a reconcile does (reconcile/); start.ts connects them.
import { randomUUID } from "node:crypto";
import { Pace } from "@keelson/api";
import { ReportingObserver } from "../observe/reporting-observer.ts";
import type { Sinks } from "../observe/reporting-observer.ts";
import { waitForAbandoned } from "../reconcile/abandoned.ts";
import { reconcileKey } from "../reconcile/reconcile.ts";
import type { ReconcileDeps } from "../reconcile/reconcile.ts";
import { reconcileLogger, ReconcileState } from "../state/state.ts";
import type { ReconcileEnv } from "../types/env.ts";
import type { ReconcileResult } from "../types/report.ts";
import type { Enqueue, ReconcileRequest } from "../types/triggers.ts";
import { WorkQueue } from "./queue.ts";
import { RateLimiter } from "./rate-limiter.ts";
import { KeyThrottle } from "./throttle.ts";
import { Workers } from "./workers.ts";

const retryCause = "a retry";

/** Hands keys from the work queue to workers. */
export class Controller {
  readonly env: ReconcileEnv;
  readonly deps: ReconcileDeps;
  readonly sinks: Sinks;
  readonly queue: WorkQueue;
  readonly rateLimiter: RateLimiter;
  readonly workers: Workers;
  /** Called when a key has left its worker, with the result. */
  onDone: ((key: string, ended: ReconcileResult | undefined) => void) | undefined;
  readonly #throttle: KeyThrottle | undefined;
  readonly #processing = new Set<Promise<void>>();
  #scheduled = false;

  constructor(env: ReconcileEnv, deps: ReconcileDeps, sinks: Sinks) {
    const { settings, access } = deps;
    this.env = env;
    this.deps = deps;
    this.sinks = sinks;
    this.rateLimiter = new RateLimiter(settings.retry, env.clock);
    this.#throttle = KeyThrottle.of(settings, env.clock);
    this.workers = new Workers(env.clock, settings, access.primary, () => this.#schedule());
    this.queue = new WorkQueue(env.clock, () => {
      sinks.metrics.counts.adds++;
      this.#schedule();
    });
  }

  /** Step 1: something asks for a key to be reconciled. */
  readonly enqueue: Enqueue = (key, trigger) => {
    const { assignment, ownWrites, dependencies } = this.deps;
    if (!assignment.owns(key)) return assignment.passedOver?.(key, trigger);
    this.sinks.traces?.enqueued(key, trigger);
    if (ownWrites.intercept(key, trigger)) return;
    if (trigger.priority === "normal") this.#throttle?.changed(key);
    const delay = Math.max(this.rateLimiter.eventDelay(key), this.#throttle?.delay(key) ?? 0);
    this.queue.addAfter(key, delay, trigger.cause, trigger.priority);
    // It will be reconciled anyway, so further events need not be matched against its reads.
    if (trigger.priority === "normal" && this.queue.stateOf(key) === "queued") dependencies.dropReads(key);
  };

  /** Reconciles start from the event loop, so that a backlog that needs no I/O cannot keep it from its other work. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => void this.#dispatch());
  }

  /** Step 2: takes keys while there are free workers, for one slice of time. */
  async #dispatch(): Promise<void> {
    const ready = (): boolean => !this.env.signal.aborted && this.workers.hasRoom && this.queue.ready > 0;
    for (const pace = new Pace(); ready() && !pace.due;) {
      const work = this.#process(this.queue.take()!).finally(() => this.#processing.delete(work));
      this.#processing.add(work);
      // Lets the reconcile go as far as it can without I/O, so that its time counts towards this slice.
      await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    }
    this.workers.armTimer();
    this.#scheduled = false;
    if (ready()) this.#schedule();
  }

  /** Step 3: reconciles one key, and gives it back to the queue. */
  async #process(request: ReconcileRequest): Promise<void> {
    const { env, deps, sinks, queue, rateLimiter, workers, enqueue } = this;
    const { key, cause } = request;
    if (!deps.assignment.owns(key)) {
      queue.done(key);
      return this.#drop(key);
    }
    // A timer may be older than the last change, or have been set for a retry.
    const early = this.#throttle?.delay(key) ?? 0;
    if (early > 0) {
      queue.done(key);
      return queue.addAfter(key, early, cause, request.priority);
    }
    this.#throttle?.started(key);
    const id = randomUUID();
    const span = sinks.traces?.start(request, id);
    let log = reconcileLogger(env, deps.spec.primary, key, id);
    if (span) log = log.child(span.ids);
    const observer = new ReportingObserver(request, log, env, sinks, span);
    const state = new ReconcileState(request, { id, failures: rateLimiter.failures(key), env, log, observer, enqueue });
    // Until the replies are in, nobody can tell the events of its own writes from others', so all wait.
    const takeOthersEvents = deps.ownWrites.defer(key);
    workers.add(state, observer);
    if (cause !== retryCause) rateLimiter.recordEarlyRetry(key);

    const ended = await (span ? span.within(() => reconcileKey(deps, state)) : reconcileKey(deps, state));

    // What it read now enqueues it, in place of what the last reconcile read.
    deps.dependencies.replace(key, state.subscriptions);
    observer.finished(ended, state.requeueAfter);
    this.#requeue(request, ended, state.requeueAfter);
    if (state.progress.goesOn) await waitForAbandoned(deps, state);
    workers.delete(key);
    for (const trigger of takeOthersEvents()) {
      this.#throttle?.changed(key);
      queue.add(key, trigger.cause, trigger.priority);
    }
    queue.done(key, rateLimiter.eventDelay(key));
    this.onDone?.(key, ended);
    if (!deps.assignment.owns(key)) this.#drop(key);
    this.#schedule();
  }

  /** Step 4: a failure comes again after its backoff, and anything else when it asked to. */
  #requeue({ key, priority }: ReconcileRequest, ended: ReconcileResult | undefined, after: number | undefined): void {
    if (ended?.result === "failed" || ended?.result === "retry") {
      return this.queue.addAfter(key, this.rateLimiter.fail(key), retryCause, priority);
    }
    this.rateLimiter.forget(key);
    if (ended && after !== undefined) this.queue.addAfter(key, after, "requeueAfter", "normal");
  }

  /**
   * Forgets the keys that are no longer ours, as a restart would, and stops what they keep. Nothing is finalized, pruned
   * or written. A reconcile under way goes on, and its key is forgotten when it ends.
   */
  async dropLost(): Promise<void> {
    const { queue, rateLimiter, deps, sinks } = this;
    const { assignment } = deps;
    const holders = [deps.runnables, queue, deps.dependencies, assignment, sinks.orphans];
    const pace = new Pace();
    for (const keys of [
      ...holders.map((each) => each.keys()),
      rateLimiter.failing(),
      [...sinks.history.unsettled.keys()],
    ]) {
      for (const key of keys) {
        if (!assignment.owns(key) && queue.stateOf(key) !== "running") this.#drop(key);
        if (pace.due) await pace.rest();
      }
    }
  }

  #drop(key: string): void {
    const { deps, sinks } = this;
    this.queue.delete(key);
    this.rateLimiter.forget(key);
    this.#throttle?.forget(key);
    deps.dependencies.replace(key, []);
    deps.assignment.forget(key);
    sinks.orphans.set(key, []);
    sinks.history.unsettled.delete(key);
    if (deps.runnables.has(key)) void deps.runnables.stopAllFor(key);
  }

  /** Once the signal is aborted no key is taken. This waits for those that were. */
  async drain(): Promise<void> {
    await Promise.all(this.#processing);
    this.queue.cancelTimers();
  }
}
