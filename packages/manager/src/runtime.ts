import type { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { resourceName, sleep, systemClock } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import { createCache } from "@keelson/cache";
import type { Cache } from "@keelson/cache";
import { connect } from "@keelson/client";
import type { Connection, WriteReport } from "@keelson/client";
import { Activity } from "./cluster/activity.ts";
import type { Services } from "./supervisor/context.ts";
import { describe, switchedOn } from "./rbac/describe.ts";
import type { Description, Plan } from "./rbac/describe.ts";
import { withDescendants } from "./runnable/spec.ts";
import { Elector } from "./election/elector.ts";
import { createRecorder } from "./cluster/recorder.ts";
import { checksOf } from "./servers/checks.ts";
import { parseAddress, serveExplain, serveMetrics, serveProbes } from "./servers/index.ts";
import { gateReports, runnableReports, stateOf, watchReports } from "./observability/inspection.ts";
import type { Inspection } from "./observability/inspection.ts";
import { observeProcess } from "./observability/metrics/process.ts";
import type { ResolvedOptions } from "./config/options.ts";
import type { Check, ClusterOptions, Metrics, OperatorInfo, RunContext, Subject } from "./runnable/runnable.ts";
import { Peers } from "./election/peers.ts";
import { Supervisor } from "./supervisor/supervisor.ts";
import { observeManager } from "./observability/metrics/manager.ts";

/** The ports that a manager listens on. */
export interface Ports {
  readonly probePort?: number;
  readonly metricsPort?: number;
  readonly explainPort?: number;
}

/** What a manager has before it runs. */
export interface Host {
  readonly options: ResolvedOptions;
  readonly env: Readonly<Record<string, string | undefined>> | undefined;
  readonly plan: Plan;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly clock: Clock;
  readonly connectionClock: Clock;
  readonly attribution: AsyncLocalStorage<Logger>;
  readonly checks: Record<"healthz" | "readyz", ReadonlyMap<string, Check>>;
  readonly stopping: AbortSignal;
  operatorIn(this: void, namespace: string): OperatorInfo;
  flags(this: void): RunContext["flags"];
  inspect(this: void, subject?: Subject): Inspection;
  wrote(this: void, report: WriteReport): void;
  stop(this: void, reason: string): void;
  fail(this: void, error: Error): void;
}

/** A silence this long means that the API server was away. */
const answerGap = 60_000;

/** A manager's time with a cluster: its connection, cache, election, servers and runnables. */
export class Session {
  readonly description: Description;
  readonly supervisor: Supervisor;
  readonly #host: Host;
  readonly #services: Services;
  readonly #elector: Elector | undefined;
  readonly #answers: Answers;
  /** The caches of other clusters, each with a name for people. */
  readonly #otherCaches = new Map<Cache, string>();
  /** Called last to first. */
  readonly #closers: (() => unknown)[] = [];

  /** Reads the credentials, but asks nothing of the API server, which may be away. */
  static async open(host: Host): Promise<Session> {
    const answers = { since: 0, last: -Infinity };
    const connection = await dial(host, host.options, (code) => {
      if (code === undefined || code >= 500) return;
      const now = host.connectionClock.monotonic();
      if (now - answers.last > answerGap) answers.since = now;
      answers.last = now;
    });
    try {
      return new Session(host, connection, answers);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(host: Host, connection: Connection, answers: Answers) {
    const { options, plan, log, connectionClock } = host;
    const operator = host.operatorIn(options.namespace ?? connection.namespace);
    const { namespace } = operator;
    this.#host = host;
    this.#answers = answers;
    this.description = describe(plan, options, operator);

    const identity = `${hostname()}_${randomUUID()}`;
    const activity = new Activity();
    const firstLists = new Map<string, number>();
    const cache = createCache({
      client: connection.with({
        beforeSend({ verb, kind }) {
          const resource = resourceName(kind);
          if (verb === "list" && !firstLists.has(resource)) firstLists.set(resource, connectionClock.monotonic());
        },
      }),
      log,
      clock: connectionClock,
      namespace,
      watchNamespaces: options.watchNamespaces,
      watchLabelSelector: options.watchLabelSelector,
    });
    const events = createRecorder({
      metrics: host.metrics,
      client: activity.track(connection),
      log,
      clock: connectionClock,
      operator,
      identity,
    });
    this.#closers.push(
      () => connection.close(),
      () => cache.close(),
      () => events.close(),
    );
    const lease = { ...options.lease, namespace: options.lease.namespace ?? namespace };
    const urgent = connection.with({ urgent: true });
    const sharded = options.watchLabelSelector !== undefined;
    const peers = options.leaderElect ? new Peers(lease, sharded, urgent, connectionClock) : undefined;
    this.#services = {
      ...host,
      operator,
      client: connection,
      cache,
      events,
      activity,
      election: peers,
      firstListed: (kind) => firstLists.get(resourceName(kind)) ?? -Infinity,
      connect: (where) => otherCluster(host, where, this.#otherCaches),
    };

    connection.onWrite((report) => {
      const { kind, name } = report.request;
      if (!(options.leaderElect && kind === Lease && name === lease.name)) activity.note();
      host.wrote(report);
    });
    if (peers) {
      const leaseLog = log.child({ lease: `${lease.namespace}/${lease.name}` });
      const parts = { client: urgent, log: leaseLog, clock: connectionClock };
      const leases = createCache({ ...parts, namespace });
      this.#closers.push(() => leases.close());
      const workEnded = (): Promise<unknown> => this.supervisor.leaderWorkEnded();
      this.#elector = new Elector({ ...parts, lease, identity, cache: leases, workEnded, peers });
    }
    this.supervisor = new Supervisor({
      services: this.#services,
      description: this.description,
      permitted: plan.permissions,
      declared: new Set(withDescendants([...plan.added, ...plan.later]).map(({ name }) => name)),
      elector: this.#elector,
      stop: host.stop,
      fail: host.fail,
    });
  }

  /** Opens the manager's own ports. */
  async listen(): Promise<Ports> {
    const { options, log, metrics, checks, stopping, inspect, connectionClock: clock } = this.#host;
    const { client, cache } = this.#services;
    const answers = this.#answers;
    const sources = {
      description: this.description,
      entries: this.supervisor.roster.entries,
      cache,
      stopping: () => stopping.aborted,
      answeringFor: () => (clock.monotonic() - answers.last > answerGap ? 0 : answers.last - answers.since),
    };
    const opened = async (server: Promise<{ port?: number; close(): Promise<void> }>): Promise<number | undefined> => {
      const listening = await server;
      this.#closers.push(() => listening.close());
      return listening.port;
    };
    const lease = options.leaderElect ? options.lease.name : undefined;
    this.#closers.push(
      observeProcess(metrics, log),
      observeManager(metrics, lease, () => ({
        ...this.#outline(),
        runnables: [...sources.entries].map((entry) => ({ name: entry.name, state: stateOf(entry) })),
        leaseFailing: this.#elector?.failing ?? false,
      })),
    );

    const ports: { -readonly [Name in keyof Ports]: Ports[Name] } = {};
    if (parseAddress(options.metricsBindAddress)) {
      const { metricsBindAddress: address, metricsSecure: secure } = options;
      ports.metricsPort = await opened(serveMetrics({ address, secure, metrics, client, clock, log }));
    }
    if (options.explainPort)
      ports.explainPort = await opened(serveExplain({ port: options.explainPort, inspect, log }));
    // Last, so that no probe is answered before the runnables' checks are there.
    if (parseAddress(options.healthProbeBindAddress)) {
      const healthz = (): Map<string, Check> => checksOf("healthz", sources, checks.healthz);
      const readyz = (): Map<string, Check> => checksOf("readyz", sources, checks.readyz);
      ports.probePort = await opened(
        serveProbes({ address: options.healthProbeBindAddress, healthz, readyz, clock, log }),
      );
    }
    return ports;
  }

  /** Starts the runnables and the election. */
  begin(): void {
    this.supervisor.roster.fill(switchedOn(this.#host.plan, this.#host.options));
    this.#elector?.start();
  }

  /** Stops the runnables. The Lease is renewed while leader work drains, and released as soon as it has. */
  async drain(): Promise<void> {
    const elector = this.#elector;
    elector?.retire();
    await Promise.all([
      this.supervisor.shutDown(),
      this.supervisor.leaderWorkEnded().then((release) => elector?.close({ release })),
    ]);
  }

  /** Closes everything, whatever fails. */
  async close(): Promise<void> {
    for (const close of this.#closers.splice(0).toReversed()) {
      try {
        await close();
      } catch (error) {
        this.#host.log.warn({ err: error }, "Something did not close cleanly");
      }
    }
  }

  inspect(subject?: Subject): Omit<Inspection, "operator" | "state"> {
    return { ...this.#outline(), runnables: runnableReports(this.supervisor, subject) };
  }

  /** Resolves after a whole catch-up of the watches during which nothing else happened. */
  async settled(signal: AbortSignal): Promise<void> {
    const { activity, cache } = this.#services;
    const busy = (): boolean => this.supervisor.busy || activity.calls > 0 || (this.#elector?.deciding ?? false);
    for (;;) {
      signal.throwIfAborted();
      if (busy()) {
        // Real time: a test may hold the other clocks still.
        await sleep(systemClock, 5, signal);
        continue;
      }
      const before = activity.count;
      await cache.catchUp(signal);
      await new Promise(setImmediate);
      if (!busy() && activity.count === before) return;
    }
  }

  #outline(): Pick<Inspection, "leading" | "gates" | "watches"> {
    return {
      leading: this.#elector?.gate.isOpen ?? true,
      gates: gateReports(this.supervisor, this.#elector?.gate),
      watches: [
        ...watchReports(this.#services.cache),
        ...[...this.#otherCaches].flatMap(([cache, cluster]) =>
          watchReports(cache).map((watch) => ({ ...watch, name: `${watch.name} of ${cluster}` })),
        ),
      ],
    };
  }
}

/** When the API server last answered, and since when it has done so without a gap. */
interface Answers {
  since: number;
  last: number;
}

function dial(host: Host, where: ClusterOptions, heard?: (code: number | undefined) => void): Promise<Connection> {
  const { options, env, log, metrics, connectionClock } = host;
  const requests = metrics.counter({
    name: "rest_client_requests_total",
    help: "Requests to API servers, by status code, method and host.",
    labelNames: ["code", "method", "host"],
  });
  return connect({
    kubeconfig: where.kubeconfig,
    context: where.context,
    env,
    log,
    clock: connectionClock,
    userAgent: options.name,
    fieldManager: options.name,
    rateLimit: options.rateLimit,
    onResponse(response) {
      const code = Number(response.code) || undefined;
      requests.inc({ code: code ?? "<error>", method: response.method, host: response.host });
      heard?.(code);
    },
  });
}

async function otherCluster(
  host: Host,
  where: ClusterOptions,
  caches: Map<Cache, string>,
): ReturnType<Services["connect"]> {
  if (!where.kubeconfig && !where.context) throw new Error("Name the other cluster with a kubeconfig or a context");
  const client = await dial(host, { ...where, kubeconfig: where.kubeconfig || host.options.kubeconfig });
  const cache = createCache({ client, log: host.log, clock: host.connectionClock, namespace: client.namespace });
  caches.set(cache, (where.context || where.kubeconfig)!);
  return {
    client,
    cache,
    async close() {
      caches.delete(cache);
      cache.close();
      await client.close();
    },
  };
}
