import { rolledOut } from "@keelson/api";
import type { ObjectKey } from "@keelson/api";
import { CoreEvent, Deployment, Pod } from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import type { Client } from "@keelson/client";
import { nameLabel } from "./inventory.ts";
import type { Install } from "./inventory.ts";
import type { Target } from "./target.ts";

/** Why a Deployment is not rolled out, if it is not. An old Pod counts until it has gone, since it still answers calls. */
export async function rolloutObstacle(client: Client, key: ObjectKey): Promise<string | undefined> {
  const deployment = await client.get(Deployment, key);
  if (!deployment) throw new Error(`The Deployment ${key.name} was deleted during its rollout.`);
  const { items } = await client.list(Pod, { namespace: key.namespace, labelSelector: deployment.spec?.selector });
  if (rolledOut(deployment)) {
    // A Pod whose node is lost stays for ever, and answers nothing.
    const leaving = items.find(({ metadata }) => Date.parse(metadata.deletionTimestamp ?? "") > Date.now());
    return leaving && `the old Pod ${leaving.metadata.name} is stopping.`;
  }
  const { conditions = [], updatedReplicas = 0 } = deployment.status ?? {};
  const refused = conditions.find(({ type, status }) => type === "ReplicaFailure" && status === "True");
  if (refused) return `the Deployment ${key.name} cannot make its Pods: ${refused.message}`;
  if (deployment.spec?.paused) return `the Deployment ${key.name} is paused.`;
  const [newest] = items
    .filter(({ metadata, status }) => !metadata.deletionTimestamp && !status?.conditions?.some(isReady))
    .toSorted((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
  if (newest) return `the Pod ${newest.metadata.name} ${await troubleOf(client, newest)}`;
  return `${updatedReplicas} of the ${deployment.spec?.replicas} replicas of ${key.name} are updated.`;
}

/** Waits until an install has no Pods, or one of its Deployments has none. */
export async function podsGone(target: Target, { name, namespace }: Install, deployment?: string): Promise<void> {
  const instance = deployment ? `,app.kubernetes.io/instance=${deployment}` : "";
  const labelSelector = `${nameLabel}=${name},app.kubernetes.io/component=operator${instance}`;
  await target.wait(async () => {
    const { items } = await target.client.list(Pod, { namespace, labelSelector });
    const running = items.find(({ metadata }) => !(Date.parse(metadata.deletionTimestamp ?? "") < Date.now()));
    return running && `the Pod ${running.metadata.name} is stopping.`;
  }, "Run this again once it has gone.");
}

function isReady({ type, status }: { type?: string; status?: string }): boolean {
  return type === "Ready" && status === "True";
}

async function troubleOf(client: Client, { metadata, spec, status }: Pod): Promise<string> {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled) return `cannot be scheduled: ${unscheduled.message}`;
  for (const { state, lastState } of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
    const ended = state?.terminated ?? (state?.waiting && lastState?.terminated);
    if (ended?.reason === "OOMKilled") return "ran out of memory (OOMKilled). Give it more with --memory.";
    if (ended?.exitCode) {
      const why = state?.waiting?.reason ?? ended.reason;
      return `exited with ${ended.exitCode} (${why}): ${ended.message?.trim() ?? "see its log."}`;
    }
    const { reason = "", message = "" } = state?.waiting ?? {};
    if (!["", "ContainerCreating", "PodInitializing"].includes(reason)) return `is in ${reason}: ${message}`;
  }
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning`;
  const events = await unlessForbidden(client.list(CoreEvent, { namespace: metadata.namespace, fieldSelector }));
  const warning = events?.items.at(-1)?.message;
  if (status?.phase !== "Running")
    return `${spec?.nodeName ? "has not started" : "has no node yet"}. ${warning ?? ""}`.trim();
  return `is not ready. ${warning ?? ""}\nAsk it why: keelson explain --operator-namespace ${metadata.namespace} --pod ${metadata.name}`;
}
