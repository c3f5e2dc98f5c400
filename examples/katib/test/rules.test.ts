import { Job, Pod } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import type { DraftOf } from "keelson/webhook";
import { expect, test } from "vitest";
import { searchFor, type Search } from "../src/algorithms.ts";
import { settings } from "../src/config.ts";
import type { Experiment, Objective, Parameter, Progress, Trial } from "../src/kinds.ts";
import { objectiveValue, observe } from "../src/metric-log.ts";
import operator from "../src/operator.ts";
import { begin, finish, mark } from "../src/progress.ts";
import { tally, verdictOn } from "../src/tally.ts";
import { trialFor } from "../src/template.ts";
import { injectCollector } from "../src/webhooks/inject-pod.ts";

const objective: Objective = {
  type: "maximize",
  objectiveMetricName: "accuracy",
  metricStrategies: [{ name: "accuracy", value: "max" }],
};
const experiment = (spec: object) => ({ metadata: { name: "e", namespace: "n", uid: "u" }, spec }) as Experiment;

function values(algorithmName: string, parameters: Parameter[], most = Infinity): string[] {
  const search = searchFor(experiment({ algorithm: { algorithmName }, parameters })) as Search;
  return Array.from({ length: Math.min(search.length, most) }, (_, step) =>
    search
      .at(step)
      .parameterAssignments.map(({ value }) => value)
      .join(" "),
  );
}

test("without a file the defaults apply", async () => {
  const args = ["--log-level=silent"];
  expect((await loadOperator(operator, { env: {}, args })).describe().options).toMatchObject({
    namespace: "kubeflow",
    metricsBindAddress: ":8080",
    healthProbeBindAddress: ":18080",
    webhookPort: 8443,
    webhookCertPath: "/tmp/cert",
    leaderElect: false,
    lease: { name: "3fbc96e9.katib.kubeflow.org" },
  });
  const env = { KATIB_CORE_NAMESPACE: "tuning", POD_NAMESPACE: "other" };
  expect((await loadOperator(operator, { env, args })).operator.namespace).toBe("tuning");
  expect(settings.parse({}).init.controller.trialResources).toMatchObject([
    { apiVersion: Job.apiVersion, plural: "jobs" },
  ]);
});

test("naming the Secret turns the generator on, and a core kind has an empty group", () => {
  const given = { certGenerator: { webhookSecretName: "keys" }, controller: { trialResources: ["Pod.v1."] } };
  expect(settings.parse({ init: given }).init).toMatchObject({
    certGenerator: { enable: true, webhookSecretName: "keys", webhookServiceName: "katib-controller" },
    controller: { trialResources: [{ apiVersion: "v1", kind: "Pod" }] },
  });
});

test("a grid visits each point once, with both ends and no binary noise", () => {
  const rate = {
    name: "rate",
    parameterType: "double",
    feasibleSpace: { min: "0.1", max: "0.3", step: "0.1" },
  } as const;
  const depth = { name: "depth", parameterType: "int", feasibleSpace: { min: "1", max: "4", step: "2" } } as const;
  expect(values("grid", [rate, depth])).toEqual(["0.1 1", "0.1 3", "0.2 1", "0.2 3", "0.3 1", "0.3 3"]);
});

test("random draws reach every value, and other algorithms are refused", () => {
  const depth = { name: "depth", parameterType: "int", feasibleSpace: { min: "1", max: "2" } } as const;
  const style = { name: "style", parameterType: "categorical", feasibleSpace: { list: ["a", "b"] } } as const;
  expect(new Set(values("random", [depth, style], 50))).toEqual(new Set(["1 a", "1 b", "2 a", "2 b"]));
  expect(searchFor(experiment({ algorithm: { algorithmName: "tpe" } }))).toContain("tpe is not implemented");
});

test("a value lands in the job as text", () => {
  const value = String.raw`"a" \ $& ${"${trialParameters.p}"}`;
  const trialTemplate = {
    trialParameters: [{ name: "p", reference: "style" }],
    trialSpec: { args: ["--style=${trialParameters.p}"] },
  };
  const trial = trialFor(experiment({ trialTemplate }), {
    name: "t",
    parameterAssignments: [{ name: "style", value }],
  });
  expect(trial.spec.runSpec).toEqual({ metadata: { name: "t", namespace: "n" }, args: [`--style=${value}`] });
});

test("readings are ordered as numbers, and the best Trial is the highest when maximizing", () => {
  const observed = (...texts: string[]) =>
    observe(
      objective,
      texts.map((value, index) => ({ trial: "n/t", name: "accuracy", value, time: -index })),
    );
  expect(observed("NaN", "10", "9").metrics).toEqual([{ name: "accuracy", min: "9", max: "10", latest: "NaN" }]);
  expect(objectiveValue(objective, observed("NaN"))).toBeUndefined();

  const trials = ["9", "NaN", "10"].map(
    (value) => ({ metadata: { name: `t${value}` }, spec: {}, status: { observation: observed(value) } }) as Trial,
  );
  const counts = tally(objective, trials);
  expect(counts.currentOptimalTrial?.bestTrialName).toBe("t10");
  const reasonAt = (goal: number) => verdictOn(experiment({ objective: { ...objective, goal } }), counts)?.reason;
  expect([reasonAt(10), reasonAt(11)]).toEqual(["ExperimentGoalReached", undefined]);
});

test("a condition that changes moves to the end, and keeps its transition time while its status stays", () => {
  const status: { conditions?: Progress["conditions"] } = {};
  const at = (second: number) => ({ status, clock: { now: () => second * 1000 } });
  mark(at(1), "Running", true, "First", "");
  begin(at(2), "Trial");
  expect(mark(at(3), "Running", true, "First", "another message")).toBe(false);
  mark(at(4), "Running", true, "Second", "");
  expect(status.conditions).toMatchObject([
    { type: "Created" },
    { type: "Running", lastTransitionTime: "1970-01-01T00:00:01Z", lastUpdateTime: "1970-01-01T00:00:04Z" },
  ]);
  finish(at(5), "Failed", "Broken", "");
  expect(status.conditions?.map((each) => `${each.type}=${each.status}`)).toEqual([
    "Created=True",
    "Running=False",
    "Failed=True",
  ]);
});

test("only a primary Pod gets a collector, which can copy the security context", () => {
  const securityContext = { runAsUser: 7 };
  const containersOf = (role: string, kind: string) => {
    const spec = {
      objective,
      primaryContainerName: "c",
      primaryPodLabels: { role: "chief" },
      metricsCollector: { collector: { kind } },
    };
    const pod: DraftOf<typeof Pod> = {
      metadata: { labels: { role } },
      spec: { containers: [{ name: "c", command: ["train"], securityContext }] },
    };
    const trial = { metadata: { name: "t" }, spec } as unknown as Trial;
    expect(injectCollector(pod, trial, { image: "i", database: "d", copySecurityContext: true })).toBeUndefined();
    expect(pod.metadata.labels).toEqual({ role, "katib.kubeflow.org/trial": "t" });
    return pod.spec?.containers;
  };
  expect(containersOf("chief", "StdOut")).toMatchObject([{}, { securityContext }]);
  expect(containersOf("worker", "StdOut")).toHaveLength(1);
  expect(containersOf("chief", "None")).toHaveLength(1);
});
