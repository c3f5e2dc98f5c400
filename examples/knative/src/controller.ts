import { byLabel, conditionSet, controller } from "keelson";
import type { Runnable } from "keelson";
import { Pod } from "keelson/kinds";
import { PodAutoscaler, revisionLabel, revisionUidLabel, StagePodAutoscaler } from "./kinds.ts";
import type { Settings } from "./settings.ts";

const stageReady = "PodAutoscalerStageReady";

/** Copies a revision's scale into its StagePodAutoscaler, and counts the Pods that are still shutting down. */
export function stageController(settings: Settings): Runnable {
  return controller("stagepodautoscaler", { workers: 2, finalizer: false })
    .for(StagePodAutoscaler)
    .watches(PodAutoscaler, byLabel(revisionLabel))
    .watches(Pod, byLabel(revisionLabel), { labelSelector: revisionUidLabel }) // the server sends no other Pods
    .reports(conditionSet("Ready", [stageReady]))
    .reconcile(async ({ metadata: { name } }, ctx) => {
      // Unlike ctx.snapshot, reading a store directly does not run the key again when it changes.
      const { autoscaler: scaling, defaults, features } = settings;
      const snapshot = { autoscaler: scaling.current, defaults: defaults.current, features: features.current };
      ctx.log.debug(snapshot, "Reconciling with these settings");

      const notReady = (message: string): void =>
        ctx.setCondition({ type: stageReady, status: "Unknown", reason: "PodAutoscalerStageNotReady", message });

      const autoscaler = await ctx.get(PodAutoscaler, name);
      if (!autoscaler) return notReady(`PodAutoscaler ${name} does not exist`);

      const revision = autoscaler.metadata.labels?.[revisionLabel] ?? "";
      const pods = await ctx.list(Pod, { labelSelector: { matchLabels: { [revisionLabel]: revision } } });
      ctx.status.replicasTerminating = pods.filter(isShuttingDown).length;

      const { desiredScale, actualScale } = autoscaler.status ?? {};
      if (desiredScale === undefined || actualScale === undefined) {
        return notReady(`PodAutoscaler ${name} has no scale yet`);
      }
      ctx.status.desiredScale = desiredScale;
      ctx.status.actualScale = actualScale;
      ctx.setCondition({ type: stageReady, status: "True" });
    });
}

function isShuttingDown(pod: Pod): boolean {
  return pod.status?.phase === "Running" && pod.metadata.deletionTimestamp !== undefined;
}
