import type { InputOf } from "keelson";
import { experimentLabel } from "./kinds.ts";
import type { Assignment, Experiment, Trial } from "./kinds.ts";

const placeholder = /\$\{trialParameters\.([^}"]*)\}/g;

/** The names of the trial parameters that a job's template uses. */
export function placeholdersIn(trialSpec: object): Set<string> {
  return new Set(Array.from(JSON.stringify(trialSpec).matchAll(placeholder), ([, name = ""]) => name));
}

/** The Trial that tries one assignment. It takes that one's name, so it cannot be made twice. */
export function trialFor({ metadata, spec }: Experiment, assignment: Assignment): InputOf<typeof Trial> {
  const { name, parameterAssignments } = assignment;
  const { trialSpec, trialParameters, ...template } = spec.trialTemplate;
  const filled = JSON.stringify(trialSpec).replaceAll(placeholder, (whole, parameter) => {
    const reference = trialParameters.find((each) => each.name === parameter)?.reference;
    const value = parameterAssignments.find((each) => each.name === reference)?.value;
    // It lands inside a JSON string.
    return JSON.stringify(value ?? whole).slice(1, -1);
  });
  const job: typeof trialSpec = JSON.parse(filled);

  return {
    metadata: { name, labels: { ...metadata.labels, [experimentLabel]: metadata.name } },
    spec: {
      objective: spec.objective,
      parameterAssignments,
      runSpec: { ...job, metadata: { ...job.metadata, name, namespace: metadata.namespace } },
      retainRun: template.retain,
      metricsCollector: spec.metricsCollectorSpec,
      primaryContainerName: template.primaryContainerName,
      primaryPodLabels: template.primaryPodLabels,
      successCondition: template.successCondition,
      failureCondition: template.failureCondition,
    },
  };
}
