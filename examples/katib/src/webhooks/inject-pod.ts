import { deny, matchesSelector } from "keelson";
import type { Kind } from "keelson";
import { Deployment, Job, ReplicaSet, StatefulSet, type Pod } from "keelson/kinds";
import type { AdmissionContext, DraftOf, Verdict } from "keelson/webhook";
import { Trial } from "../kinds.ts";

const sidecarName = "metrics-logger-and-collector";
const mount = { name: "metrics-volume", mountPath: "/var/log/katib" };
const logFile = `${mount.mountPath}/metrics.log`;

/** What may stand between a Trial's job and its Pods. */
export const ownerKinds = [Job, ReplicaSet, Deployment, StatefulSet];

/** Follows a Pod's owners, and theirs, through `kinds` up to a Trial. */
export async function trialAbove<K extends Kind>(
  pod: DraftOf<typeof Pod>,
  kinds: readonly K[],
  { get }: Pick<AdmissionContext<K | typeof Trial>, "get">,
): Promise<Trial | undefined> {
  // A Map is iterated as it grows, and holds each owner once even if they form a ring.
  const owners = new Map(pod.metadata.ownerReferences?.map((owner) => [owner.uid, owner]));
  for (const { apiVersion, kind, name, uid } of owners.values()) {
    if (!name) continue;
    const isIt = (candidate: Kind): boolean => candidate.apiVersion === apiVersion && candidate.kind === kind;
    if (isIt(Trial)) return get(Trial, name);
    const known = kinds.find(isIt);
    const owner = known && (await get(known, name));
    if (owner?.metadata.uid !== uid) continue;
    for (const next of owner?.metadata.ownerReferences ?? []) owners.set(next.uid, next);
  }
}

interface Collector {
  readonly image: string | undefined;
  /** The address that it reports to. */
  readonly database: string;
  readonly copySecurityContext: boolean;
}

/** Labels a Trial's Pod. If it is the primary one, sends its output to a file and adds a sidecar that reads that. */
export function injectCollector(pod: DraftOf<typeof Pod>, trial: Trial, collector: Collector): Verdict {
  const { objective, primaryContainerName, primaryPodLabels, metricsCollector } = trial.spec;
  const { metadata, spec } = pod;
  metadata.labels = { ...metadata.labels, ...trial.metadata.labels, "katib.kubeflow.org/trial": trial.metadata.name };

  const { kind } = metricsCollector.collector;
  if (kind === "None" || !matchesSelector({ matchLabels: primaryPodLabels }, metadata.labels)) return;
  if (!spec?.containers || spec.containers.some(({ name }) => name === sidecarName)) return;
  if (!collector.image) return deny(`the collector ${kind} has no image in ConfigMap katib-config`);
  const primary = spec.containers.find(({ name }) => name === primaryContainerName);
  if (!primary?.command?.length) {
    return deny("spec.containers", `needs a container ${primaryContainerName} with a command, to collect metrics from`);
  }

  const command = [...primary.command, ...(primary.args ?? [])].map(quote).join(" ");
  primary.command = ["sh", "-c"];
  // The kubelet halves the dollars, which leaves the shell's process id.
  primary.args = [`${command} 1>${logFile} 2>&1 && echo completed > ${mount.mountPath}/$$$$.pid`];
  (primary.volumeMounts ??= []).push(mount);

  const flags = {
    "-t": trial.metadata.name,
    "-m": [objective.objectiveMetricName, ...(objective.additionalMetricNames ?? [])].join(";"),
    "-o-type": objective.type,
    "-s-db": collector.database,
    "-path": logFile,
    "-format": "TEXT",
  };
  spec.containers.push({
    name: sidecarName,
    image: collector.image,
    args: Object.entries(flags).flat(),
    volumeMounts: [mount],
    securityContext: collector.copySecurityContext ? spec.containers[0]?.securityContext : undefined,
  });
  (spec.volumes ??= []).push({ name: mount.name, emptyDir: {} });
  spec.shareProcessNamespace = true;
}

/** Keeps an argument one word, whatever is in it. */
function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
