import type { KubeObject } from "keelson";
import type { Metrics } from "keelson/manager";

const stages = ["created", "deleted", "succeeded", "failed"] as const;

type Count = (stage: (typeof stages)[number], object: KubeObject) => void;

/** Registers `katib_KIND_STAGE_total` for each stage, and gives a function that counts an object in one. */
export function stageCounter(metrics: Metrics, kind: string): Count {
  const counters = new Map(
    stages.map((stage) => {
      const [name, help] = [`katib_${kind}_${stage}_total`, `The number of ${kind}s ${stage}.`];
      return [stage, metrics.counter({ name, help, labelNames: ["namespace"] })];
    }),
  );
  return (stage, { metadata }) => {
    counters.get(stage)?.inc({ namespace: metadata.namespace });
  };
}
