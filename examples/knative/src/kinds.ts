import { defineKind, field, z } from "keelson";

/** Holds a revision's name, on its StagePodAutoscaler, its PodAutoscaler and its Pods. */
export const revisionLabel = "serving.knative.dev/revision";

/** Only a revision's Pods have it. */
export const revisionUidLabel = "serving.knative.dev/revisionUID";

const scale = {
  desiredScale: z.int32().optional().describe("How many replicas are wanted, or -1 while that is not known"),
  actualScale: z.int32().optional().describe("How many replicas are ready"),
};

export const StagePodAutoscaler = defineKind({
  group: "serving.knative.dev",
  version: "v1",
  kind: "StagePodAutoscaler",
  shortNames: ["spa"],
  spec: z.looseObject({ stageMinScale: z.int32().optional(), stageMaxScale: z.int32().optional() }).optional(),
  status: z.looseObject({
    ...scale,
    replicasTerminating: z.int32().optional().describe("How many Pods still run after being deleted"),
    conditions: field.conditions({ severity: z.string().optional() }),
  }),
  columns: [
    { name: "Desired", type: "integer", jsonPath: ".status.desiredScale" },
    { name: "Actual", type: "integer", jsonPath: ".status.actualScale" },
    { name: "Terminating", type: "integer", jsonPath: ".status.replicasTerminating" },
    { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  ],
});

/** Knative Serving installs and writes this kind. */
export const PodAutoscaler = defineKind({
  group: "autoscaling.internal.knative.dev",
  version: "v1alpha1",
  kind: "PodAutoscaler",
  spec: z.looseObject({}).optional(),
  status: z.looseObject(scale),
  kstatus: false,
});
