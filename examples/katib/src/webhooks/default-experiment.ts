import type { DraftOf } from "keelson/webhook";
import { expressionFor } from "../expression.ts";
import type { Experiment } from "../kinds.ts";

/** Fills in what an Experiment leaves out. */
export function defaultExperiment({ spec }: DraftOf<typeof Experiment>): void {
  if (!spec) return;
  spec.parallelTrialCount ??= 3;
  spec.resumePolicy ??= "Never";
  ((spec.metricsCollectorSpec ??= {}).collector ??= {}).kind ??= "StdOut";

  const { objective, trialTemplate } = spec;
  if (objective) {
    const strategies = (objective.metricStrategies ??= []);
    for (const name of [objective.objectiveMetricName, ...(objective.additionalMetricNames ?? [])]) {
      if (!name || strategies.some((strategy) => strategy?.name === name)) continue;
      strategies.push({ name, value: objective.type === "maximize" ? "max" : "min" });
    }
  }
  if (trialTemplate?.trialSpec?.kind === "Job") {
    trialTemplate.successCondition ??= expressionFor("Complete");
    trialTemplate.failureCondition ??= expressionFor("Failed");
  }
}
