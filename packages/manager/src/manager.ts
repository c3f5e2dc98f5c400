import { AsyncLocalStorage } from "node:async_hooks";
import type { Logger as PinoLogger } from "pino";
import { aborted, systemClock } from "@keelson/api";
import type { Logger, Permission } from "@keelson/api";
import type { WriteReport } from "@keelson/client";
import { describe } from "./rbac/describe.ts";
import type { Description, Plan } from "./rbac/describe.ts";
import { builtInChecks } from "./servers/checks.ts";
import type { Inspection } from "./observability/inspection.ts";
import { createLogger } from "./observability/log.ts";
import { enlist, memberOf, withDescendants } from "./runnable/spec.ts";
import type { Addable } from "./runnable/spec.ts";
import { createMetrics } from "./observability/metrics/registry.ts";
import { resolveOptions } from "./config/options.ts";
import type { ManagerOptions, ResolvedOptions } from "./config/options.ts";
import type {
  AddOptions,
  Check,
  ManagerHandle,
  Metrics,
  OperatorInfo,
  RunContext,
  Runnable,
  Subject,
} from "./runnable/runnable.ts";
import { Session } from "./runtime.ts";
import type { Ports } from "./runtime.ts";

/** Runs runnables while their gates are open, and gives them a cluster, leadership, probes and metrics. */
export class Manager implements ManagerHandle {
  readonly log: PinoLogger;
  readonly metrics: Metrics = createMetrics();
  /** Resolves once its own ports are open and its runnables are free to start. Rejects if it cannot get that far. */
  readonly started: Promise<Ports>;
  readonly #given: ManagerOptions;
  readonly #options: ResolvedOptions;
  readonly #plan: Plan = { added: [], later: [], permissions: [] };
  readonly #checks = { healthz: new Map<string, Check>(), readyz: new Map<string, Check>() };
  readonly #writeListeners = new Set<(report: WriteReport) => void>();
  readonly #attribution = new AsyncLocalStorage<Logger>();
  readonly #stopping = new AbortController();
  readonly #start = Promise.withResolvers<Ports>();
  #state: "new" | "starting" | "running" | "stopped" = "new";
  #session: Session | undefined;
  #failure: { readonly error: unknown } | undefined;

  /** Checks the options. Nothing is opened before `run`. */
  constructor(options: ManagerOptions) {
    this.#given = options;
    this.#options = resolveOptions(options);
    this.log = createLogger({ level: this.#options.logLevel, destination: options.logDestination });
    this.started = this.#start.promise;
    // `run` reports the same error.
    this.started.catch(() => {});
  }

  /** Until it runs, a namespace that only the credentials can tell is given as `NAME-system`. */
  get operator(): OperatorInfo {
    const { name, namespace = `${name}-system` } = this.#options;
    return this.#session?.description.operator ?? this.#operatorIn(namespace);
  }

  /** The flags that its runnables declare. */
  get flags(): NonNullable<Runnable["flags"]> {
    const members = withDescendants([...this.#plan.added, ...this.#plan.later]);
    return Object.fromEntries(members.flatMap(({ runnable }) => Object.entries(runnable.flags ?? {})));
  }

  /** Adds a runnable or a bare function. After start, what it declares must fit what was declared before. */
  add(runnable: Addable, options?: AddOptions): Runnable {
    if (this.#state === "stopped") throw new Error("The manager has stopped, so nothing can be added to it");
    if (this.#state === "running") return this.#session!.supervisor.roster.add(runnable, options);
    return enlist(this.#plan.added, runnable, options);
  }

  /** Resolves once the runnable has stopped. */
  async remove(runnable: Runnable): Promise<void> {
    if (this.#state === "running") return this.#session!.supervisor.roster.remove(runnable);
    const { added } = this.#plan;
    added.splice(0, added.length, ...added.filter((member) => member.runnable !== runnable));
  }

  /**
   * Declares rights for every runnable to use. Given a runnable, or a controller's builder, it declares all that this
   * will need when it is added later.
   */
  permit(...permissions: readonly (Permission | Runnable | Required<Pick<Runnable, "name" | "declare">>)[]): void {
    if (this.#state !== "new") throw new Error("RBAC is computed from set-up, so call manager.permit before it runs");
    for (const each of permissions) {
      if ("verbs" in each) this.#plan.permissions.push(each);
      else if ("run" in each) this.#plan.later.push(memberOf(each));
      else this.#plan.later.push(memberOf({ name: each.name, declare: (on) => each.declare(on), run: async () => {} }));
    }
  }

  /** Adds a liveness check. It should fail only for what a restart can cure. */
  healthz(name: string, check: Check): void {
    this.#addCheck("healthz", name, check);
  }

  /** Adds a readiness check. */
  readyz(name: string, check: Check): void {
    this.#addCheck("readyz", name, check);
  }

  /** What the runnables that are switched on need from a cluster. */
  describe(): Description {
    return this.#session?.description ?? describe(this.#plan, this.#options, this.operator);
  }

  /** What it is doing now, with what its runnables know of `subject`. */
  inspect(subject?: Subject): Inspection {
    const live = this.#stopping.signal.aborted ? "stopping" : "running";
    return {
      operator: this.#options.name,
      state: this.#state === "running" ? live : this.#state === "stopped" ? "stopped" : "new",
      ...(this.#session?.inspect(subject) ?? { leading: false, runnables: [], gates: [], watches: [] }),
    };
  }

  /** Hears of every write to its cluster, those to the Lease included. Returns a function that ends it. */
  onWrite(listener: (report: WriteReport) => void): () => void {
    const entry = (report: WriteReport): void => listener(report);
    this.#writeListeners.add(entry);
    return () => void this.#writeListeners.delete(entry);
  }

  /**
   * Resolves once the watches hold everything written so far, nothing is about to start or stop, no request is under
   * way and no inspector is busy. Work that waits for a timer does not count. Rejects if the manager stops first.
   */
  async settled(signal?: AbortSignal): Promise<void> {
    const until = new AbortController();
    const stopping = this.#stopping.signal;
    const giveUp = (): void => {
      if (signal?.aborted) until.abort(signal.reason);
      else if (stopping.aborted)
        until.abort(this.#failure?.error ?? new Error("The manager stopped before it settled"));
    };
    for (const each of [signal, stopping]) each?.addEventListener("abort", giveUp);
    try {
      giveUp();
      await Promise.race([this.started, aborted(until.signal)]);
      until.signal.throwIfAborted();
      await this.#session!.settled(until.signal);
    } finally {
      for (const each of [signal, stopping]) each?.removeEventListener("abort", giveUp);
    }
  }

  /** The logger of the run or reconcile that the caller descends from, if any. */
  attributedLog(): Logger | undefined {
    return this.#attribution.getStore();
  }

  /** Begins an orderly stop, after which `run` resolves. */
  stop(reason: string): void {
    if (this.#stopping.signal.aborted) return;
    this.log.info({ reason }, "Stopping");
    this.#stopping.abort();
  }

  /** Begins an orderly stop, after which `run` rejects with the first such error. */
  fail(error: unknown): void {
    if (this.#failure) return this.log.error({ err: error }, "A further failure");
    this.#failure = { error };
    this.stop(error instanceof Error ? error.message : String(error));
  }

  /**
   * Runs until `signal` is aborted, `stop` is called or a runnable fails, and settles once all has been closed. If it
   * rejects because a runnable will not stop, only the end of the process can stop that one. A manager runs once.
   */
  async run(signal?: AbortSignal): Promise<void> {
    if (this.#state !== "new") throw new Error("A manager runs only once. Make a new one");
    this.#state = "starting";
    const told = (): void => this.stop(reasonOf(signal!));
    if (signal?.aborted) told();
    signal?.addEventListener("abort", told);
    try {
      await this.#attribution.run(this.log, () => this.#serve());
    } catch (error) {
      this.#failure ??= { error };
      this.#stopping.abort();
      this.#start.reject(error);
    } finally {
      signal?.removeEventListener("abort", told);
      await this.#session?.close();
      this.#state = "stopped";
    }
    if (this.#failure) throw this.#failure.error;
    this.log.info("Stopped");
  }

  async #serve(): Promise<void> {
    const stopping = this.#stopping.signal;
    const session = (this.#session = await Session.open({
      clock: this.#given.clock ?? systemClock,
      connectionClock: this.#given.connectionClock ?? systemClock,
      options: this.#options,
      env: this.#given.env,
      plan: this.#plan,
      log: this.log,
      metrics: this.metrics,
      attribution: this.#attribution,
      checks: this.#checks,
      stopping,
      operatorIn: (namespace) => this.#operatorIn(namespace),
      flags: () => this.#flagValues(),
      inspect: (subject) => this.inspect(subject),
      wrote: (report) => this.#writeListeners.forEach((listener) => listener(report)),
      stop: (reason) => this.stop(reason),
      fail: (error) => this.fail(error),
    }));
    const ports = await session.listen();
    this.#state = "running";
    // At once, so that nothing starts between the order to stop and its effect.
    const drained = new Promise<void>((resolve) => {
      if (stopping.aborted) resolve();
      else stopping.addEventListener("abort", () => resolve(session.drain()));
    });
    if (!stopping.aborted) {
      const { name, namespace, dryRun } = this.operator;
      this.log.info({ operator: name, ownNamespace: namespace, ...ports, ...(dryRun && { dryRun }) }, "Started");
      try {
        session.begin();
      } catch (error) {
        this.fail(error);
      }
    }
    this.#start.resolve(ports);
    await drained;
  }

  #operatorIn(namespace: string): OperatorInfo {
    const { name, watchNamespaces, watchLabelSelector, dryRun, installs, webhookPort, webhookCertPath } = this.#options;
    return { name, namespace, watchNamespaces, watchLabelSelector, dryRun, installs, webhookPort, webhookCertPath };
  }

  #flagValues(): RunContext["flags"] {
    const given = this.#given.flags ?? {};
    const declared = Object.entries(this.flags).map(([name, flag]) => [name, given[name] ?? flag.default] as const);
    return { ...given, ...Object.fromEntries(declared) };
  }

  #addCheck(probe: "healthz" | "readyz", name: string, check: Check): void {
    if (!/^[\w.-]+$/.test(name))
      throw new Error(`A check's name is letters, digits, "_", "." and "-", unlike ${JSON.stringify(name)}`);
    if (this.#checks[probe].has(name) || (builtInChecks[probe] as readonly string[]).includes(name)) {
      throw new Error(`There is already a ${probe} check named "${name}"`);
    }
    this.#checks[probe].set(name, check);
  }
}

function reasonOf({ reason }: AbortSignal): string {
  return reason instanceof Error ? reason.message : String(reason);
}
