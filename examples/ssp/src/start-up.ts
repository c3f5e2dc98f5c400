import { ownNamespace } from "keelson";
import type { Runnable } from "keelson";
import { aborted } from "keelson/api";
import { Deployment } from "keelson/kinds";
import type { CrdsServed } from "keelson/manager";
import { Infrastructure } from "./kinds.ts";

/** What the operator reads once, before its controllers start. */
export interface Surroundings {
  readonly topology: string | undefined;
  /** The operator's own. */
  readonly deployment: Deployment;
}

/** Reads the surroundings live, on every replica, and then adds the runnables that need them. */
export function afterLookingAround(runnables: (surroundings: Surroundings) => Runnable[]): Runnable {
  return {
    name: "start-up",
    leader: false,
    permissions: [
      { kind: Infrastructure, names: ["cluster"], verbs: ["get"] },
      { kind: Deployment, namespace: ownNamespace, names: ["ssp-operator"], verbs: ["get"] },
    ],
    async run({ client, operator: { namespace }, manager }) {
      const infrastructure = await client.get(Infrastructure, { name: "cluster" });
      if (!infrastructure) throw new Error("Cannot read the topology: Infrastructure cluster does not exist");
      const deployment = await client.get(Deployment, { namespace, name: "ssp-operator" });
      if (!deployment)
        throw new Error(`Cannot find the operator itself: Deployment ${namespace}/ssp-operator does not exist`);

      const topology = infrastructure.status?.infrastructureTopology;
      for (const runnable of runnables({ topology, deployment })) manager.add(runnable);
    },
  };
}

/** Ends the process cleanly, for the kubelet to restart, when the last missing CRD comes or the first one goes. */
export function restartWhenChanged(crds: CrdsServed): Runnable {
  return {
    name: "crd-watch",
    leader: false,
    when: [crds.known],
    async run({ log, manager, signal }) {
      const wasOpen = crds.isOpen;
      if (!wasOpen) log.error({ missing: crds.missing }, "Required CRDs are missing");
      const unsubscribe = crds.subscribe(() => {
        if (crds.isOpen !== wasOpen) manager.stop("the required CRDs have changed");
      });
      await aborted(signal);
      unsubscribe();
    },
  };
}
