import { aborted, formatKey, Pace, sleep } from "@keelson/api";
import type { Inspector, RunContext, Subject } from "@keelson/manager";
import { Backoff } from "./rate-limiter.ts";
import { Claims } from "../sharding/claims.ts";
import { Dependencies } from "../triggers/dependencies.ts";
import { Fights } from "../observe/hot-loop.ts";
import { FoundKinds } from "../triggers/dynamic-watches.ts";
import { Journal } from "../observe/history.ts";
import { KeyCollector } from "./key-collector.ts";
import { followSource } from "../triggers/sources.ts";
import { Kept } from "../runnables/registry.ts";
import { decodeKey, encodeKey } from "../types/keys.ts";
import { controllerMetrics } from "../observe/metrics.ts";
import { Orphans } from "../observe/orphans.ts";
import { Ownership } from "../ownership/ownership.ts";
import { settingsOf } from "../spec/spec.ts";
import type { Handler, Plan } from "../spec/spec.ts";
import { Queue } from "./queue.ts";
import type { Item, Priority } from "./queue.ts";
import { Recent } from "../util/bounded-map.ts";
import { reconcileKey } from "../reconcile/reconcile.ts";
import type { ControllerReport, ObjectReport } from "../types/report.ts";
import { Run } from "../state/state.ts";
import { Schemas } from "../schema/schemas.ts";
import type { Services, Wake } from "../services.ts";
import type { Ending } from "../status/draft.ts";
import { outwait } from "../stuck-run.ts";
import { reportUnknownShards } from "../sharding/unknown-shards.ts";
import { Watches } from "../triggers/watches.ts";
import { Workers } from "./workers.ts";

/** Writes whose echo is recognised. An echo that comes later than this many writes only costs a run. */
const writesRemembered = 5000;

const retryCause = "a retry";

/** Runs the controller that a plan describes, until it is told to stop and its runs have ended. */
export async function runController(plan: Plan, reconcile: Handler, context: RunContext): Promise<void> {
  await new Controller(plan, reconcile, context).run();
}

/** Hands keys from the queue to workers. */
class Controller implements Inspector {
  readonly #services: Services;
  readonly #queue: Queue;
  readonly #backoff: Backoff;
  readonly #journal = new Journal();
  readonly #workers: Workers;
  readonly #collector: KeyCollector | undefined;
  readonly #working = new Set<Promise<void>>();
  #started = false;
  /** Backlogs that are still being queued. */
  #adding = 0;
  /** Changes that concern every key: the one being queued, and one that stands for all since. */
  readonly #forAll: Wake[] = [];
  #scheduled = false;
  /** Runs that have been reported, and only wait for their function to return. */
  #abandoned = 0;

  constructor(plan: Plan, reconcile: Handler, context: RunContext) {
    const { clock, name } = context;
    const settings = settingsOf(plan);
    const ownership = new Ownership(plan, settings.ownership, context);
    const dependencies = new Dependencies();
    const wake = (key: string, why: Wake): void => this.#wake(key, why);
    const watches = new Watches(plan, context, ownership, dependencies, {
      one: wake,
      all: (why) => void this.#wakeAll(why),
      forgetWrites: () => [this.#services.authors, this.#services.applied].forEach((each) => each.clear()),
    });
    this.#backoff = new Backoff(settings.retry, clock);
    this.#workers = new Workers(context, settings, () => this.#schedule());
    this.#queue = new Queue(clock, () => {
      this.#services.metrics.counts.adds++;
      this.#schedule();
    });
    this.#services = {
      plan,
      settings,
      reconcile,
      context,
      ownership,
      dependencies,
      watches,
      wake,
      foundKinds: new FoundKinds(context, watches, () => this.#services.metrics.counts.discoveryErrors++),
      schemas: new Schemas(plan, context),
      kept: new Kept(context, plan.name, wake),
      claims: Claims.of(plan, context),
      fights: new Fights(clock),
      orphans: new Orphans(context),
      metrics: controllerMetrics(context.metrics, {
        name,
        workers: settings.workers,
        queue: this.#queue,
        runs: this.#workers,
      }),
      authors: new Recent(writesRemembered),
      applied: new Recent(writesRemembered),
      gathered: new Map(),
    };
    if (!plan.primary)
      this.#collector = new KeyCollector(this.#services, (key) => this.#queue.stateOf(key) === undefined);
  }

  async run(): Promise<void> {
    const { plan, context, watches, dependencies, kept, metrics } = this.#services;
    const force = (): void => this.#workers.abort(context.forceSignal.reason);
    context.forceSignal.addEventListener("abort", force);
    context.expose(this);
    try {
      await watches.start();
      this.#services.claims?.start(this.#services);
      void reportUnknownShards(this.#services);
      await this.#addAll(watches.keysAtStart(), { cause: "start-up", priority: "backlog" });
      this.#started = true;
      // A source that ignores the signal must not hold up the stop, so none is waited for.
      const wakeAll = (): Promise<void> => this.#addAll(watches.eachKey(), { cause: "a source", priority: "backlog" });
      for (const source of plan.sources) void followSource(source, this.#services, wakeAll);
      await Promise.all([this.#resync(), aborted(context.signal)]);
    } catch (error) {
      if (!context.signal.aborted) throw error;
    } finally {
      await Promise.all(this.#working);
      context.forceSignal.removeEventListener("abort", force);
      this.#queue.cancelTimers();
      dependencies.clear();
      metrics.close();
      this.#services.claims?.close();
      this.#services.orphans.close();
      await kept.close();
    }
  }

  busy(): boolean {
    const { fresh, backlog, running } = this.#queue.counts;
    // A run that has been given up on and reported is waited for no longer, nor are the keys that it keeps waiting.
    const ready = this.#workers.hasRoom ? fresh + backlog : 0;
    if (this.#services.watches.busy) return true;
    return !this.#started || this.#adding + this.#forAll.length + ready + running - this.#abandoned > 0;
  }

  stuck(): string | undefined {
    const { plan } = this.#services;
    const { stuck } = this.#workers.counts;
    const fixedKeys = !plan.primary && plan.sources.length === 0 && !plan.relations.some(({ map }) => map);
    const needed = Math.min(this.#workers.limit, fixedKeys ? new Set(plan.keys.map(encodeKey)).size : Infinity);
    if (stuck === 0 || stuck < needed) return undefined;
    const keys = this.#workers.reports.slice(0, 5).map(({ key }) => key);
    return `it can run nothing, since runs that ignore their timeout go on for ${keys.join(", ")}${stuck > 5 ? " and more" : ""}`;
  }

  inspect(subject?: Subject): ControllerReport | ObjectReport | undefined {
    const { plan, settings, fights, orphans, watches, context } = this.#services;
    if (!subject) {
      const { fresh, backlog, running, delayed } = this.#queue.counts;
      const counts = { workers: settings.workers, running, queued: fresh + backlog, delayed };
      return {
        type: "controller",
        ...counts,
        slow: this.#workers.reports.filter(({ state }) => state !== "running"),
        fights: fights.reports,
        orphans: orphans.reports,
        runs: [...this.#journal.latest],
      };
    }
    const { primary } = plan;
    const [name, ...group] = subject.kind.toLowerCase().split(".");
    const matches = primary
      ? [primary.kind.toLowerCase(), primary.plural].includes(name!) && [primary.group, ""].includes(group.join("."))
      : subject.kind === plan.name;
    if (!matches) return undefined;
    const candidates = [watches.keyOf(subject), encodeKey({ name: subject.name })];
    const id = candidates.find(
      (key) =>
        this.#workers.runOf(key) ||
        this.#journal.runsOf(key).length + orphans.of(key).length > 0 ||
        watches.primary?.get(decodeKey(key)),
    );
    if (id === undefined) return undefined;
    const state = this.#queue.stateOf(id) ?? "on a change";
    const next = typeof state === "number" ? new Date(context.clock.now() + state).toISOString() : state;
    const key = formatKey(decodeKey(id));
    return {
      type: "object",
      key,
      next,
      failures: this.#backoff.failures(id),
      active: this.#workers.reportOf(id),
      orphans: orphans.of(id),
      runs: this.#journal.runsOf(id),
    };
  }

  #wake(key: string, wake: Wake): void {
    const { authors } = this.#services;
    if (wake.write !== undefined) {
      if (authors.get(wake.write) === key) return;
      // The echo of a write can arrive before its reply.
      const heard = this.#workers.runOf(key)?.heard;
      if (heard && heard.length < writesRemembered) return void heard.push(wake);
    }
    this.#queue.addAfter(key, this.#backoff.pauseFor(key), wake.cause, wake.priority);
    if (wake.priority === "fresh" && this.#queue.stateOf(key) === "queued") this.#services.dependencies.dropReads(key);
  }

  async #wakeAll(wake: Wake): Promise<void> {
    const wakes = this.#forAll;
    if (wakes.length === 2) wakes[1] = { cause: wake.cause, priority: "fresh" };
    else if (wakes.push(wake) === 1) {
      for (; wakes[0]; wakes.shift()) await this.#addAll(this.#services.watches.eachKey(), wakes[0]);
    }
  }

  async #addAll(keys: Iterable<string>, wake: Wake): Promise<void> {
    // A key that comes again may have run meanwhile.
    const seen = new Set<string>();
    const pace = new Pace();
    this.#adding++;
    try {
      for (const key of keys) {
        if (!seen.has(key)) this.#wake(key, wake);
        seen.add(key);
        if (pace.due) await pace.rest();
        if (this.#services.context.signal.aborted) return;
      }
    } finally {
      this.#adding--;
    }
  }

  /** Runs start from the event loop, so that a backlog of runs that need no I/O cannot keep it from its other work. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => void this.#startRuns());
  }

  async #startRuns(): Promise<void> {
    const { signal } = this.#services.context;
    const ready = (): boolean => !signal.aborted && this.#workers.hasRoom && this.#queue.ready > 0;
    for (const pace = new Pace(); ready() && !pace.due;) {
      const work = this.#work(this.#queue.take()!).finally(() => this.#working.delete(work));
      this.#working.add(work);
      // Lets the run go as far as it can without I/O, so that its time counts towards this slice.
      await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    }
    this.#workers.watch();
    this.#scheduled = false;
    if (ready()) this.#schedule();
  }

  async #work({ key, cause, priority, since }: Item): Promise<void> {
    const { context, dependencies, metrics, authors } = this.#services;
    const run = new Run(this.#services, key);
    const { startedAt, began } = this.#workers.add(run, cause);
    const attempt = { failures: this.#backoff.failures(key), backlog: priority === "backlog" };
    if (cause !== retryCause) this.#backoff.interrupt(key);

    const ending = await reconcileKey(run, attempt);

    dependencies.replace(key, run.undos);
    if (ending) {
      const seconds = (context.clock.monotonic() - began) / 1000;
      const { reads, writes } = run;
      const when = new Date(startedAt).toISOString();
      this.#journal.record(key, { key: formatKey(run.key), cause, startedAt: when, seconds, reads, writes, ...ending });
      metrics.observe((began - since) / 1000, seconds);
      this.#requeue(run, ending, priority);
    } else this.#backoff.reset(key);
    if (run.progress.abandoned) await outwait(run, attempt, (by) => (this.#abandoned += by));
    this.#workers.delete(key);
    for (const wake of run.heard) if (authors.get(wake.write!) !== key) this.#queue.add(key, wake.cause, wake.priority);
    this.#queue.done(key, this.#backoff.pauseFor(key));
    this.#collector?.ran(key, ending?.result === "waiting");
    this.#schedule();
  }

  #requeue({ id, requeueAfter }: Run, { result }: Ending, priority: Priority): void {
    const { counts } = this.#services.metrics;
    const failed = result === "failed" || result === "retry";
    if (failed) this.#queue.addAfter(id, this.#backoff.fail(id), retryCause, priority);
    else {
      this.#backoff.reset(id);
      if (requeueAfter !== undefined) this.#queue.addAfter(id, requeueAfter, "requeueAfter", "fresh");
    }

    if (failed || requeueAfter !== undefined) counts.retries++;
    if (result === "stalled") counts.terminal++;
    if (result === "failed" || result === "stalled") {
      counts.errors++;
      counts.error++;
    } else if (result === "retry") counts.requeue++;
    else counts[requeueAfter === undefined ? "success" : "requeue_after"]++;
  }

  async #resync(): Promise<void> {
    const { context, settings } = this.#services;
    for (;;) {
      await sleep(context.clock, settings.resync * (0.9 + 0.2 * Math.random()), context.signal);
      if (context.signal.aborted) return;
      await this.#collector?.collect();
      await this.#addAll(this.#services.watches.eachKey(), { cause: "resync", priority: "backlog" });
    }
  }
}
