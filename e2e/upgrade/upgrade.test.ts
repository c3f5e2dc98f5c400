// Today's site operator takes over from the release's.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { controllerOf, findCondition } from "keelson";
import type { KubeObject } from "keelson";
import {
  ConfigMap,
  Deployment,
  MutatingWebhookConfiguration,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  ValidatingWebhookConfiguration,
} from "keelson/kinds";
import { startOperator } from "keelson/testing";
import { expect, onTestFinished, test } from "vitest";
import siteOperator from "../../examples/site/src/operator.ts";
import { Site } from "../../examples/site/src/site.ts";
import { operatorName, operatorNamespace, setStage } from "../demo/stage.ts";
import type { Replica, Stage } from "../demo/stage.ts";
import { keelsonCommand } from "../support/cli.ts";
import {
  admitting,
  applyManifests,
  checkAdmission,
  namespace,
  rollOut,
  rollOutSites,
  runRelease,
  waitFor,
} from "./deploy.ts";
import { loadFixture, readFixture } from "./fixture.ts";
import { checkOutRelease, hasRelease } from "./release.ts";

const today = { directory: join(import.meta.dirname, "../../examples/site"), keelson: keelsonCommand };
const children = ["deployments/blog", "deployments/intranet", "services/blog"];

async function newStage() {
  const stage = await setStage(today);
  onTestFinished(() => stage.close());
  return stage;
}

/** What an upgrade must leave exactly as it is. */
async function lasting({ admin }: Stage) {
  const uids = (objects: KubeObject[]) => objects.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]);
  const specs = async (kind: typeof Deployment | typeof Service | typeof Site) =>
    (await admin.list(kind, { namespace })).items.map(({ metadata, spec }) => [metadata.uid, spec]);
  const secret = await admin.get(Secret, { namespace: operatorNamespace, name: `${operatorName}-webhook-cert` });
  const configurations = [
    ...(await admin.list(MutatingWebhookConfiguration)).items,
    ...(await admin.list(ValidatingWebhookConfiguration)).items,
  ];
  return {
    pods: uids((await admin.list(Pod, { namespace })).items),
    replicaSets: uids((await admin.list(ReplicaSet, { namespace })).items),
    specs: await Promise.all([Deployment, Service, Site].map(specs)),
    ca: secret!.data!["ca.crt"],
    bundles: configurations.flatMap(({ webhooks }) => webhooks!.map(({ clientConfig }) => clientConfig.caBundle)),
  };
}

/** Checks admission again and again, in two streams, until it is stopped. */
function keepAdmitting(stage: Stage) {
  const traffic = { answered: 0, failures: [] as string[], stopped: false };
  const streams = [1, 2].map(async () => {
    while (!traffic.stopped) {
      await checkAdmission(stage).then(
        () => traffic.answered++,
        (error: unknown) => traffic.failures.push(String(error)),
      );
    }
  });
  const stop = () => ((traffic.stopped = true), Promise.all(streams).then(() => {}));
  onTestFinished(stop);
  return Object.assign(traffic, { stop });
}

/** Waits until a replica has made this many runs and is idle. Gives their number. */
async function idle(stage: Stage, replica: Replica, atLeast: number) {
  let runs = 0;
  await waitFor(stage, `${atLeast} runs`, async () => {
    const { text } = await replica.fetch("/metrics");
    const sum = (metric: string) =>
      [...text.matchAll(new RegExp(`^${metric}\\{.* (\\d+)$`, "gm"))].reduce(
        (all, [, value]) => all + Number(value),
        0,
      );
    runs = sum("controller_runtime_reconcile_total");
    return runs >= atLeast && sum("workqueue_depth") + sum("controller_runtime_active_workers") === 0;
  });
  return runs;
}

/** The operator's writes since the last call, less its Lease and Events. */
function takeWrites({ proxy }: Stage) {
  return proxy.requests
    .splice(0)
    .filter(({ method, query }) => method !== "GET" && !query.has("dryRun"))
    .filter(({ resource }) => !/^(leases|events|\w+reviews)$/.test(resource));
}

/** Upgrades from the release's replica if there is one, then restarts, all under admission traffic. */
async function upgrade(stage: Stage, old?: Replica) {
  const before = await lasting(stage);
  expect(before.pods).toHaveLength(3);
  expect(before.bundles).toEqual([before.ca, before.ca]);
  const statuses = async () =>
    (await stage.admin.list(Site, { namespace })).items.map(({ status }) => ({
      ...status,
      conditions: status?.conditions?.map(({ lastTransitionTime: _time, ...condition }) => condition),
    }));
  const reported = await statuses();
  takeWrites(stage);

  let traffic = old && keepAdmitting(stage);
  await applyManifests(stage, today);
  const first = await rollOut(stage, today, old);
  if (!traffic) await admitting(stage);
  traffic ??= keepAdmitting(stage);
  await idle(stage, first, 3);
  // New annotations give a Deployment a new generation, and its Site waits until Kubernetes has seen that.
  await rollOutSites(stage);
  await waitFor(stage, "the Sites to be as they were", async () => isDeepStrictEqual(await statuses(), reported));
  const runs = await idle(stage, first, 3);
  const rewrites = takeWrites(stage)
    .filter((request) => request.namespace === namespace && request.subresource !== "status" && request.status !== 409)
    .map(({ method, resource, name }) => `${method} ${resource}/${name}`);
  expect(children.map((child) => `PATCH ${child}`)).toEqual(expect.arrayContaining(rewrites));
  expect(rewrites).toEqual([...new Set(rewrites)]);

  // Two Sites read this, and run again.
  await stage.admin.patch(
    ConfigMap,
    { namespace, name: "pages" },
    { merge: { metadata: { labels: { read: "again" } } } },
  );
  await idle(stage, first, runs + 2);
  expect(takeWrites(stage).map(({ path }) => path)).toEqual([]);

  const second = await rollOut(stage, today, first);
  await idle(stage, second, 3);
  expect(takeWrites(stage).map(({ path }) => path)).toEqual([]);

  const answered = traffic.answered;
  await waitFor(stage, "more admissions", async () => traffic.answered > answered || traffic.failures.length > 0);
  await traffic.stop();
  expect(traffic.failures).toEqual([]);
  expect(await lasting(stage)).toEqual(before);
  expect(await statuses()).toEqual(reported);

  // What the release applied is today's to prune.
  await stage.admin.patch(Site, { namespace, name: "blog" }, { merge: { spec: { expose: false } } });
  await waitFor(stage, "the Service to go", async () => !(await stage.admin.get(Service, { namespace, name: "blog" })));
}

/** Restores the Sites and their children under today's operator, while it is down and while it runs. */
async function restore(stored: readonly KubeObject[]) {
  await using t = await startOperator(siteOperator, { start: false, kubelet: true });
  const backup = stored
    .filter(({ metadata }) => metadata.namespace === namespace)
    .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: t.namespace } }));
  const templates = (objects: readonly KubeObject[]) =>
    objects.filter(({ kind }) => kind === "Deployment").map((each) => (each as Deployment).spec.template);

  for (const down of [true, false]) {
    const from = t.writes.length;
    await t.restore(backup);
    if (down) await t.operator.start();
    await t.eventually(async () => {
      const reasons = (await t.list(Site)).map(({ status }) => findCondition(status?.conditions, "Ready")?.reason);
      expect(reasons).toEqual(["Reconciled", "PagesMissing", "Reconciled"]);
    });
    const restored = [...(await t.list(Deployment)), ...(await t.list(Service))];
    expect(restored).toHaveLength(children.length);
    for (const child of restored) {
      expect(controllerOf(child)?.uid).toBe((await t.get(Site, child.metadata.name)).metadata.uid);
    }
    expect(templates(restored)).toEqual(templates(backup));
    expect(await t.list(ReplicaSet)).toHaveLength(2);
    expect(t.writes.slice(from).filter(({ verb }) => verb !== "patch")).toEqual([]);
  }
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
}

/** Which objects there are, and the keys and managers that each has. */
function outline(objects: readonly KubeObject[]) {
  return objects
    .filter(({ kind }) => kind !== "ReplicaSet" && kind !== "Pod")
    .map(({ kind, metadata: { name, labels = {}, annotations = {}, managedFields = [] } }) => ({
      object: `${kind} ${name}`,
      keys: Object.keys({ ...labels, ...annotations }),
      managers: managedFields.map(({ manager }) => manager).filter((manager) => manager?.startsWith(operatorName)),
    }));
}

test.skipIf(!(await hasRelease()))(
  "it takes over from the running release with no Pod rolled, no failed admission and the same CA, and from its backup",
  { timeout: 240_000 },
  async () => {
    await using release = await checkOutRelease();
    const stage = await newStage();
    const running = await runRelease(stage, release);
    const stored = await running.read();
    expect(outline(await readFixture())).toEqual(outline(stored));
    await upgrade(stage, running.replica);
    await restore(stored);
  },
);

test("it takes over what the release stored with no Pod rolled and the same CA", { timeout: 240_000 }, async () => {
  const stage = await newStage();
  await loadFixture(stage);
  await upgrade(stage);
});

test("it takes back the children in a backup of what the release stored", async () => {
  await restore(await readFixture());
});
