import type { Cache } from "@keelson/cache";
import { countCalls } from "@keelson/client";
import type { ApiRequest, Client } from "@keelson/client";
import type { ConnectedCluster } from "../cluster/cluster.ts";
import type { RunContext } from "../runnable/runnable.ts";
import type { Execution, SupervisorOptions } from "./state.ts";

const readVerbs: ReadonlySet<string> = new Set(["get", "list", "watch"]);

/**
 * Makes an execution's context, and a function that releases all that was acquired from it. Its clients send nothing once
 * `forceSignal` is aborted, and no write once the fence is invalid.
 */
export function createContext(
  {
    cluster,
    description,
    metrics,
    clock,
    flags,
    election,
    leadership,
    logContext,
    interceptStep,
    tracer,
  }: SupervisorOptions,
  { managed, stop, force, fence, inspectors }: Execution,
  manager: RunContext["manager"],
): [RunContext, () => Promise<void>] {
  const { operator } = description;
  const { name, log, guard } = managed;
  const handles = new Set<{ release(): void }>();
  const remotes: ConnectedCluster[] = [];
  let ended = false;

  function assertLive(): void {
    if (ended) throw new Error(`This run of "${name}" has ended, and its context with it`);
  }

  function track<T extends { release(): void }>(acquire: () => T): T {
    assertLive();
    const handle = acquire();
    const release = handle.release.bind(handle);
    handle.release = () => {
      if (handles.delete(handle)) release();
    };
    handles.add(handle);
    return handle;
  }

  function bind(client: Client, check?: (request: ApiRequest) => void): Client {
    return countCalls(client, cluster.calls).with({
      signal: force.signal,
      dryRun: operator.dryRun || undefined,
      fieldManager: `${operator.name}/${managed.spec.name}`.slice(0, 128),
      beforeSend(request) {
        check?.(request);
        if (fence && !readVerbs.has(request.verb) && !fence.isValid()) throw fence.signal.reason;
      },
    });
  }

  const shared = cluster.cache;
  const cache: Cache = {
    namespaces: shared.namespaces,
    watch(declaration) {
      guard.read(declaration);
      return track(() => shared.watch(declaration));
    },
    reader(declarations) {
      for (const each of declarations) guard.read(each);
      return track(() => shared.reader(declarations));
    },
    status: () => shared.status(),
    catchUp: (until) => shared.catchUp(until),
  };
  let reader: RunContext["reader"] | undefined;

  const context: RunContext = {
    name,
    signal: stop.signal,
    forceSignal: force.signal,
    operator,
    log,
    cache,
    client: bind(cluster.client, (request) => guard.request(request)),
    get reader() {
      return (reader ??= cache.reader(managed.reads));
    },
    metrics,
    events: cluster.events,
    clock,
    flags: flags(),
    manager,
    election,
    async connect(options) {
      const remote = await cluster.connectRemote(options);
      if (ended) await remote.close();
      assertLive();
      remotes.push(remote);
      return { client: bind(remote.client), cache: remote.cache };
    },
    expose(inspector) {
      if (!ended) inspectors.push(inspector);
    },
    attribute: (to, work) => logContext.run(to, work),
    checkFence() {
      force.signal.throwIfAborted();
      if (fence && !fence.isValid()) throw fence.signal.reason;
    },
    shareKeys: managed.spread ? (worker) => track(() => leadership!.sharing!.join(worker)) : undefined,
    interceptStep,
    tracer,
  };

  async function dispose(): Promise<void> {
    ended = true;
    inspectors.length = 0;
    for (const each of handles) each.release();
    await Promise.allSettled(remotes.map((remote) => remote.close()));
  }

  return [context, dispose];
}
