import type { AsyncLocalStorage } from "node:async_hooks";
import type { Clock, Kind, Logger, ReadDeclaration } from "@keelson/api";
import type { Cache } from "@keelson/cache";
import type { ApiRequest, Client } from "@keelson/client";
import type { AccessGuard } from "../rbac/guard.ts";
import type { Activity } from "../cluster/activity.ts";
import type { ResolvedOptions } from "../config/options.ts";
import type {
  Cluster,
  ClusterOptions,
  Election,
  EventRecorder,
  Inspector,
  Metrics,
  OperatorInfo,
  RunContext,
} from "../runnable/runnable.ts";
import type { Term } from "../election/fence.ts";

/** What the runs of one manager share. */
export interface Services {
  readonly options: ResolvedOptions;
  readonly operator: OperatorInfo;
  readonly client: Client;
  readonly cache: Cache;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly events: EventRecorder;
  readonly clock: Clock;
  readonly connectionClock: Clock;
  readonly activity: Activity;
  readonly election: Election | undefined;
  readonly attribution: AsyncLocalStorage<Logger>;
  flags(): RunContext["flags"];
  /** When the cache first asked for a list of this kind, on the monotonic clock. */
  firstListed(kind: Kind): number;
  connect(options: ClusterOptions): Promise<Cluster & { close(): Promise<void> }>;
}

/** What sets one run apart from others. */
export interface RunParts {
  readonly name: string;
  readonly bareName: string;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly forceSignal: AbortSignal;
  readonly reads: readonly ReadDeclaration[];
  readonly guard: AccessGuard;
  /** The spell of leadership that its writes depend on. */
  readonly term: Term | undefined;
  readonly manager: RunContext["manager"];
  readonly inspectors: Inspector[];
}

const readVerbs: ReadonlySet<string> = new Set(["get", "list", "watch"]);

/** Makes a run's context, and a function that lets go of all that the run took from it. */
export function createContext(services: Services, parts: RunParts): [RunContext, () => Promise<void>] {
  const { operator, activity, attribution } = services;
  const { name, log, signal, forceSignal, guard, term } = parts;
  const holds = new Set<{ release(): void }>();
  const clusters: { close(): Promise<void> }[] = [];
  let ended = false;

  function assertLive(): void {
    if (ended) throw new Error(`This run of "${name}" has ended, and its context with it`);
  }

  function hold<T extends { release(): void }>(take: () => T): T {
    assertLive();
    const taken = take();
    const release = taken.release.bind(taken);
    taken.release = () => {
      if (holds.delete(taken)) release();
    };
    holds.add(taken);
    return taken;
  }

  function bind(client: Client, check?: (request: ApiRequest) => void): Client {
    return activity.track(
      client.with({
        signal: forceSignal,
        dryRun: operator.dryRun || undefined,
        fieldManager: `${operator.name}/${parts.bareName}`.slice(0, 128),
        beforeSend(request) {
          check?.(request);
          if (term && !readVerbs.has(request.verb) && !term.holds()) throw term.ended.reason;
        },
      }),
    );
  }

  const shared = services.cache;
  const cache: Cache = {
    watch(declaration) {
      guard.read(declaration);
      return hold(() => shared.watch(declaration));
    },
    reader(declarations) {
      for (const each of declarations) guard.read(each);
      return hold(() => shared.reader(declarations));
    },
    status: () => shared.status(),
    catchUp: (until) => shared.catchUp(until),
  };
  let reader: RunContext["reader"] | undefined;

  const context: RunContext = {
    name,
    signal,
    forceSignal,
    operator,
    log,
    cache,
    client: bind(services.client, (request) => guard.request(request)),
    get reader() {
      return (reader ??= cache.reader(parts.reads));
    },
    metrics: services.metrics,
    events: services.events,
    clock: services.clock,
    flags: services.flags(),
    manager: parts.manager,
    election: services.election,
    async connect(options) {
      const cluster = await services.connect(options);
      if (ended) await cluster.close();
      assertLive();
      clusters.push(cluster);
      return { client: bind(cluster.client), cache: cluster.cache };
    },
    expose(inspector) {
      if (!ended) parts.inspectors.push(inspector);
    },
    attribute: (to, work) => attribution.run(to, work),
  };

  async function dispose(): Promise<void> {
    ended = true;
    parts.inspectors.length = 0;
    for (const each of holds) each.release();
    await Promise.allSettled(clusters.map((cluster) => cluster.close()));
  }

  return [context, dispose];
}
