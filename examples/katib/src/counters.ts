import type { KubeObject } from "keelson";
import type { Metrics } from "keelson/manager";

type Stage = "created" | "deleted" | "succeeded" | "failed";

/** Registers `katib_KIND_STAGE_total` for each stage, and gives a function that counts an object in one. */
export function stageCounter(metrics: Metrics, kind: string): (stage: Stage, object: KubeObject) => void {
  const counter = (stage: Stage) =>
    metrics.counter({
      name: `katib_${kind}_${stage}_total`,
      help: `The number of ${kind}s ${stage}.`,
      labelNames: ["namespace"],
    });
  const counters = {
    created: counter("created"),
    deleted: counter("deleted"),
    succeeded: counter("succeeded"),
    failed: counter("failed"),
  };
  return (stage, { metadata }) => void counters[stage].inc({ namespace: metadata.namespace });
}
