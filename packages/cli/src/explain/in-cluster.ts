import { duplexPair, PassThrough } from "node:stream";
import type { Duplex } from "node:stream";
import type { KubeConfig } from "@kubernetes/client-node";
import { formatKey } from "@keelson/api";
import { Pod } from "@keelson/api/kinds";
import type { Connection } from "@keelson/client";
import type { Inspection, Subject } from "@keelson/manager";
import { explainAnnotation } from "@keelson/manifests";
import { suggestion } from "../command.ts";
import { ask } from "./ask.ts";

/** Which of a cluster's operators to ask. */
export interface Search {
  readonly operator?: string;
  readonly namespace?: string;
  readonly pod?: string;
}

/** One replica's answer. */
export interface Answer extends Inspection {
  /** `namespace/name`, for an operator in a cluster. */
  readonly pod?: string;
}

const nameOf = (pod: Pod): string => pod.metadata.labels?.["app.kubernetes.io/name"] ?? "";
const portOf = (pod: Pod): number => Number(pod.metadata.annotations?.[explainAnnotation]);

/** Asks an operator's Pods through port-forwards, and gives the answers of the leaders: one for each shard. */
export async function askInCluster(
  client: Connection,
  search: Search,
  subject: Subject | undefined,
): Promise<Answer[]> {
  const pods = await findPods(client, search);
  const config = await client.kubeConfig();
  const results = await Promise.allSettled(pods.map((pod) => askPod(config, pod, subject)));
  const answers = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const failures = results.flatMap((result) =>
    result.status === "rejected" ? [(result.reason as Error).message] : [],
  );
  if (answers.length === 0) throw new Error(failures.join("\n"));
  for (const failure of failures) console.error(failure);
  // Without a leader, the standbys can at least say what they wait for.
  return answers.some(({ leading }) => leading) ? answers.filter(({ leading }) => leading) : answers;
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

async function askPod(config: KubeConfig, pod: Pod, subject: Subject | undefined): Promise<Answer> {
  const { PortForward } = await import("@kubernetes/client-node");
  const { namespace, name } = pod.metadata;
  const [near, far] = duplexPair();
  const errors = new PassThrough().on(
    "data",
    (message: Buffer) => message.length > 0 && near.destroy(new Error(String(message))),
  );
  let tunnel: { terminate(): void } | undefined;
  try {
    // The request is sent only once the tunnel is open; until then its time limit covers the opening.
    const open = async (): Promise<Duplex> => {
      const socket = await new PortForward(config, false).portForward(namespace, name, [portOf(pod)], far, errors, far);
      tunnel = (typeof socket === "function" ? socket() : socket)?.once("close", () => far.end());
      return near;
    };
    const answer = await ask(new URL(`http://localhost:${portOf(pod)}`), subject, {
      createConnection(_options, done) {
        open().then(
          (stream) => done(null, stream),
          (event: { message: string }) => done(new Error(event.message), near),
        );
        return undefined;
      },
    });
    return { pod: formatKey(pod.metadata), ...answer };
  } catch (cause) {
    const { message } = cause as Error;
    const advice = /response: 403/.test(message) ? " You need the rights to get and create pods/portforward." : "";
    throw new Error(`Pod ${formatKey(pod.metadata)}: ${message}${advice}`, { cause });
  } finally {
    tunnel?.terminate();
  }
}
