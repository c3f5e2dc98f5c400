// Finds an operator's Pods, and reaches their explain ports through port-forwards, which are kept open between questions.
import { Agent } from "node:http";
import { duplexPair, PassThrough } from "node:stream";
import type { Duplex } from "node:stream";
import { formatKey, systemClock } from "@keelson/api";
import { Pod } from "@keelson/api/kinds";
import type { Connection } from "@keelson/client";
import { explainAnnotation } from "@keelson/manifests";
import { suggestion } from "../command.ts";
import { ask } from "./ask.ts";
import type { Replica, Target } from "./ask.ts";

/** Which of a cluster's operators to ask. */
export interface Search {
  readonly operator?: string;
  readonly namespace?: string;
  readonly pod?: string;
}

/** How long a list of Pods is good for. */
const relistAfterMs = 5000;

const nameOf = (pod: Pod): string => pod.metadata.labels?.["app.kubernetes.io/name"] ?? "";
const portOf = (pod: Pod): number => Number(pod.metadata.annotations?.[explainAnnotation]);

/** The operator that a search finds. It follows that operator's Pods as they come and go, and closes `client`. */
export function targetInCluster(client: Connection, search: Search): Target {
  /** By the Pod's uid. */
  const agents = new Map<string, Agent>();
  let listed: { readonly at: number; readonly replicas: Promise<Replica[]> } | undefined;

  async function list(): Promise<Replica[]> {
    const pods = await findPods(client, search);
    search = { ...search, operator: nameOf(pods[0]!), namespace: pods[0]!.metadata.namespace };
    for (const [uid, agent] of agents) {
      if (pods.some(({ metadata }) => metadata.uid === uid)) continue;
      agent.destroy();
      agents.delete(uid);
    }
    return pods.map((pod) => {
      const agent = agents.get(pod.metadata.uid) ?? forwardingAgent(client, pod);
      agents.set(pod.metadata.uid, agent);
      return replicaOf(pod, agent);
    });
  }

  return {
    namespace: client.namespace,
    replicas() {
      const at = systemClock.monotonic();
      if (!listed || at - listed.at > relistAfterMs) listed = { at, replicas: list() };
      return listed.replicas;
    },
    close() {
      for (const agent of agents.values()) agent.destroy();
      return client.close();
    },
  };
}

async function findPods(client: Connection, { operator, namespace, pod: podName }: Search): Promise<Pod[]> {
  const { items } = await client.list(Pod, { namespace, labelSelector: "app.kubernetes.io/component=operator" });
  const all = items.filter((pod) => !Number.isNaN(portOf(pod)));
  const named = all.filter(
    (pod) => (operator ?? nameOf(pod)) === nameOf(pod) && (podName ?? pod.metadata.name) === pod.metadata.name,
  );
  if (named.length === 0) {
    const wanted = podName ?? operator;
    const nearest = wanted
      ? suggestion(
          wanted,
          all.map((pod) => (podName ? pod.metadata.name : nameOf(pod))),
        )
      : "";
    const what = podName ? `no operator's Pod named ${podName}` : `no Pod of ${operator ?? "a keelson operator"}`;
    throw new Error(`${namespace ? `The namespace ${namespace}` : "The cluster"} has ${what}.${nearest}`);
  }
  const choices = new Set(
    named.map((pod) => `  --operator ${nameOf(pod)} --operator-namespace ${pod.metadata.namespace}`),
  );
  if (choices.size > 1) throw new Error(`The cluster has several operators. Choose one:\n${[...choices].join("\n")}`);
  const running = named.filter((pod) => pod.status?.phase === "Running");
  if (running.length === 0) throw new Error(`No Pod of ${nameOf(named[0]!)} is running.`);
  if (running.every((pod) => portOf(pod) === 0)) throw new Error(`${nameOf(named[0]!)} runs with --explain-port=0.`);
  return running;
}

function replicaOf(pod: Pod, agent: Agent): Replica {
  const name = formatKey(pod.metadata);
  return {
    pod: name,
    ask: (question) =>
      ask(new URL(`http://localhost:${portOf(pod)}`), question, agent).catch((cause: Error) => {
        const forbidden = /response: 403/.test(cause.message);
        const advice = forbidden ? " You need the rights to get and create pods/portforward." : "";
        throw new Error(`Pod ${name}: ${cause.message}${advice}`, { cause });
      }),
  };
}

/** An agent whose connections are port-forwards to a Pod. */
function forwardingAgent(client: Connection, pod: Pod): Agent {
  const agent = new Agent({ keepAlive: true });
  agent.createConnection = (_options, done) => {
    forward(client, pod).then(
      (stream) => done!(null, stream),
      (event: { message: string }) => done!(new Error(event.message), undefined as never),
    );
    return undefined;
  };
  return agent;
}

async function forward(client: Connection, pod: Pod): Promise<Duplex> {
  const [{ PortForward }, config] = await Promise.all([import("@kubernetes/client-node"), client.kubeConfig()]);
  const { namespace, name } = pod.metadata;
  const [near, far] = duplexPair();
  const errors = new PassThrough().on(
    "data",
    (message: Buffer) => message.length > 0 && near.destroy(new Error(String(message))),
  );
  // A request that uses the stream has a listener of its own.
  near.on("error", () => {});
  const socket = await new PortForward(config, false).portForward(namespace, name, [portOf(pod)], far, errors, far);
  const tunnel = (typeof socket === "function" ? socket() : socket)?.once("close", () => far.end());
  near.once("end", () => near.destroy()).once("close", () => tunnel?.terminate());
  // An agent calls these on a socket that it keeps.
  const nothing = (): Duplex => near;
  return Object.assign(near, { setKeepAlive: nothing, setTimeout: nothing, ref: nothing, unref: nothing });
}
