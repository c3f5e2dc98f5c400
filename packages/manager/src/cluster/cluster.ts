// One cluster's client, cache and event recorder, made the same way for the operator's own cluster and for others.
// Connecting reads the credentials but asks nothing of the API server, which may be away.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { resourceName } from "@keelson/api";
import type { Clock, Kind, Logger } from "@keelson/api";
import { createCache, loadFollowingCache } from "@keelson/cache";
import { connect, countCalls } from "@keelson/client";
import type { Connection } from "@keelson/client";
import type { ManagerOptions, ResolvedOptions } from "../config/options.ts";
import { messageOf } from "../observability/error-message.ts";
import type { WatchReport } from "../observability/inspection.ts";
import { redactText } from "../observability/redact.ts";
import type { Tracer } from "../runnable/tracer.ts";
import type { Cluster, ClusterOptions, Metrics } from "../runnable/runnable.ts";
import { createRecorder } from "./recorder.ts";

/** What all the clusters of one manager are made with. */
interface ClusterSettings extends Pick<ManagerOptions, "env"> {
  readonly options: ResolvedOptions;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly tracer?: Tracer;
  readonly clock: Clock;
}

/** Which cluster to connect to, and what of it to watch. */
type ClusterScope = ClusterOptions &
  Partial<Pick<ResolvedOptions, "namespace" | "watchNamespaces" | "watchNamespaceSelector" | "watchLabelSelector">>;

/** A silence this long means that the API server was away. */
const outageAfter = 60_000;

export class ConnectedCluster implements Cluster {
  readonly client: Connection;
  readonly cache: ReturnType<typeof createCache>;
  readonly events: ReturnType<typeof createRecorder>;
  /** The operator's own. */
  readonly namespace: string;
  /** The clock of leases, watches and drains, which a test leaves running when it stops the runnables' clock. */
  readonly clock: Clock;
  /** Names this replica in Events and Leases. */
  readonly identity: string = `${hostname()}_${randomUUID()}`;
  /** The calls of runnables and of the recorder that have not returned. */
  readonly calls: { inFlight: number } = { inFlight: 0 };
  readonly #settings: ClusterSettings;
  readonly #firstLists = new Map<string, number>();
  /** Those that were connected through this one, each with a name for people. */
  readonly #remotes = new Map<ConnectedCluster, string>();
  /** When the API server last answered, and since when it has done so without an outage. */
  readonly #responses = { since: 0, last: -Infinity };
  #onClose: (() => void) | undefined;

  static async connect(settings: ClusterSettings, scope: ClusterScope): Promise<ConnectedCluster> {
    const { options, env, log, metrics, tracer, clock } = settings;
    const requests = metrics.counter({
      name: "rest_client_requests_total",
      help: "Requests to API servers, by status code, method and host.",
      labelNames: ["code", "method", "host"],
    });
    const latency = metrics.histogram({
      name: "rest_client_request_duration_seconds",
      help: "How long calls to API servers took, with their retries, by method and host. Watches are left out.",
      labelNames: ["verb", "host"],
      buckets: [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60],
    });
    const selector = scope.watchNamespaceSelector;
    const makeCache = selector ? await loadFollowingCache(selector) : createCache;
    let cluster: ConnectedCluster;
    const client = await connect({
      kubeconfig: scope.kubeconfig,
      context: scope.context,
      env,
      log,
      clock,
      userAgent: options.name,
      fieldManager: options.name,
      rateLimit: options.rateLimit,
      calls: {
        start: tracer && ((call) => tracer.request(call)),
        ended: (verb, host, seconds) => latency.observe({ verb, host }, seconds),
      },
      onResponse(response) {
        const code = Number(response.code) || undefined;
        requests.inc({ code: code ?? "<error>", method: response.method, host: response.host });
        if (code !== undefined && code < 500) cluster.#noteResponse();
      },
    });
    try {
      return (cluster = new ConnectedCluster(settings, scope, client, makeCache));
    } catch (error) {
      await client.close();
      throw error;
    }
  }

  private constructor(
    settings: ClusterSettings,
    scope: ClusterScope,
    client: Connection,
    makeCache: typeof createCache,
  ) {
    const { options: operator, log, metrics, clock } = settings;
    const { namespace = client.namespace, watchNamespaces, watchLabelSelector } = scope;
    this.#settings = settings;
    this.client = client;
    this.namespace = namespace;
    this.clock = clock;
    const notingLists = client.with({
      beforeSend: ({ verb, kind }) => {
        if (verb !== "list" || this.#firstLists.has(resourceName(kind))) return;
        this.#firstLists.set(resourceName(kind), clock.monotonic());
      },
    });
    this.cache = makeCache({ client: notingLists, log, clock, namespace, watchNamespaces, watchLabelSelector });
    const counted = countCalls(client, this.calls);
    this.events = createRecorder({ client: counted, log, metrics, clock, operator, identity: this.identity });
  }

  /** Milliseconds for which the API server has been answering without an outage. */
  get reachableFor(): number {
    const { since, last } = this.#responses;
    return this.clock.monotonic() - last > outageAfter ? 0 : last - since;
  }

  /** When the cache first asked for a list of this kind, on the monotonic clock. */
  firstListedAt(kind: Kind): number {
    return this.#firstLists.get(resourceName(kind)) ?? -Infinity;
  }

  /** Connects to another cluster, whose watches are reported with these until the caller closes it. */
  async connectRemote({ kubeconfig, context }: ClusterOptions): Promise<ConnectedCluster> {
    const name = context || kubeconfig;
    if (!name) throw new Error("Name the other cluster with a kubeconfig or a context");
    const scope = { kubeconfig: kubeconfig || this.#settings.options.kubeconfig, context };
    const remote = await ConnectedCluster.connect(this.#settings, scope);
    this.#remotes.set(remote, name);
    remote.#onClose = () => this.#remotes.delete(remote);
    return remote;
  }

  watchReports(): WatchReport[] {
    const own = this.cache.status().map(({ kind, error, ...status }) => ({
      ...status,
      resource: resourceName(kind),
      error: error && redactText(messageOf(error)),
    }));
    const remote = [...this.#remotes].flatMap(([cluster, name]) =>
      cluster.watchReports().map((watch) => ({ ...watch, name: `${watch.name} of ${name}` })),
    );
    return [...own, ...remote];
  }

  /** Closes every part, even if one fails. */
  close(): Promise<void> {
    this.#onClose?.();
    const withoutCache = this.events.close().finally(() => this.cache.close());
    return withoutCache.finally(() => this.client.close());
  }

  #noteResponse(): void {
    const now = this.clock.monotonic();
    if (now - this.#responses.last > outageAfter) this.#responses.since = now;
    this.#responses.last = now;
  }
}
