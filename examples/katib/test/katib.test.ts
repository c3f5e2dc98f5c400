import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineKind, findCondition, formatKey, ownerReference, z } from "keelson";
import type { InputOf, KubeObject } from "keelson";
import { startControlPlane, type ControlPlane } from "keelson/controlplane";
import {
  Deployment,
  Job,
  MutatingWebhookConfiguration,
  Namespace,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  ValidatingWebhookConfiguration,
} from "keelson/kinds";
import { explore, markJobComplete, markJobFailed, markRolledOut, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { execute } from "../../../e2e/support/cli.ts";
import { freePort } from "../../../packages/controlplane/test/support.ts";
import { affordable, halves } from "../../../e2e/support/faults.ts";
import { expressionFor } from "../src/expression.ts";
import { Experiment, Suggestion, Trial } from "../src/kinds.ts";
import { memoryLog } from "../src/metric-log.ts";
import { katib } from "../src/operator.ts";
import { endingOf, holds } from "../src/progress.ts";
import {
  activeTrials,
  complete,
  endingOfExperiment,
  installed,
  sample,
  upstream,
  upstreamWebhooks,
} from "./support.ts";

// Katib's names are fixed, and its webhook configurations cover the whole cluster.
let controlPlane: ControlPlane;
beforeAll(async () => void (controlPlane = await startControlPlane()));
afterAll(() => controlPlane?.stop());

const log = memoryLog();
const start = (options: HarnessOptions = {}) => startOperator(katib(log), { ...installed, controlPlane, ...options });

/** Starts it as it is deployed: in `kubeflow`, watching everything, and with certificates of its own. */
async function deploy(options: HarnessOptions = {}) {
  const webhookPort = await freePort();
  const install = [...installed.install, ...(await upstreamWebhooks(webhookPort))];
  return start({
    namespace: "kubeflow",
    clusterWide: true,
    ownCertificates: true,
    install,
    options: { webhookPort },
    ...options,
  });
}

const reasonsOn = async (t: Harness, object: KubeObject) => (await t.events(object)).map(({ reason }) => reason);

test("bootstrap: it is ready only once the Secret and every caBundle are filled, and reuses them", async () => {
  await using t = await deploy({ proxy: true, start: false });
  const readyz = async () => (await fetch(`${t.operator.probeUrl}/readyz`)).ok;
  const secret = async () => (await t.get(Secret, "katib-webhook-cert")).data;
  const refuse = (resource: string) =>
    t.proxy.inject((request) => request.resource === resource && request.method !== "GET", {
      type: "status",
      code: 500,
    });

  const faults = ["secrets", "mutatingwebhookconfigurations"].map(refuse);
  const starting = t.operator.start();
  for (const fault of faults) {
    await t.eventually(() => fault.hits > 0);
    expect(await readyz()).toBe(false);
    expect((await fetch(`${t.operator.probeUrl}/healthz`)).ok).toBe(true);
    expect(t.operator.manager.inspect().runnables.find(({ name }) => name === "experiment")?.waitingFor).not.toEqual(
      [],
    );
    fault.remove();
  }
  await starting;
  await t.eventually(readyz);

  const issued = await secret();
  expect(Object.keys(issued ?? {})).toEqual(expect.arrayContaining(["tls.crt", "tls.key"]));
  const { webhooks: mutating = [] } = await t.get(MutatingWebhookConfiguration, { name: "katib.kubeflow.org" });
  const { webhooks: validating = [] } = await t.get(ValidatingWebhookConfiguration, { name: "katib.kubeflow.org" });
  const bundles = [...mutating, ...validating].map(({ clientConfig }) => atob(clientConfig.caBundle ?? ""));
  expect(bundles).toEqual(Array(3).fill(expect.stringContaining("BEGIN CERTIFICATE")));

  for (const plural of ["tfjobs", "pytorchjobs", "mpijobs", "xgboostjobs", "mxjobs"]) {
    expect(t.logs.filter(({ level }) => level === "info").map(({ msg }) => msg)).toContainEqual(
      expect.stringContaining(plural),
    );
  }

  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
  expect(await secret()).toEqual(issued);
  expect(await readyz()).toBe(true);
});

test("bootstrap: a trial resource without its version and group, or a missing file, exits with code 1", async ({
  onTestFinished,
}) => {
  const folder = await mkdtemp(join(tmpdir(), "katib-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "bad.yaml"), "init: { controller: { trialResources: [Job] } }");
  const main = join(import.meta.dirname, "../src/main.ts");
  const run = (file: string) =>
    execute(process.execPath, [main, "--kubeconfig", controlPlane.kubeconfig, "--katib-config", join(folder, file)]);

  expect(await Promise.all([run("bad.yaml"), run("absent.yaml")])).toMatchObject([
    { code: 1, stderr: expect.stringContaining("expected Kind.version.group") },
    { code: 1, stderr: expect.stringContaining("absent.yaml") },
  ]);
});

test("admission: an Experiment is stored with every default, and a wrong one is refused", async () => {
  await using t = await deploy();
  const bare = await sample("random", { parallelTrialCount: null, objective: { additionalMetricNames: ["epoch"] } });
  const stored = await t.create(Experiment, { ...bare, spec: { ...bare.spec, nasConfig: { layers: 8 } } });
  expect(stored.spec).toMatchObject({
    parallelTrialCount: 3,
    resumePolicy: "Never",
    metricsCollectorSpec: { collector: { kind: "StdOut" } },
    objective: {
      metricStrategies: [
        { name: "loss", value: "min" },
        { name: "epoch", value: "min" },
      ],
    },
    trialTemplate: {
      successCondition: 'status.conditions.#(type=="Complete")#|#(status=="True")#',
      failureCondition: 'status.conditions.#(type=="Failed")#|#(status=="True")#',
    },
    nasConfig: { layers: 8 },
  });

  await t.create(Namespace, { metadata: { name: "unlabelled" } });
  const elsewhere = t.create(Experiment, { ...bare, metadata: { namespace: "unlabelled", name: "random" } });
  await expect(elsewhere).rejects.toThrow("needs the label katib.kubeflow.org/metrics-collector-injection=enabled");

  const [first, second] = bare.spec.trialTemplate.trialParameters;
  const wrong: [Parameters<typeof sample>[1], string][] = [
    [{ algorithm: { algorithmName: "guess" } }, "spec.algorithm.algorithmName"],
    [{ parallelTrialCount: 13 }, "spec.parallelTrialCount: must not be above"],
    [{ maxFailedTrialCount: 13 }, "spec.maxFailedTrialCount: must not be above"],
    [{ maxTrialCount: 0 }, "spec.maxTrialCount"],
    [{ objective: null }, "spec.objective"],
    [{ parameters: [{ name: "lr", parameterType: "double", feasibleSpace: { min: "1" } }] }, "needs numbers"],
    [{ parameters: [{ name: "lr", parameterType: "discrete", feasibleSpace: {} }] }, "needs a list"],
    [{ trialTemplate: { primaryContainerName: null } }, "primaryContainerName"],
    [{ trialTemplate: { trialSpec: { metadata: { name: "job" } } } }, "must have no name"],
    [{ trialTemplate: { trialParameters: [first!] } }, `{trialParameters.${second!.name}} is not in trialParameters`],
    [{ trialTemplate: { trialParameters: [first!, second!, first!] } }, "repeats"],
    [{ trialTemplate: { trialParameters: [first!, second!, { name: "x", reference: "y" }] } }, "refers to y"],
  ];
  for (const [spec, message] of wrong) {
    await expect(t.create(Experiment, await sample("random", spec, "wrong")), message).rejects.toThrow(message);
  }

  const edit = t.patch(Experiment, "random", { spec: { objective: { goal: 0.5 } } });
  await expect(edit).rejects.toThrow("spec.objective: cannot be changed");
  await t.patch(Experiment, "random", { spec: { maxTrialCount: 20, parallelTrialCount: 4 } });
});

test("fan-out: three Trials and Jobs start once the algorithm is ready, and a restart adds none", async () => {
  await using t = await start();
  await t.create(Experiment, await sample("random"));
  await t.eventually(async () => (await t.list(Pod)).length === 1);
  await t.settled();
  expect(await t.list(Trial)).toEqual([]);
  expect((await t.get(Suggestion, "random")).status?.conditions).toMatchObject([
    { type: "Created", reason: "SuggestionCreated" },
    { type: "DeploymentReady", status: "False", reason: "DeploymentNotReady" },
  ]);

  const { spec } = await markRolledOut(t.client, t.key("random-random"));
  const grpc = { port: 6789, service: "manager.v1beta1.Suggestion" };
  expect(spec.template.spec?.containers).toMatchObject([
    {
      name: "suggestion",
      ports: [{ name: "suggestion-api", containerPort: 6789 }],
      readinessProbe: { grpc },
      livenessProbe: { grpc },
    },
  ]);
  expect((await t.get(Service, "random-random")).spec.selector).toEqual(spec.selector.matchLabels);

  const names = await activeTrials(t, 3);
  await t.settled();
  expect(names).toEqual(Array(3).fill(expect.stringMatching(/^random-[a-z\d]{8}$/)));
  const jobs = await t.list(Job);
  expect(jobs.map(({ metadata }) => metadata.name)).toEqual(names);
  const rates = jobs.map((job) => {
    const flag = (name: string) => Number(new RegExp(`"--${name}=([^"]*)"`).exec(JSON.stringify(job.spec))?.[1]);
    expect(flag("lr")).toSatisfy((lr) => lr >= 0.01 && lr <= 0.05);
    expect(flag("momentum")).toSatisfy((momentum) => momentum >= 0.5 && momentum <= 0.9);
    return flag("lr");
  });
  expect(new Set(rates).size).toBe(3);
  expect((await t.get(Experiment, "random")).status).toMatchObject({
    trials: 3,
    trialsRunning: 3,
    runningTrialList: names,
    conditions: [{ reason: "ExperimentCreated" }, { type: "Running", status: "True", reason: "ExperimentRunning" }],
  });

  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
  expect(await t.list(Trial)).toHaveLength(3);
  const lower = t.patch(Experiment, "random", { spec: { maxTrialCount: 3 } });
  await expect(lower).rejects.toThrow("must be above the 3 Trials that exist");
});

test("completion: four Trials run, never more than three at once, and the best is recorded", async () => {
  await using t = await start({ kubelet: true });
  await t.create(Experiment, await sample("random", { maxTrialCount: 4 }));
  const order: string[] = [];
  for (const [active, loss] of [
    [3, 0.4],
    [3, 0.1],
    [2, 0.3],
    [1, 0.2],
  ] as const) {
    const [name] = await activeTrials(t, active);
    order.push(name!);
    await complete(t, log, name!, loss);
  }

  expect(await endingOfExperiment(t)).toBe("Succeeded/ExperimentMaxTrialsReached");
  const best = await t.get(Trial, order[1]!);
  expect((await t.get(Experiment, "random")).status).toMatchObject({
    trials: 4,
    trialsSucceeded: 4,
    trialsRunning: 0,
    succeededTrialList: order.toSorted(),
    completionTime: expect.any(String),
    conditions: [{ type: "Created" }, { type: "Running", status: "False" }, { type: "Succeeded" }],
    currentOptimalTrial: {
      bestTrialName: order[1],
      parameterAssignments: best.spec.parameterAssignments,
      observation: { metrics: [{ name: "loss", min: "0.1", max: "0.1", latest: "0.1" }] },
    },
  });
  expect(await t.list(Trial)).toHaveLength(4);
  const unfinished = new Set<string | undefined>();
  for (const { name, object } of t.writes.filter(({ kind }) => kind === "Trial")) {
    if (endingOf((object as Trial).status)) unfinished.delete(name);
    else expect(unfinished.add(name).size).toBeLessThanOrEqual(3);
  }

  for (const kind of [Job, Deployment, Service]) await t.eventually(async () => (await t.list(kind)).length === 0);
  await t.eventually(async () =>
    expect(new Set(await reasonsOn(t, best))).toEqual(
      new Set(["JobCreated", "JobRunning", "JobSucceeded", "JobDeleted"]),
    ),
  );
  const metrics = await t.operator.metrics();
  const counted = { trial_created: 4, trial_succeeded: 4, experiment_created: 1, experiment_succeeded: 1 };
  for (const [name, count] of Object.entries(counted)) {
    expect(metrics).toContain(`katib_${name}_total{namespace="${t.namespace}"} ${count}\n`);
  }
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
  await expect(t.patch(Experiment, "random", { spec: { maxTrialCount: 9 } })).rejects.toThrow("once it has finished");
});

test("other endings: a Trial waits for its metrics, the goal ends the search, and deletion cleans up", async () => {
  await using t = await start({ kubelet: true, garbageCollection: true });
  await t.create(Experiment, await sample("random"));
  const [winner, ...others] = await activeTrials(t, 3);
  const trial = formatKey(t.key(winner!));
  await t.settled();
  await markJobComplete(t.client, t.key(winner!));
  await t.settled();
  t.clock.advance("1s");
  await t.settled();
  expect((await t.get(Trial, winner!)).status?.conditions?.at(-1)).toMatchObject({ type: "Running", status: "True" });

  await log.report({ trial, name: "loss", value: "0.0005", time: 0 });
  expect(await endingOfExperiment(t)).toBe("Succeeded/ExperimentGoalReached");

  // Those under way are still counted, but not replaced.
  for (const name of others) await complete(t, log, name, 0.5);
  await t.settled();
  expect((await t.get(Experiment, "random")).status).toMatchObject({ trials: 3, trialsSucceeded: 3 });

  await t.delete(Experiment, "random");
  await t.eventually(async () => !(await t.exists(Experiment, "random")));
  await t.eventually(async () => (await t.list(Trial)).length === 0);
  expect(await log.read(trial)).toEqual([]);
  expect(await t.operator.metrics()).toContain(`katib_trial_deleted_total{namespace="${t.namespace}"} 3\n`);
});

test("other endings: three failed Jobs fail the Experiment", async () => {
  await using t = await start({ kubelet: true });
  await t.create(Experiment, await sample("random"));
  const names = await activeTrials(t, 3);
  for (const name of names) await markJobFailed(t.client, t.key(name));
  expect(await endingOfExperiment(t)).toBe("Failed/ExperimentFailed");
  expect((await t.get(Experiment, "random")).status).toMatchObject({ trialsFailed: 3, failedTrialList: names });
  const trial = await t.get(Trial, names[0]!);
  expect(trial.status?.conditions?.at(-1)).toMatchObject({ type: "Failed", reason: "TrialFailed" });
  await t.eventually(async () => expect(await reasonsOn(t, trial)).toContain("JobFailed"));
});

test("other endings: a missing objective metric, a search that cannot be done, and a grid's last point", async () => {
  await using t = await start({ kubelet: true });
  const single = { maxTrialCount: 1, parallelTrialCount: 1, maxFailedTrialCount: 1, trialTemplate: { retain: true } };
  const grid = { algorithm: { algorithmName: "grid" } };
  const parameters = [
    { name: "lr", parameterType: "double", feasibleSpace: { min: "0.1", max: "0.2", step: "0.1" } },
    { name: "momentum", parameterType: "discrete", feasibleSpace: { list: ["0.9"] } },
  ] as const;
  await t.create(Experiment, await sample("random", single, "mute"));
  await t.create(Experiment, await sample("random", grid, "dense"));
  await t.create(Experiment, await sample("random", { ...grid, parameters }, "small"));
  await t.create(Experiment, await sample("grid"));

  const [mute] = await activeTrials(t, 1, "mute");
  await log.report({ trial: formatKey(t.key(mute!)), name: "epoch", value: "1", time: 0 });
  await markJobComplete(t.client, t.key(mute!));
  expect(await endingOfExperiment(t, "mute")).toBe("Failed/ExperimentFailed");
  const { status } = await t.get(Trial, mute!);
  expect(holds(status, "MetricsUnavailable")).toBe(true);
  expect(status?.observation?.metrics).toEqual([
    { name: "loss", min: "unavailable", max: "unavailable", latest: "unavailable" },
  ]);

  expect(await endingOfExperiment(t, "dense")).toBe("Failed/ExperimentFailed");
  const refusal = findCondition((await t.get(Suggestion, "dense")).status?.conditions, "Failed");
  expect(refusal).toMatchObject({ reason: "SuggestionFailed", message: expect.stringContaining("needs a step") });

  for (const name of await activeTrials(t, 2, "small")) await complete(t, log, name, 0.5);
  expect(await endingOfExperiment(t, "small")).toBe("Succeeded/ExperimentSuggestionEndReached");
  await activeTrials(t, (await t.get(Experiment, "grid")).spec.parallelTrialCount, "grid");
  expect((await t.get(Job, mute!)).metadata.deletionTimestamp).toBeUndefined();
});

test("a trial resource is used from when it is served, and a kind that is not one is reported", async () => {
  await using t = await start();
  const TFJob = defineKind({
    group: "kubeflow.org",
    version: "v1",
    kind: "TFJob",
    kstatus: false,
    status: z.looseObject({}),
  });
  const trialOf = (name: string, apiVersion: string, kind: string) =>
    t.create(Trial, {
      metadata: { name },
      spec: {
        objective: { type: "minimize", objectiveMetricName: "loss", metricStrategies: [] },
        parameterAssignments: [],
        runSpec: { apiVersion, kind },
        metricsCollector: { collector: { kind: "None" } },
        primaryContainerName: "train",
        successCondition: expressionFor("Succeeded"),
        failureCondition: expressionFor("Broken"),
      },
    });

  await t.install(TFJob);
  await trialOf("late", "kubeflow.org/v1", "TFJob");
  await t.eventually(async () => holds((await t.get(Trial, "late")).status, "Running"));
  const status = { conditions: [{ type: "Broken", status: "True" }] };
  await t.patch(TFJob, "late", { status }, { subresource: "status" });
  await t.eventually(async () => holds((await t.get(Trial, "late")).status, "Failed"));

  const odd = await trialOf("odd", "v1", "Secret");
  await t.eventually(async () => expect(await reasonsOn(t, odd)).toContain("ReconcileError"));
});

test("injection: a Trial's Pod gets a collector, and other Pods are left alone", async () => {
  await using t = await deploy({ kubelet: true });
  const experiment = await sample("random", { objective: { additionalMetricNames: ["epoch"] } });
  await t.create(Experiment, { ...experiment, metadata: { name: "random", labels: { team: "vision" } } });
  const [trial] = await activeTrials(t, 3);
  const job = await t.eventually(() => t.get(Job, trial!));
  const { primaryContainerName: name } = experiment.spec.trialTemplate;
  const pod = (owner?: KubeObject): InputOf<typeof Pod> => ({
    metadata: { generateName: "pod-", ownerReferences: owner && [ownerReference(owner)] },
    spec: {
      containers: [{ name, image: "train:1", command: ["python", "train.py"], args: ["--lr=0.1", "it's; one"] }],
    },
  });
  const mounts = expect.arrayContaining([{ name: "metrics-volume", mountPath: "/var/log/katib" }]);

  const [suggestionPod] = await t.list(Pod);
  for (const { metadata, spec } of [suggestionPod!, await t.create(Pod, pod())]) {
    expect(metadata.labels?.["katib.kubeflow.org/trial"]).toBeUndefined();
    expect(spec.containers).toHaveLength(1);
    expect(spec.containers[0]?.command?.[0]).not.toBe("sh");
    expect(spec.shareProcessNamespace).toBeUndefined();
  }

  const labels = { app: "workers" };
  const between = await t.create(ReplicaSet, {
    metadata: { name: "workers", ownerReferences: [ownerReference(job)] },
    spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod().spec } },
  });
  for (const owner of [job, between]) {
    expect(await t.create(Pod, pod(owner))).toMatchObject({
      metadata: {
        labels: { team: "vision", "katib.kubeflow.org/experiment": "random", "katib.kubeflow.org/trial": trial },
      },
      spec: {
        shareProcessNamespace: true,
        volumes: expect.arrayContaining([{ name: "metrics-volume", emptyDir: {} }]),
        containers: [
          {
            command: ["sh", "-c"],
            args: [
              String.raw`python train.py --lr=0.1 'it'\''s; one' 1>/var/log/katib/metrics.log 2>&1 && echo completed > /var/log/katib/$$$$.pid`,
            ],
            volumeMounts: mounts,
          },
          {
            name: "metrics-logger-and-collector",
            image: expect.stringContaining(upstream ? "file-metrics-collector" : "katib/collector"),
            args: `-t ${trial} -m loss;epoch -o-type minimize -s-db katib-db-manager.kubeflow:6789 -path /var/log/katib/metrics.log -format TEXT`.split(
              " ",
            ),
            volumeMounts: mounts,
          },
        ],
      },
    });
  }
});

test("a restored grid search keeps its results, and tries each remaining point once", async () => {
  await using t = await start({ kubelet: true });
  await t.create(Experiment, await sample("grid", { parallelTrialCount: 1, objective: { goal: null } }));
  const [first] = await activeTrials(t, 1, "grid");
  await complete(t, log, first!, 0.5);
  const [second] = await activeTrials(t, 1, "grid");
  await t.settled();
  const { status } = await t.get(Trial, first!);

  await t.restore(await t.backup(), { order: [Job, Suggestion, Trial] });
  await t.settled();
  expect((await t.get(Trial, first!)).status).toEqual(status);
  expect((await t.list(Job)).map(({ metadata }) => metadata.name)).toEqual([second]);
  await complete(t, log, second!, 0.4);
  await activeTrials(t, 1, "grid");
  const points = (await t.list(Trial)).map(({ spec }) => JSON.stringify(spec.parameterAssignments));
  expect(new Set(points).size).toBe(3);
});

test.for(halves)("a search survives %s", async ([, only]) => {
  // The seed gives the Trials the same names and values in every run.
  const algorithm = { algorithmSettings: [{ name: "random_state", value: "1" }] };
  const experiment = await sample("random", {
    algorithm,
    parallelTrialCount: 1,
    maxTrialCount: 2,
    maxFailedTrialCount: 2,
  });
  const search = async (t: Harness) => {
    await t.create(Experiment, experiment);
    await markRolledOut(t.client, t.key("random-random"));
    for (const loss of [0.2, 0.4]) {
      const [name] = await activeTrials(t, 1);
      await t.eventually(async () => holds((await t.get(Trial, name!)).status, "Running"));
      await complete(t, log, name!, loss);
    }
    expect(await endingOfExperiment(t)).toBe("Succeeded/ExperimentMaxTrialsReached");
    for (const kind of [Job, Deployment, Pod]) await t.eventually(async () => (await t.list(kind)).length === 0);
  };
  const { passed } = await explore(katib(log), search, {
    ...installed,
    controlPlane,
    ...affordable(only),
  });
  expect(passed).not.toEqual([]);
});
