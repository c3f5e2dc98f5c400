import { aborted } from "@keelson/api";
import { gate } from "../runnable/gate.ts";
import type { Cluster, ClusterOptions, Gate, Runnable } from "../runnable/runnable.ts";

/** A connection to another cluster, for the runnables behind `ready` to share. */
export interface RemoteCluster extends Runnable, Cluster {
  /** Open while `client` and `cache` can be used. */
  readonly ready: Gate;
}

/**
 * Connects to another cluster while this replica leads. As in its own cluster, no write begins there once another
 * replica may have taken over.
 */
export function remoteCluster(name: string, options: ClusterOptions): RemoteCluster {
  let cluster: Cluster | undefined;
  const connected = (): Cluster => {
    if (cluster) return cluster;
    throw new Error(`The cluster "${name}" is not connected. Add what uses it with { when: [cluster.ready] }`);
  };
  const remote: RemoteCluster = {
    name,
    async run(context) {
      context.expose({ inspect: () => undefined, busy: () => !cluster });
      try {
        cluster = await context.connect(options);
        ready.open();
        await aborted(context.signal);
      } finally {
        ready.close("not connected");
        cluster = undefined;
      }
    },
    get ready() {
      return ready;
    },
    get client() {
      return connected().client;
    },
    get cache() {
      return connected().cache;
    },
  };
  const ready = gate(name, { reason: "not connected", keeper: remote });
  return remote;
}
