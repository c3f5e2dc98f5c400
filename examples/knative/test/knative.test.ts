import { join } from "node:path";
import { findCondition } from "keelson";
import { readManifests } from "keelson/client";
import { ConfigMap, Lease, Namespace, Pod } from "keelson/kinds";
import { explore, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { expect, test } from "vitest";
import { sharedFolder } from "../../../packages/controlplane/test/support.ts";
import { halves } from "../../../e2e/support/faults.ts";
import { PodAutoscaler, revisionLabel, revisionUidLabel, StagePodAutoscaler } from "../src/kinds.ts";
import operator from "../src/operator.ts";

const samples = join(import.meta.dirname, "../samples");
const upstream = sharedFolder && join(sharedFolder, "operators/data/knative");
const configMaps = await readManifests(upstream ? join(upstream, "samples") : join(samples, "config.yaml"));

const options: HarnessOptions = {
  install: [
    upstream ? join(upstream, "crds") : join(samples, "podautoscaler-crd.yaml"),
    // Each test has the operator in a namespace of its own, in place of knative-serving.
    ...configMaps.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: undefined } })),
  ],
};

const name = "hello-00001";
const metadata = { name, labels: { [revisionLabel]: name } };
const podLabels = { ...metadata.labels, [revisionUidLabel]: "1234" };

const createStage = (t: Harness) => t.create(StagePodAutoscaler, { metadata, spec: { stageMaxScale: 3 } });

const createAutoscaler = (t: Harness) =>
  t.create(PodAutoscaler, { metadata, spec: { protocolType: "http1", scaleTargetRef: { name } } });

function scale(t: Harness, numbers: { desiredScale?: number; actualScale?: number }) {
  const status = { serviceName: name, metricsServiceName: name, ...numbers };
  return t.patch(PodAutoscaler, name, { status }, { subresource: "status" });
}

/** A Pod whose finalizer keeps it once it is deleted. */
async function createPod(t: Harness, pod: string, { phase = "Running", ...rest }: PodOptions = {}) {
  const created = await t.create(Pod, {
    metadata: { name: pod, labels: podLabels, finalizers: ["example.com/hold"], ...rest },
    spec: { containers: [{ name: "app", image: "app" }] },
  });
  await t.patch(Pod, created.metadata, { status: { phase } }, { subresource: "status" });
  return created.metadata;
}
type PodOptions = { phase?: "Running" | "Pending"; labels?: Record<string, string>; namespace?: string };

async function statusOf(t: Harness) {
  await t.settled();
  return (await t.get(StagePodAutoscaler, name)).status;
}

const conditions = (fields: object) => [
  { type: "PodAutoscalerStageReady", ...fields },
  { type: "Ready", ...fields },
];
const ready = conditions({ status: "True" });
const notReady = (message: string) => conditions({ status: "Unknown", reason: "PodAutoscalerStageNotReady", message });

test("a StagePodAutoscaler waits for its PodAutoscaler, and then mirrors it", async () => {
  await using t = await startOperator(operator, options);
  await createStage(t);
  expect(await statusOf(t)).toMatchObject({
    observedGeneration: 1,
    conditions: notReady(`PodAutoscaler ${name} does not exist`),
  });

  await createAutoscaler(t);
  await scale(t, { desiredScale: 3, actualScale: 1 });
  const status = await statusOf(t);
  expect(status).toMatchObject({ desiredScale: 3, actualScale: 1, replicasTerminating: 0, conditions: ready });
  expect(status?.conditions?.[0]).not.toHaveProperty("reason");

  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
});

test("half a scale is none, zero is a scale, and the numbers outlast the PodAutoscaler", async () => {
  await using t = await startOperator(operator, options);
  await createStage(t);
  await createAutoscaler(t);
  await scale(t, { desiredScale: 2 });
  const partial = await statusOf(t);
  expect(partial).toMatchObject({ conditions: notReady(`PodAutoscaler ${name} has no scale yet`) });
  expect([partial?.desiredScale, partial?.actualScale]).toEqual([undefined, undefined]);

  await scale(t, { desiredScale: -1, actualScale: 0 });
  expect(await statusOf(t)).toMatchObject({ desiredScale: -1, conditions: ready });
  await scale(t, { desiredScale: 0, actualScale: 0 });
  expect(await statusOf(t)).toMatchObject({ desiredScale: 0, actualScale: 0, conditions: ready });

  await t.delete(PodAutoscaler, name);
  expect(await statusOf(t)).toMatchObject({
    desiredScale: 0,
    actualScale: 0,
    conditions: notReady(`PodAutoscaler ${name} does not exist`),
  });
});

test("Pods count as terminating while they run after being deleted", async () => {
  await using t = await startOperator(operator, options);
  await createStage(t);
  await createAutoscaler(t);
  for (const pod of ["a", "b", "c"]) await createPod(t, pod);
  await createPod(t, "pending", { phase: "Pending" });
  expect((await statusOf(t))?.replicasTerminating).toBe(0);

  const deleted = ["a", "b", "pending"];
  for (const pod of deleted) await t.delete(Pod, pod);
  expect((await statusOf(t))?.replicasTerminating).toBe(2);

  for (const pod of deleted) await t.patch(Pod, pod, { metadata: { finalizers: null } });
  expect((await statusOf(t))?.replicasTerminating).toBe(0);
});

test("only this revision's Pods count, and only revisions' Pods reach the operator", async () => {
  await using t = await startOperator(operator, { ...options, proxy: true, clusterWide: true });
  await createStage(t);
  await createAutoscaler(t);
  const namespace = `${t.namespace}-other`;
  await t.create(Namespace, { metadata: { name: namespace } });
  const pods = [
    await createPod(t, "counted"),
    await createPod(t, "no-uid", { labels: metadata.labels }),
    await createPod(t, "other-revision", { labels: { ...podLabels, [revisionLabel]: "hello-00002" } }),
    // It is refused until the namespace has its service account.
    await t.eventually(() => createPod(t, "other-namespace", { namespace })),
  ];
  for (const pod of pods) await t.delete(Pod, pod);
  expect((await statusOf(t))?.replicasTerminating).toBe(1);

  expect(await t.operator.metrics()).toMatch(/^keelson_watch_objects\{watch="pods.*"\} 3$/m);
  const requests = t.proxy.requests.filter(({ resource }) => resource === "pods");
  expect(requests.some(({ watch }) => watch)).toBe(true);
  expect(new Set(requests.map(({ query }) => query.get("labelSelector")))).toEqual(new Set([revisionUidLabel]));
});

test("settings follow their ConfigMaps, outlast a bad edit, and are required at start-up", async () => {
  await using t = await startOperator(operator, options);
  await createStage(t);
  let stageMaxScale = 3;
  /** Causes a reconcile, and gives what it logs. */
  const snapshot = async () => {
    await t.settled();
    const from = t.logs.length;
    await t.patch(StagePodAutoscaler, name, { spec: { stageMaxScale: ++stageMaxScale } });
    await t.settled();
    return t.logs.slice(from).find(({ msg }) => msg === "Reconciling with these settings");
  };
  expect(await snapshot()).toBeUndefined();

  await t.patch(ConfigMap, "config-logging", { data: { "loglevel.autoscaler": "debug" } });
  await t.patch(ConfigMap, "config-autoscaler", { data: { "max-scale": "5", "some-other-key": "x" } });
  await t.patch(ConfigMap, "config-features", { data: { "multi-container": "Allowed" } });
  const good = {
    autoscaler: { "min-scale": 0, "max-scale": 5, "stable-window": 60_000, "enable-scale-to-zero": true },
    defaults: { "revision-timeout-seconds": 300, "max-revision-timeout-seconds": 600 },
    features: { "multi-container": "allowed" },
  };
  expect(await snapshot()).toMatchObject(good);

  await t.patch(ConfigMap, "config-autoscaler", { data: { "min-scale": "9" } });
  await t.patch(ConfigMap, "config-defaults", { data: { "revision-timeout-seconds": "601" } });
  expect(await snapshot()).toMatchObject(good);
  expect(t.logs.filter(({ level }) => level === "error").map(({ problem }) => problem)).toEqual([
    expect.stringContaining("config-autoscaler: min-scale must not exceed max-scale"),
    expect.stringContaining("config-defaults: revision-timeout-seconds must not exceed"),
  ]);

  await t.patch(ConfigMap, "config-defaults", { data: { "revision-timeout-seconds": null } });
  await t.patch(ConfigMap, "config-features", { data: { "multi-container": "perhaps" } });
  await t.delete(ConfigMap, "config-autoscaler");
  expect(await snapshot()).toMatchObject({ ...good, features: { "multi-container": "enabled" } });
  await expect(t.operator.restart()).rejects.toThrow(/config-autoscaler does not exist/);
});

test("two replicas write only what changes, and the standby takes over", async () => {
  await using t = await startOperator(operator, { ...options, args: ["--leader-elect"] });
  await t.addReplica();
  await createStage(t);
  await createAutoscaler(t);
  await scale(t, { desiredScale: 3, actualScale: 1 });
  const annotate = () => t.patch(PodAutoscaler, name, { metadata: { annotations: { note: "hello" } } });
  expect(await t.writesDuring(annotate)).toEqual([]);

  const before = await statusOf(t);
  expect(findCondition(before?.conditions, "Ready")).toMatchObject({ lastTransitionTime: expect.any(String) });
  t.clock.advance("1m");
  await t.patch(StagePodAutoscaler, name, { spec: { stageMaxScale: 5 } });
  expect(await statusOf(t)).toEqual({ ...before, observedGeneration: 2 });

  const holder = async () => (await t.get(Lease, "stagepodautoscaler")).spec.holderIdentity;
  const first = await holder();
  await t.operator.stop();
  await scale(t, { desiredScale: 5, actualScale: 4 });
  await t.eventually(async () => expect(await statusOf(t)).toMatchObject({ desiredScale: 5, actualScale: 4 }));
  expect(await holder()).toMatch(/./);
  expect(await holder()).not.toBe(first);
});

test.for(halves)("its status survives %s", async ([, only]) => {
  const scenario = async (t: Harness) => {
    await createStage(t);
    await t.settled();
    await createAutoscaler(t);
    await scale(t, { desiredScale: 3, actualScale: 1 });
    await t.settled();
    await createPod(t, "old");
    await t.delete(Pod, "old");
    expect(await statusOf(t)).toMatchObject({ desiredScale: 3, replicasTerminating: 1, conditions: ready });
  };
  const { passed } = await explore(operator, scenario, { ...options, only });
  expect(passed).not.toEqual([]);
});
