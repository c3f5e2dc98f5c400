import { formatDuration, helpAt } from "@keelson/api";
import type { Clock } from "@keelson/api";
import type { PrimaryCache } from "../objects/access.ts";
import type { ReportingObserver } from "../observe/reporting-observer.ts";
import { defaultTimeout } from "../spec/options.ts";
import type { Settings } from "../spec/options.ts";
import type { ReconcileState } from "../state/state.ts";
import type { ActiveRunReport } from "../types/report.ts";

const slowAfter = 30_000;

/** How long a function has to obey its signal at the timeout, before the reconcile is reported without it. */
const graceMs = 1000;

type Phase = ActiveRunReport["state"];

interface Active {
  readonly state: ReconcileState;
  readonly observer: ReportingObserver;
  phase: Phase;
}

/** The reconciles under way, and whether there is room for another. One timer watches all for slowness and overruns. */
export class Workers {
  /** How many reconciles are in each phase. */
  readonly counts: Record<Phase, number> = { running: 0, slow: 0, stuck: 0 };
  readonly #clock: Clock;
  readonly #settings: Settings;
  readonly #primary: PrimaryCache | undefined;
  readonly #onSlow: () => void;
  readonly #active = new Map<string, Active>();
  #cancelTimer: (() => void) | undefined;

  /** `onSlow` is called when a reconcile may have given up its place. */
  constructor(clock: Clock, settings: Settings, primary: PrimaryCache | undefined, onSlow: () => void) {
    this.#clock = clock;
    this.#settings = settings;
    this.#primary = primary;
    this.#onSlow = onSlow;
  }

  /** The most reconciles at once, slow ones included. */
  get limit(): number {
    return this.#settings.workers + this.#settings.spareWorkers;
  }

  get hasRoom(): boolean {
    return this.counts.running < this.#settings.workers && this.#active.size < this.limit;
  }

  /** Whether some reconcile is at work, and does not merely wait for a function that it has abandoned. */
  get busy(): boolean {
    return this.#active.values().some(({ state }) => !state.progress.awaitingAbandoned);
  }

  /** In seconds. */
  get ages(): number[] {
    const now = this.#clock.monotonic();
    return [...this.#active.values()].map(({ observer }) => (now - observer.began) / 1000);
  }

  keys(): Iterable<string> {
    return this.#active.keys();
  }

  get reports(): ActiveRunReport[] {
    return [...this.#active.keys()].map((key) => this.reportOf(key)!);
  }

  reportOf(key: string): ActiveRunReport | undefined {
    const active = this.#active.get(key);
    return (
      active && {
        ...active.observer.report,
        state: active.phase,
        waitsIn: active.state.redactor.redact(active.state.progress.waitsIn),
      }
    );
  }

  add(state: ReconcileState, observer: ReportingObserver): void {
    state.progress.deadline = observer.began + Math.max(this.#settings.timeout, defaultTimeout);
    this.#active.set(state.queueKey, { state, observer, phase: "running" });
    this.counts.running++;
  }

  delete(key: string): void {
    this.counts[this.#active.get(key)!.phase]--;
    this.#active.delete(key);
    if (this.#active.size > 0) return;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  /** Sets the timer, if a reconcile needs it. Those that end within their first turn of the event loop never do. */
  armTimer(): void {
    if (this.#cancelTimer || this.#active.size === 0) return;
    const now = this.#clock.monotonic();
    // Nothing that begins from now on can be due sooner than this.
    let next = now + Math.min(slowAfter, this.#settings.timeout);
    for (const { state, observer, phase } of this.#active.values()) {
      if (phase === "stuck") continue;
      if (phase === "running") next = Math.min(next, observer.began + slowAfter);
      next = Math.min(next, state.progress.deadline + (mustAbort(state) ? 0 : graceMs));
    }
    this.#cancelTimer = this.#clock.after(next - now, () => {
      this.#cancelTimer = undefined;
      this.#checkDeadlines();
    });
  }

  /** Aborts every reconcile, and names those that do not end. */
  abort(reason: unknown): void {
    for (const { state } of this.#active.values()) state.abort(reason);
    setImmediate(() => {
      for (const { state } of this.#active.values()) {
        if (!state.progress.abandon && !state.progress.abandoned) continue;
        state.log.warn(`The controller must stop, but this run goes on. It waits in ${state.progress.waitsIn}`);
      }
    });
  }

  #checkDeadlines(): void {
    const now = this.#clock.monotonic();
    let aborted = false;
    for (const active of this.#active.values()) {
      const { state, observer, phase } = active;
      if (phase === "running" && now >= observer.began + slowAfter) this.#markSlow(active, now);
      if (phase === "stuck" || now < state.progress.deadline) continue;
      if (mustAbort(state)) {
        aborted = true;
        observer.count("timeouts");
        state.abort(new Error(`The run took longer than the controller's timeout of ${timeoutOf(this.#settings)}`));
      } else if (now >= state.progress.deadline + graceMs) this.#markStuck(active);
    }
    // However late this is, a function gets a turn of the event loop in which to obey.
    if (aborted) setImmediate(() => this.#checkDeadlines());
    else this.armTimer();
  }

  #markSlow(active: Active, now: number): void {
    const { state, observer } = active;
    const age = formatDuration(Math.floor((now - observer.began) / 1000) * 1000);
    let message = `The run has taken ${age} so far. It waits in ${state.progress.waitsIn}`;
    this.#setPhase(active, "slow");
    if (this.counts.running === 0 && !this.hasRoom) message += ". Slow runs now hold every worker, so other keys wait";
    state.log.warn({ cause: observer.report.cause, ...helpAt("slowreconcile") }, message);
    observer.count("slow");
    const object = this.#primary?.get(state.key);
    if (object) state.env.events.warning(object, "SlowReconcile", message);
  }

  #markStuck(active: Active): void {
    const { progress, log } = active.state;
    this.#setPhase(active, "stuck");
    if (progress.abandon) progress.abandon();
    else log.error(helpAt("slowreconcile"), `The run is stuck in ${progress.waitsIn}`);
  }

  #setPhase(active: Active, phase: Phase): void {
    this.counts[active.phase]--;
    this.counts[(active.phase = phase)]++;
    this.#onSlow();
  }
}

function mustAbort(state: ReconcileState): boolean {
  return state.progress.abandon !== undefined && !state.signal.aborted;
}

function timeoutOf({ timeout }: Settings): string {
  return timeout < 1000 ? `${timeout} ms` : formatDuration(timeout);
}
