import { findCondition, formatKey, rolledOut, sleep, systemClock, timestamp } from "@keelson/api";
import type { ObjectKey } from "@keelson/api";
import { Deployment, Job, Pod } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { ignoring, poll } from "./poll.ts";
import type { WaitOptions } from "./poll.ts";

/**
 * Reports a Pod as running and ready, or with `ready: false` as running but not ready. No container runs.
 *
 * @example
 * ```ts
 * await markPodReady(t.client, t.key("blog-0"));
 * ```
 */
export function markPodReady(client: Client, key: ObjectKey, options: { readonly ready?: boolean } = {}): Promise<Pod> {
  const now = timestamp(Date.now());
  const ready = options.ready === false ? "False" : "True";
  const conditions = Object.entries({
    PodScheduled: "True",
    Initialized: "True",
    ContainersReady: ready,
    Ready: ready,
  });
  const status = {
    phase: "Running",
    conditions: conditions.map(([type, value]) => ({ type, status: value, lastTransitionTime: now })),
  };
  return client.patch(Pod, key, { strategic: { status } }, { subresource: "status" });
}

/**
 * Waits for a Deployment to exist, and marks its Pods ready as they appear, until its current spec is rolled out.
 *
 * @example
 * ```ts
 * await markRolledOut(t.client, t.key("blog"));
 * ```
 */
export function markRolledOut(client: Client, key: ObjectKey, options?: WaitOptions): Promise<Deployment> {
  const step = async (): Promise<Deployment | undefined> => {
    const deployment = await client.get(Deployment, key);
    if (!deployment || rolledOut(deployment)) return deployment;
    const { items } = await client.list(Pod, { namespace: key.namespace, labelSelector: deployment.spec.selector });
    await Promise.all(items.map((pod) => start(client, pod)));
    return undefined;
  };
  return poll(`Deployment ${formatKey(key)} exists and is rolled out`, step, options);
}

/**
 * Waits for a Job to exist, and reports that it has succeeded.
 *
 * @example
 * ```ts
 * await markJobComplete(t.client, t.key("migrate"));
 * ```
 */
export function markJobComplete(client: Client, key: ObjectKey, options?: WaitOptions): Promise<Job> {
  return endJob(client, key, options, ["SuccessCriteriaMet", "Complete"], "CompletionsReached", ({ spec }, now) => ({
    succeeded: spec.completions ?? 1,
    completionTime: now,
  }));
}

/**
 * Waits for a Job to exist, and reports that it has failed for good.
 *
 * @example
 * ```ts
 * await markJobFailed(t.client, t.key("migrate"));
 * ```
 */
export function markJobFailed(client: Client, key: ObjectKey, options?: WaitOptions): Promise<Job> {
  return endJob(client, key, options, ["FailureTarget", "Failed"], "BackoffLimitExceeded", ({ spec }) => ({
    failed: (spec.backoffLimit ?? 0) + 1,
  }));
}

/**
 * Marks every pending Pod ready, in one namespace or in all, until `signal` is aborted. Deployments then roll out by
 * themselves. It outlasts an absent API server, and rejects only if it is not allowed to do its work.
 *
 * @example
 * ```ts
 * await runKubelet(t.client, AbortSignal.timeout(60_000), { namespace: t.namespace });
 * ```
 */
export async function runKubelet(
  client: Client,
  signal: AbortSignal,
  options: { readonly namespace?: string } = {},
): Promise<void> {
  const bound = client.with({ signal });
  const pending = { namespace: options.namespace, fieldSelector: "status.phase=Pending" };
  while (!signal.aborted) {
    try {
      const { items, resourceVersion } = await bound.list(Pod, pending);
      for (const pod of items) await start(bound, pod);
      for await (const event of await bound.watch(Pod, { ...pending, resourceVersion })) {
        if (event.type === "ADDED") await start(bound, event.object);
      }
    } catch (error) {
      if (isApiError(error, "Forbidden")) throw error;
      await sleep(systemClock, 250, signal);
    }
  }
}

async function start(client: Client, { metadata, status }: Pod): Promise<void> {
  if (metadata.deletionTimestamp || ["Succeeded", "Failed"].includes(status?.phase ?? "")) return;
  if (findCondition(status?.conditions, "Ready")?.status === "True") return;
  await ignoring(["NotFound", "NamespaceNotFound"], markPodReady(client, metadata));
}

async function endJob(
  client: Client,
  key: ObjectKey,
  options: WaitOptions | undefined,
  types: readonly string[],
  reason: string,
  counts: (job: Job, now: string) => object,
): Promise<Job> {
  const job = await poll(`Job ${formatKey(key)} exists`, () => client.get(Job, key), options);
  const now = timestamp(Date.now());
  const conditions = types.map((type) => ({ type, status: "True", reason, lastTransitionTime: now }));
  const status = { startTime: job.status?.startTime ?? now, active: 0, ready: 0, conditions, ...counts(job, now) };
  return client.patch(Job, key, { merge: { status } }, { subresource: "status" });
}
