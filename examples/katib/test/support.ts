import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { formatKey } from "keelson";
import type { InputOf } from "keelson";
import type { MergePatch } from "keelson/api";
import { parseManifests, readManifests } from "keelson/client";
import { Namespace } from "keelson/kinds";
import { markJobComplete, type Harness, type HarnessOptions } from "keelson/testing";
import { sharedFolder } from "../../../packages/controlplane/test/support.ts";
import { Experiment, injectionLabel, Trial } from "../src/kinds.ts";
import type { MetricLog } from "../src/metric-log.ts";
import { endingOf } from "../src/progress.ts";

/** Katib's own CRDs, manifests and samples, where they are at hand. The example's stand in for them otherwise. */
export const upstream = sharedFolder && join(sharedFolder, "operators/data/katib");
const samples = join(import.meta.dirname, "../samples");

export const configFile = upstream
  ? join(upstream, "install/katib-config.yaml")
  : join(samples, "../katib-config.yaml");

const configMap = upstream
  ? {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "katib-config" },
      data: { "katib-config.yaml": await readFile(configFile, "utf8") },
    }
  : { ...(await readManifests(join(samples, "setup.yaml")))[1]!, metadata: { name: "katib-config" } };

/** The CRDs, the configuration, and a namespace that may hold Experiments. */
export const installed = {
  args: ["--katib-config", configFile],
  install: [...(upstream ? [join(upstream, "crds")] : []), configMap],
  before: (t) => t.patch(Namespace, { name: t.namespace }, { metadata: { labels: { [injectionLabel]: "enabled" } } }),
} satisfies HarnessOptions;

/** Katib's own webhook configurations, reaching this machine's `port` through a Service, and an empty Secret. */
export async function upstreamWebhooks(port: number) {
  if (!upstream) return [];
  const text = await readFile(join(upstream, "install/webhooks.yaml"), "utf8");
  const spec = { type: "ExternalName", externalName: "localhost" };
  return [
    ...(await readManifests(join(upstream, "install/namespace.yaml"))),
    ...parseManifests(text.replaceAll(/^( +)path: /gm, `$1port: ${port}\n$&`), "webhooks.yaml"),
    { apiVersion: "v1", kind: "Service", metadata: { name: "katib-controller" }, spec },
    { apiVersion: "v1", kind: "Secret", metadata: { name: "katib-webhook-cert" } },
  ];
}

type Input = InputOf<typeof Experiment>;

/** A sample as its author wrote it, with some of its spec replaced, and without a namespace. */
export async function sample(file: string, spec: MergePatch<Input["spec"]> = {}, name = file): Promise<Input> {
  const [object] = await readManifests(join(upstream ? join(upstream, "samples") : samples, `${file}.yaml`));
  return merge({ ...object, metadata: { name } }, { spec }) as Input;
}

function merge(base: unknown, patch: unknown): unknown {
  if (typeof patch !== "object" || patch === null || Array.isArray(patch)) return patch ?? undefined;
  const merged: Record<string, unknown> = { ...(base as object) };
  for (const [key, value] of Object.entries(patch)) merged[key] = merge(merged[key], value);
  return merged;
}

/** Waits until an Experiment has exactly `count` unfinished Trials, and gives their names. */
export function activeTrials(t: Harness, count: number, experiment = "random"): Promise<string[]> {
  return t.eventually(async () => {
    const trials = await t.list(Trial, { labelSelector: `katib.kubeflow.org/experiment=${experiment}` });
    const active = trials.filter(({ status }) => !endingOf(status));
    return active.length === count && active.map(({ metadata }) => metadata.name);
  });
}

/** Has a Trial's Job report a loss and complete, and waits for the Trial to end. */
export async function complete(t: Harness, log: MetricLog, trial: string, loss: number): Promise<void> {
  await log.report({ trial: formatKey(t.key(trial)), name: "loss", value: String(loss), time: 0 });
  await markJobComplete(t.client, t.key(trial));
  await t.eventually(async () => endingOf((await t.get(Trial, trial)).status) !== undefined);
}

/** Waits for an Experiment to end, and gives its last condition as `Type/Reason`. */
export function endingOfExperiment(t: Harness, name = "random"): Promise<string> {
  return t.eventually(async () => {
    const { status } = await t.get(Experiment, name);
    const last = status?.conditions?.at(-1);
    return endingOf(status) !== undefined && `${last?.type}/${last?.reason}`;
  });
}
