// The public class. It collects what set-up registers, then builds the parts and owns their order:
//
//   start   cluster → elector and supervisor → servers → runnables and the campaign
//   stop    the campaign → runnables (the Lease is released once leader-only work has ended) → servers → cluster
import { AsyncLocalStorage } from "node:async_hooks";
import type { Logger as PinoLogger } from "pino";
import { Listeners, systemClock, unlessAborted } from "@keelson/api";
import type { Logger, Permission } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import type { WriteReport } from "@keelson/client";
import { storageMigration } from "./builtin/migration/runnable.ts";
import { ConnectedCluster } from "./cluster/cluster.ts";
import { parseAddress } from "./config/address.ts";
import { resolveOptions } from "./config/options.ts";
import type { ManagerOptions, ResolvedOptions } from "./config/options.ts";
import { Elector } from "./election/elector.ts";
import type { Candidacy } from "./election/elector.ts";
import { whyUnserved } from "./observability/inspection.ts";
import type { Inspection } from "./observability/inspection.ts";
import { createLogger } from "./observability/log.ts";
import { observeManager } from "./observability/metrics/manager.ts";
import { observeNamespaces } from "./observability/metrics/namespaces.ts";
import { observeProcess } from "./observability/metrics/process.ts";
import { createMetrics } from "./observability/metrics/registry.ts";
import { loadTracer } from "./observability/tracing/start.ts";
import { describe } from "./rbac/describe.ts";
import type { Description } from "./rbac/describe.ts";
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
import { allSpecs } from "./runnable/selection.ts";
import type { Registrations } from "./runnable/selection.ts";
import { register, specOf } from "./runnable/spec.ts";
import type { Addable } from "./runnable/spec.ts";
import type { StepInterceptor } from "./runnable/step.ts";
import { drain, statusOf, untilIdle } from "./runtime.ts";
import type { ManagerRuntime } from "./runtime.ts";
import { assertCheckName, checksOf } from "./servers/checks.ts";
import type { Probe } from "./servers/checks.ts";
import { publishable, serveExplain } from "./servers/explain.ts";
import { serveMetrics } from "./servers/metrics.ts";
import { serveProbes } from "./servers/probes.ts";
import { objectViews, runnableReports, summaryOf } from "./supervisor/reports.ts";
import { Supervisor } from "./supervisor/supervisor.ts";

/** The ports that a manager listens on. */
export interface Ports {
  /** The port of `/healthz` and `/readyz`, if they are on. */
  readonly probePort?: number;
  /** The port of `/metrics`, if it is on. */
  readonly metricsPort?: number;
  /** The port that `keelson explain` asks, if it is on. */
  readonly explainPort?: number;
}

/**
 * Runs runnables while their gates are open, and gives them a cluster, leadership, probes and metrics.
 *
 * @example
 * ```ts
 * const manager = new Manager({ name: "janitor", leaderElect: true });
 * manager.add(periodic("sweep", "5m", ({ log }) => log.info("Sweeping")));
 * await manager.run();
 * ```
 */
export class Manager implements ManagerHandle {
  /** The operator's logger. Set its `level` to change how much is logged. */
  readonly log: PinoLogger;
  /** The operator's metrics, to which you can add your own. */
  readonly metrics: Metrics = createMetrics();
  /** Resolves once its own ports are open and its runnables are free to start. Rejects if it cannot get that far. */
  readonly started: Promise<Ports>;
  readonly #given: ManagerOptions;
  readonly #options: ResolvedOptions;
  readonly #registrations: Registrations = { added: [], declaredOnly: [], permissions: [] };
  readonly #checks = { healthz: new Map<string, Check>(), readyz: new Map<string, Check>() };
  readonly #writeListeners = new Listeners<[WriteReport]>();
  readonly #logContext = new AsyncLocalStorage<Logger>();
  readonly #stopping = new AbortController();
  readonly #start = Promise.withResolvers<Ports>();
  /** Called last to first. */
  readonly #closers: (() => unknown)[] = [];
  #state: "new" | "starting" | "running" | "stopped" = "new";
  #runtime: ManagerRuntime | undefined;
  /** Counts the writes to its cluster, apart from those to the Lease. */
  #writes = 0;
  #interceptStep: StepInterceptor | undefined;
  #failure: { readonly error: unknown } | undefined;

  /** Checks the options. Nothing is opened before `run`. */
  constructor(options: ManagerOptions) {
    this.#given = options;
    this.#options = resolveOptions(options);
    this.log = createLogger({ level: this.#options.logLevel, destination: options.logDestination });
    this.started = this.#start.promise;
    // `run` reports the same error.
    this.started.catch(() => {});
    const migration = storageMigration(this.#options, this.#registrations);
    if (migration) this.add(migration);
  }

  /**
   * The operator's name, namespace and settings. Until it runs, a namespace that only the credentials can tell is given
   * as `NAME-system`.
   */
  get operator(): OperatorInfo {
    const { name, installName = name, namespace = `${installName}-system` } = this.#options;
    return this.#runtime?.description.operator ?? this.#operatorIn(namespace);
  }

  /** The flags that its runnables declare. */
  get flags(): NonNullable<Runnable["flags"]> {
    const specs = allSpecs(this.#registrations);
    return Object.fromEntries(specs.flatMap(({ runnable }) => Object.entries(runnable.flags ?? {})));
  }

  /**
   * Adds a runnable or a bare function. Once the manager has started, it may use only rights that were declared before,
   * as by `permit`.
   *
   * @example
   * ```ts
   * manager.add(mirrors);
   * manager.add(async ({ log }) => log.info("Runs on every replica"), { name: "hello", leader: false });
   * ```
   */
  add(runnable: Addable, options?: AddOptions): Runnable {
    if (this.#state === "stopped") throw new Error("The manager has stopped, so nothing can be added to it");
    if (this.#state === "running") return this.#runtime!.supervisor.registry.add(runnable, options);
    return register(this.#registrations.added, runnable, options);
  }

  /**
   * Removes a runnable, and resolves once it has stopped.
   *
   * @example
   * ```ts
   * const sweep = manager.add(periodic("sweep", "5m", ({ log }) => log.info("Sweeping")));
   * await manager.remove(sweep);
   * ```
   */
  async remove(runnable: Runnable): Promise<void> {
    if (this.#state === "running") return this.#runtime!.supervisor.registry.remove(runnable);
    const { added } = this.#registrations;
    added.splice(0, added.length, ...added.filter((spec) => spec.runnable !== runnable));
  }

  /**
   * Declares rights for every runnable to use. Given a runnable, or a controller's builder, it declares all that this
   * will need when it is added later.
   *
   * @example
   * ```ts
   * manager.permit({ kind: Secret, verbs: ["get"], namespace: ownNamespace, names: ["licence"] });
   * ```
   */
  permit(...permissions: readonly (Permission | Runnable | Required<Pick<Runnable, "name" | "declare">>)[]): void {
    if (this.#state !== "new") throw new Error("RBAC is computed from set-up, so call manager.permit before it runs");
    const { permissions: permitted, declaredOnly } = this.#registrations;
    for (const each of permissions) {
      if ("verbs" in each) permitted.push(each);
      else if ("run" in each) declaredOnly.push(specOf(each));
      else declaredOnly.push(specOf({ name: each.name, declare: (on) => each.declare(on), run: async () => {} }));
    }
  }

  /**
   * Adds a liveness check. It should fail only for what a restart can cure.
   *
   * @example
   * ```ts
   * manager.healthz("worker", () => {
   *   if (worker.threadId === -1) throw new Error("the worker thread has exited");
   * });
   * ```
   */
  healthz(name: string, check: Check): void {
    this.#addCheck("healthz", name, check);
  }

  /**
   * Adds a readiness check.
   *
   * @example
   * ```ts
   * manager.readyz("backend", async (signal) => {
   *   const reply = await fetch("http://backend/healthz", { signal });
   *   if (!reply.ok) throw new Error(`the backend answers ${reply.status}`);
   * });
   * ```
   */
  readyz(name: string, check: Check): void {
    this.#addCheck("readyz", name, check);
  }

  /**
   * What the runnables that are switched on need from a cluster.
   *
   * @example
   * ```ts
   * const { rules, webhooks } = manager.describe();
   * ```
   */
  describe(): Description {
    return this.#runtime?.description ?? describe(this.#registrations, this.#options, this.operator);
  }

  /**
   * What it is doing now, with what its runnables know of `subject`.
   *
   * @example
   * ```ts
   * const waiting = manager.inspect().runnables.filter(({ state }) => state === "waiting");
   * ```
   */
  inspect(subject?: Subject): Inspection {
    const live = this.#stopping.signal.aborted ? "stopping" : "running";
    return {
      operator: this.#options.name,
      state: this.#state === "running" ? live : this.#state === "stopped" ? "stopped" : "new",
      ...(this.#runtime ? statusOf(this.#runtime) : { leading: false, gates: [], watches: [] }),
      runnables: this.#runtime ? runnableReports(this.#runtime.supervisor, subject) : [],
      unserved: whyUnserved(this.#runtime?.cluster.cache.namespaces, subject?.namespace),
    };
  }

  /** Calls `listener` for every write to its cluster, those to the Lease included. Returns a function that ends it. */
  onWrite(listener: (report: WriteReport) => void): () => void {
    return this.#writeListeners.add(listener);
  }

  /** @internal Puts a test tool between each `ctx.step` and its function. Call it before `run`. */
  interceptSteps(interceptor: StepInterceptor): void {
    if (this.#state !== "new") throw new Error("Call manager.interceptSteps before it runs");
    this.#interceptStep = interceptor;
  }

  /**
   * Resolves once the watches hold everything written so far, nothing is about to start or stop, no request is under
   * way and no inspector is busy. Work that waits for a timer does not count. Rejects if the manager stops first.
   *
   * @example
   * ```ts
   * await manager.settled(AbortSignal.timeout(30_000));
   * ```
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
      await unlessAborted(this.started, until.signal);
      await untilIdle(this.#runtime!, () => this.#writes, until.signal);
    } finally {
      for (const each of [signal, stopping]) each?.removeEventListener("abort", giveUp);
    }
  }

  /** The logger of the runnable or reconcile that started the calling code, if one did. */
  attributedLog(): Logger | undefined {
    return this.#logContext.getStore();
  }

  /**
   * Begins an orderly stop, after which `run` resolves.
   *
   * @example
   * ```ts
   * manager.stop("the migration is complete");
   * ```
   */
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
   *
   * @example
   * ```ts
   * const stop = new AbortController();
   * process.once("SIGTERM", () => stop.abort("SIGTERM"));
   * await manager.run(stop.signal);
   * ```
   */
  async run(signal?: AbortSignal): Promise<void> {
    if (this.#state !== "new") throw new Error("A manager runs only once. Make a new one");
    this.#state = "starting";
    const onAbort = (): void => this.stop(reasonOf(signal!));
    if (signal?.aborted) onAbort();
    signal?.addEventListener("abort", onAbort);
    try {
      await this.#logContext.run(this.log, () => this.#serve());
    } catch (error) {
      this.#failure ??= { error };
      this.#stopping.abort();
      this.#start.reject(error);
    } finally {
      signal?.removeEventListener("abort", onAbort);
      await this.#close();
      this.#state = "stopped";
    }
    if (this.#failure) throw this.#failure.error;
    this.log.info("Stopped");
  }

  async #serve(): Promise<void> {
    const stopping = this.#stopping.signal;
    const runtime = await this.#connect();
    this.#runtime = runtime;
    const ports = await this.#listen(runtime);
    this.#state = "running";
    // At once, so that nothing starts between the order to stop and its effect.
    const drained = new Promise<void>((resolve) => {
      if (stopping.aborted) resolve();
      else stopping.addEventListener("abort", () => resolve(drain(runtime)));
    });
    if (!stopping.aborted) {
      const { name, namespace, dryRun } = this.operator;
      this.log.info({ operator: name, ownNamespace: namespace, ...ports, ...(dryRun && { dryRun }) }, "Started");
      try {
        runtime.supervisor.start();
        runtime.elector?.start((of) => runtime.supervisor.leaderWorkEnded(of));
      } catch (error) {
        this.fail(error);
      }
    }
    this.#start.resolve(ports);
    await drained;
  }

  async #connect(): Promise<ManagerRuntime> {
    const { log, metrics } = this;
    const { env, clock, connectionClock } = this.#given;
    const options = this.#options;
    const tracer = await loadTracer();
    const settings = { options, env, log, metrics, tracer, clock: connectionClock ?? systemClock };
    const cluster = await ConnectedCluster.connect(settings, options);
    this.#closers.push(() => cluster.close());
    const description = describe(this.#registrations, options, this.#operatorIn(cluster.namespace));
    const elector = options.leaderElect ? await this.#candidacy(cluster) : undefined;
    cluster.client.onWrite((report) => {
      if (report.request.kind !== Lease || report.request.name !== elector?.lease.name) this.#writes++;
      this.#writeListeners.emit(report);
    });
    const supervisor = new Supervisor({
      cluster,
      description,
      registrations: this.#registrations,
      leadership: elector,
      election: elector?.peers,
      log,
      metrics,
      logContext: this.#logContext,
      clock: clock ?? systemClock,
      flags: () => this.#flagValues(),
      manager: this,
      interceptStep: this.#interceptStep,
      tracer,
    });
    return { description, cluster, elector, supervisor };
  }

  async #candidacy(cluster: ConnectedCluster): Promise<Candidacy> {
    const { log, metrics } = this;
    if (!this.#options.activeActive) return new Elector(cluster, this.#options, log);
    const { Group } = await import("./election/active/group.ts");
    const unspread = allSpecs(this.#registrations).flatMap(({ name, spread }) => (spread === false ? [name] : []));
    return new Group(cluster, this.#options, { log, metrics, unspread, fail: (error) => this.fail(error) });
  }

  /** Publishes the manager's metrics, and opens its own ports. */
  async #listen(runtime: ManagerRuntime): Promise<Ports> {
    const { log, metrics } = this;
    const { cluster, elector, supervisor } = runtime;
    const { client, clock } = cluster;
    const { metricsBindAddress, metricsSecure: secure, explainPort, healthProbeBindAddress: address } = this.#options;
    this.#closers.push(
      observeProcess(metrics, log),
      observeManager(metrics, elector?.lease.name, () => ({
        ...statusOf(runtime),
        runnables: [...supervisor.registry.all].map(summaryOf),
        leaseFailing: elector?.failing ?? false,
      })),
    );
    if (cluster.cache.namespaces) this.#closers.push(observeNamespaces(metrics, cluster.cache.namespaces));

    const ports: { -readonly [Name in keyof Ports]: Ports[Name] } = {};
    const opened = (name: keyof Ports, server: { port?: number; close(this: void): Promise<void> }): void => {
      this.#closers.push(server.close);
      ports[name] = server.port;
    };
    if (parseAddress(metricsBindAddress)) {
      const served = { address: metricsBindAddress, secure, operator: this.#given };
      opened("metricsPort", await serveMetrics({ ...served, metrics, client, clock, log }));
    }
    const inspect = (subject?: Subject): Inspection => publishable(this.inspect(subject));
    const details = { views: () => objectViews(supervisor), sizes: () => cluster.cache.sizes() };
    if (explainPort) opened("explainPort", await serveExplain({ port: explainPort, inspect, ...details, log }));
    // Last, so that no probe is answered before the runnables' checks are there.
    if (parseAddress(address)) {
      const healthz = (): Map<string, Check> => checksOf("healthz", runtime, this.#checks.healthz);
      const readyz = (): Map<string, Check> => checksOf("readyz", runtime, this.#checks.readyz);
      opened("probePort", await serveProbes({ address, healthz, readyz, clock, log }));
    }
    return ports;
  }

  /** Closes everything, whatever fails. */
  async #close(): Promise<void> {
    for (const close of this.#closers.splice(0).toReversed()) {
      try {
        await close();
      } catch (error) {
        this.log.warn({ err: error }, "Something did not close cleanly");
      }
    }
  }

  #operatorIn(namespace: string): OperatorInfo {
    const { name, installName, watchNamespaces, watchLabelSelector, dryRun, installs } = this.#options;
    const { webhookPort, webhookCertPath, webhookCertName, webhookCertKey } = this.#options;
    const webhooks = { webhookPort, webhookCertPath, webhookCertName, webhookCertKey };
    const { watchNamespaceSelector } = this.#options;
    const watched = { watchNamespaces, watchNamespaceSelector, watchLabelSelector };
    return { name, installName, namespace, ...watched, dryRun, installs, ...webhooks };
  }

  #flagValues(): RunContext["flags"] {
    const given = this.#given.flags ?? {};
    const declared = Object.entries(this.flags).map(([name, flag]) => [name, given[name] ?? flag.default] as const);
    return { ...given, ...Object.fromEntries(declared) };
  }

  #addCheck(probe: Probe, name: string, check: Check): void {
    assertCheckName(probe, name, this.#checks[probe]);
    this.#checks[probe].set(name, check);
  }
}

function reasonOf({ reason }: AbortSignal): string {
  return reason instanceof Error ? reason.message : String(reason);
}
