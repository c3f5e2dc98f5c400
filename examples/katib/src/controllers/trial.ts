import { controller, formatKey, waiting } from "keelson";
import type { Runnable } from "keelson";
import type { Metrics } from "keelson/manager";
import type { Init } from "../config.ts";
import { stageCounter } from "../counters.ts";
import { matches } from "../expression.ts";
import { Trial } from "../kinds.ts";
import { observe, type MetricLog } from "../metric-log.ts";
import { lostOutcome, recordOutcome } from "../outcome.ts";
import { begin, endingOf, finish, mark } from "../progress.ts";

/** Runs each Trial's job, of any kind in `trialResources`, and records how it went. */
export function trialController(init: Init, metricLog: MetricLog, metrics: Metrics): Runnable {
  const { trialResources } = init.controller;
  const count = stageCounter(metrics, "trial");

  return controller("trial", { finalizer: "clean-metrics-in-db" })
    .for(Trial)
    .owns(trialResources, { optional: true })
    .writes(Trial, ["patch"])
    .reports()
    .finalize(async (trial) => {
      await metricLog.delete(formatKey(trial.metadata));
      count("deleted", trial);
    })
    .reconcile(async (trial, ctx) => {
      Object.assign(ctx.status, lostOutcome(trial));
      if (begin(ctx, "Trial")) count("created", trial);
      const { runSpec, objective, retainRun, failureCondition, successCondition } = trial.spec;
      const kind = trialResources.find((each) => each.apiVersion === runSpec.apiVersion && each.kind === runSpec.kind);
      if (!kind) throw new Error(`${runSpec.kind} of ${runSpec.apiVersion} cannot be run. Add it to trialResources`);
      const title = `${kind.kind} ${trial.metadata.name}`;

      let [job] = await ctx.children(kind);
      if (endingOf(ctx.status)) {
        await ctx.patch(Trial, trial, recordOutcome);
        if (!job || retainRun || job.metadata.deletionTimestamp) return;
        await ctx.delete(kind, job, { propagationPolicy: "Foreground" });
        return ctx.events.normal(trial, "JobDeleted", `${title} is deleted`);
      }
      if (!job) {
        job = await ctx.create(kind, { ...runSpec, metadata: { ...runSpec.metadata, name: trial.metadata.name } });
        ctx.events.normal(trial, "JobCreated", `${title} is created`);
      }

      if (matches(job, failureCondition)) {
        finish(ctx, "Failed", "TrialFailed", `${title} has failed`);
        ctx.events.normal(trial, "JobFailed", `${title} has failed`);
        count("failed", trial);
      } else if (matches(job, successCondition)) {
        const readings = await metricLog.read(formatKey(trial.metadata));
        if (readings.length === 0) {
          ctx.requeueAfter("1s");
          return waiting("MetricsPending", `${title} has reported nothing yet`);
        }
        ctx.status.observation = observe(objective, readings);
        if (readings.some(({ name }) => name === objective.objectiveMetricName)) {
          finish(ctx, "Succeeded", "TrialSucceeded", `${title} has succeeded`);
          ctx.events.normal(trial, "JobSucceeded", `${title} has succeeded`);
          count("succeeded", trial);
        } else {
          const message = `${title} did not report ${objective.objectiveMetricName}`;
          finish(ctx, "MetricsUnavailable", "MetricsUnavailable", message);
          ctx.events.warning(trial, "MetricsUnavailable", message);
        }
      } else if (mark(ctx, "Running", true, "TrialRunning", `${title} is running`)) {
        ctx.events.normal(trial, "JobRunning", `${title} is running`);
      }

      // The job goes only once the ending is stored. The other way round, a crash would run it twice.
      if (endingOf(ctx.status)) ctx.requeueAfter(0);
    });
}
