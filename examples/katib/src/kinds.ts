import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";
import type { Frozen } from "keelson/api";
import { expressionSyntax } from "./expression.ts";

export const experimentLabel = "katib.kubeflow.org/experiment";
/** On a Suggestion: the uid that its Experiment had when the search began. */
export const seedAnnotation = "katib.kubeflow.org/seed";
export const injectionLabel = "katib.kubeflow.org/metrics-collector-injection";

const name = z.string().min(1);
const names = z.array(z.string());

const objective = z.looseObject({
  type: z.enum(["minimize", "maximize"]),
  goal: z.number().optional().describe("The search ends once a Trial reaches this value"),
  objectiveMetricName: name,
  additionalMetricNames: z.array(name).optional(),
  metricStrategies: z
    .array(z.looseObject({ name, value: z.enum(["min", "max", "latest"]) }))
    .describe("Which of its reported values stands for each metric"),
});

const algorithm = z.looseObject({
  algorithmName: name,
  algorithmSettings: z.array(z.looseObject({ name, value: z.string() })).optional(),
});

const parameter = z.looseObject({
  name,
  parameterType: z.enum(["int", "double", "categorical", "discrete"]),
  feasibleSpace: z.looseObject({
    min: z.string().optional(),
    max: z.string().optional(),
    step: z.string().optional(),
    list: z.array(z.string()).optional(),
  }),
});

const job = z.looseObject({
  apiVersion: name,
  kind: name,
  metadata: z.looseObject({ name: z.string().optional(), namespace: z.string().optional() }).optional(),
});

const expression = z.string().regex(expressionSyntax, 'expected status.conditions.#(type=="X")#|#(status=="True")#');

/** How to read a job. A Trial has these as its Experiment's template does. */
const jobReading = {
  primaryContainerName: name.describe("The container whose output holds the metrics"),
  primaryPodLabels: z.record(z.string(), z.string()).optional(),
  successCondition: expression,
  failureCondition: expression,
};

const resumePolicy = z.enum(["Never", "LongRunning", "FromVolume"]);
const metricsCollector = z.looseObject({ collector: z.looseObject({ kind: z.enum(["StdOut", "None"]) }) });
const parameterAssignments = z.array(z.object({ name, value: z.string() }));
const assignment = z.object({ name, parameterAssignments });
const observation = z.object({
  metrics: z.array(z.object({ name, min: z.string(), max: z.string(), latest: z.string() })),
});

const progress = z.object({
  startTime: z.string().optional(),
  completionTime: z.string().optional(),
  conditions: field
    .conditions({ reason: z.string(), message: z.string(), lastUpdateTime: z.string() })
    .describe("In the order of their last change"),
});

const tally = z.object({
  trials: z.int(),
  trialsPending: z.int(),
  trialsRunning: z.int(),
  trialsSucceeded: z.int(),
  trialsFailed: z.int(),
  trialMetricsUnavailable: z.int(),
  pendingTrialList: names,
  runningTrialList: names,
  succeededTrialList: names,
  failedTrialList: names,
  metricsUnavailableTrialList: names,
  currentOptimalTrial: z.object({ bestTrialName: name, parameterAssignments, observation }).optional(),
});

const common = {
  group: "kubeflow.org",
  version: "v1beta1",
  categories: ["kubeflow", "katib"],
  kstatus: false,
  columns: [
    { name: "Type", type: "string", jsonPath: ".status.conditions[-1:].type" },
    { name: "Status", type: "string", jsonPath: ".status.conditions[-1:].status" },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  ],
} as const;

/** A search. What the defaulting webhook fills in is required here, since the schema is checked after it. */
export const Experiment = defineKind({
  ...common,
  kind: "Experiment",
  spec: z.looseObject({
    objective,
    algorithm,
    parameters: z.array(parameter).min(1),
    parallelTrialCount: z.int().min(1).max(1000),
    maxTrialCount: z.int().min(1).optional(),
    maxFailedTrialCount: z.int().min(0).optional(),
    resumePolicy,
    metricsCollectorSpec: metricsCollector,
    trialTemplate: z.looseObject({
      ...jobReading,
      retain: z.boolean().optional().describe("Keep each job once its Trial has finished"),
      trialParameters: z.array(z.looseObject({ name, reference: name })),
      trialSpec: job.describe("The job, in which ${trialParameters.NAME} stands for a value"),
    }),
  }),
  status: z.looseObject({ ...progress.shape, ...tally.partial().shape }),
});

/** The parameter values that an algorithm has handed out for the Experiment of the same name. */
export const Suggestion = defineKind({
  ...common,
  kind: "Suggestion",
  spec: z.looseObject({ algorithm, requests: z.int().min(0).max(10_000), resumePolicy: resumePolicy.optional() }),
  status: z.looseObject({
    ...progress.shape,
    suggestionCount: z.int().optional(),
    suggestions: z.array(assignment).optional(),
  }),
});

/** One job, run with one set of values. */
export const Trial = defineKind({
  ...common,
  kind: "Trial",
  spec: z.looseObject({
    ...jobReading,
    objective,
    parameterAssignments,
    runSpec: job,
    retainRun: z.boolean().optional(),
    metricsCollector,
  }),
  status: z.looseObject({ ...progress.shape, observation: observation.optional() }),
});

export type Experiment = ObjectOf<typeof Experiment>;
export type Suggestion = ObjectOf<typeof Suggestion>;
export type Trial = ObjectOf<typeof Trial>;
export type Assignment = Frozen<z.output<typeof assignment>>;
export type Objective = Frozen<z.output<typeof objective>>;
export type Observation = Frozen<z.output<typeof observation>>;
export type Parameter = Frozen<z.output<typeof parameter>>;
/** What the statuses of all three kinds share. */
export type Progress = Frozen<z.output<typeof progress>>;
/** The part of an Experiment's status that follows from its Trials. */
export type Tally = Frozen<z.output<typeof tally>>;
