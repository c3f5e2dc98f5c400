import { formatDuration, formatKey } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import { defaultTimeout } from "../spec/spec.ts";
import type { Settings } from "../spec/spec.ts";
import type { ActiveRunReport } from "../types/report.ts";
import type { Run } from "../state/state.ts";

const slowAfter = 30_000;

/** How long a function has to obey its signal at the timeout, before the run is reported without it. */
const graceMs = 1000;

interface Active {
  readonly run: Run;
  readonly cause: string;
  readonly startedAt: number;
  readonly began: number;
  state: ActiveRunReport["state"];
}

/** The runs under way, and whether there is room for another. One timer watches them all for slowness and overruns. */
export class Workers {
  readonly #context: RunContext;
  readonly #settings: Settings;
  readonly #onSlow: () => void;
  readonly #active = new Map<string, Active>();
  readonly #counts = { running: 0, slow: 0, stuck: 0 };
  #cancelTimer: (() => void) | undefined;

  /** `onSlow` is called when a run may have given up its place. */
  constructor(context: RunContext, settings: Settings, onSlow: () => void) {
    this.#context = context;
    this.#settings = settings;
    this.#onSlow = onSlow;
  }

  /** How many runs are in each state. */
  get counts(): Readonly<Record<Active["state"], number>> {
    return this.#counts;
  }

  get size(): number {
    return this.#active.size;
  }

  /** The most runs at once, slow ones included. */
  get limit(): number {
    return this.#settings.workers + this.#settings.spareWorkers;
  }

  get hasRoom(): boolean {
    return this.#counts.running < this.#settings.workers && this.size < this.limit;
  }

  /** In seconds. */
  get ages(): number[] {
    const now = this.#context.clock.monotonic();
    return [...this.#active.values()].map(({ began }) => (now - began) / 1000);
  }

  get reports(): ActiveRunReport[] {
    return [...this.#active.keys()].map((key) => this.reportOf(key)!);
  }

  runOf(key: string): Run | undefined {
    return this.#active.get(key)?.run;
  }

  reportOf(key: string): ActiveRunReport | undefined {
    const active = this.#active.get(key);
    if (!active) return undefined;
    const { run, cause, state, startedAt, began } = active;
    return {
      key: formatKey(run.key),
      cause,
      state,
      startedAt: new Date(startedAt).toISOString(),
      seconds: (this.#context.clock.monotonic() - began) / 1000,
      reads: [...run.reads],
      writes: [...run.writes],
      waitsIn: run.progress.waitsIn,
    };
  }

  add(run: Run, cause: string): { startedAt: number; began: number } {
    const { clock } = this.#context;
    const active: Active = { run, cause, startedAt: clock.now(), began: clock.monotonic(), state: "running" };
    run.progress.deadline = active.began + Math.max(this.#settings.timeout, defaultTimeout);
    this.#active.set(run.id, active);
    this.#counts.running++;
    return active;
  }

  delete(key: string): void {
    this.#counts[this.#active.get(key)!.state]--;
    this.#active.delete(key);
    if (this.size > 0) return;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  /** Sets the timer, if a run needs it. Runs that end within their first turn of the event loop never do. */
  watch(): void {
    if (this.#cancelTimer || this.size === 0) return;
    const { clock } = this.#context;
    const now = clock.monotonic();
    // Nothing that begins from now on can be due sooner than this.
    let next = now + Math.min(slowAfter, this.#settings.timeout);
    for (const { run, state, began } of this.#active.values()) {
      if (state === "stuck") continue;
      if (state === "running") next = Math.min(next, began + slowAfter);
      next = Math.min(next, run.progress.deadline + (mustAbort(run) ? 0 : graceMs));
    }
    this.#cancelTimer = clock.after(next - now, () => {
      this.#cancelTimer = undefined;
      this.#look();
    });
  }

  /** Aborts every run, and names those that do not end. */
  abort(reason: unknown): void {
    for (const { run } of this.#active.values()) run.abort(reason);
    setImmediate(() => {
      for (const { run } of this.#active.values()) {
        if (!run.progress.giveUp && !run.progress.abandoned) continue;
        run.log.warn(`The controller must stop, but this run goes on. It waits in ${run.progress.waitsIn}`);
      }
    });
  }

  #look(): void {
    const now = this.#context.clock.monotonic();
    let aborted = false;
    for (const active of this.#active.values()) {
      const { run, state, began } = active;
      if (state === "running" && now >= began + slowAfter) this.#slow(active, now);
      if (state === "stuck" || now < run.progress.deadline) continue;
      if (mustAbort(run)) {
        aborted = true;
        run.services.metrics.counts.timeouts++;
        run.abort(new Error(`The run took longer than the controller's timeout of ${timeoutOf(this.#settings)}`));
      } else if (now >= run.progress.deadline + graceMs) this.#stuck(active);
    }
    // However late this is, a function gets a turn of the event loop in which to obey.
    if (aborted) setImmediate(() => this.#look());
    else this.watch();
  }

  #slow(active: Active, now: number): void {
    const { run, cause, began } = active;
    const age = formatDuration(Math.floor((now - began) / 1000) * 1000);
    let message = `The run has taken ${age} so far. It waits in ${run.progress.waitsIn}`;
    this.#move(active, "slow");
    if (this.#counts.running === 0 && !this.hasRoom) message += ". Slow runs now hold every worker, so other keys wait";
    run.log.warn({ cause }, message);
    run.services.metrics.counts.slow++;
    const object = run.services.watches.primary?.get(run.key);
    if (object) this.#context.events.warning(object, "SlowReconcile", message);
  }

  #stuck(active: Active): void {
    const { progress, log } = active.run;
    this.#move(active, "stuck");
    if (progress.giveUp) progress.giveUp();
    else log.error(`The run is stuck in ${progress.waitsIn}`);
  }

  #move(active: Active, state: Active["state"]): void {
    this.#counts[active.state]--;
    this.#counts[(active.state = state)]++;
    this.#onSlow();
  }
}

function mustAbort(run: Run): boolean {
  return run.progress.giveUp !== undefined && !run.signal.aborted;
}

function timeoutOf({ timeout }: Settings): string {
  return timeout < 1000 ? `${timeout} ms` : formatDuration(timeout);
}
