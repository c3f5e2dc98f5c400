import { deepEqual, type FieldError } from "keelson/api";
import { algorithmImage, type RuntimeStore } from "../config.ts";
import type { Experiment, Parameter } from "../kinds.ts";
import { isNumeric } from "../metric-log.ts";
import { endingOf } from "../progress.ts";
import { placeholdersIn } from "../template.ts";

type Problems = Generator<FieldError>;

const counts = new Set(["parallelTrialCount", "maxTrialCount", "maxFailedTrialCount"]);

/** What is wrong with an Experiment that fits its schema. */
export function* problemsOf(experiment: Experiment, old: Experiment | undefined, runtime: RuntimeStore): Problems {
  const { metadata, spec } = experiment;
  // It begins the names of a Service and of jobs.
  if (!/^[a-z]([a-z\d-]{0,38}[a-z\d])?$/.test(metadata.name)) {
    yield { field: "metadata.name", message: "must be up to 40 letters, digits and dashes, starting with a letter" };
  }
  for (const count of ["parallelTrialCount", "maxFailedTrialCount"] as const) {
    if ((spec[count] ?? 0) > (spec.maxTrialCount ?? Infinity)) {
      yield { field: `spec.${count}`, message: "must not be above spec.maxTrialCount" };
    }
  }
  if (!algorithmImage(runtime, spec.algorithm.algorithmName)) {
    yield { field: "spec.algorithm.algorithmName", message: "must be an algorithm in ConfigMap katib-config" };
  }
  for (const [index, parameter] of spec.parameters.entries()) {
    const message = problemOfSpace(parameter);
    if (message) yield { field: `spec.parameters[${index}].feasibleSpace`, message };
  }
  yield* problemsOfTemplate(experiment);
  if (old) yield* problemsOfUpdate(experiment, old);
}

function problemOfSpace({ parameterType, feasibleSpace: { min, max, step, list } }: Parameter): string | undefined {
  if (parameterType === "categorical" || parameterType === "discrete") return list?.length ? undefined : "needs a list";
  const numbers = [min, max, step ?? "1"];
  if (!numbers.every(isNumeric)) return "needs numbers for min and max, and for step if it has one";
  if (parameterType === "int" && !numbers.map(Number).every(Number.isSafeInteger)) return "needs whole numbers";
  if (Number(min) > Number(max)) return "must not have min above max";
  if (Number(step) <= 0) return "needs a step above 0";
}

function* problemsOfTemplate({ spec }: Experiment): Problems {
  const { trialSpec, trialParameters } = spec.trialTemplate;
  if (trialSpec.metadata?.name || trialSpec.metadata?.namespace) {
    yield { field: "spec.trialTemplate.trialSpec.metadata", message: "must have no name or namespace" };
  }

  const used = placeholdersIn(trialSpec);
  const parameters = new Set(spec.parameters.map(({ name }) => name));
  const [names, references] = [new Set<string>(), new Set<string>()];
  for (const [index, { name, reference }] of trialParameters.entries()) {
    const field = `spec.trialTemplate.trialParameters[${index}]`;
    if (names.has(name) || references.has(reference)) yield { field, message: "repeats a name or a reference" };
    if (!parameters.has(reference)) yield { field, message: `refers to ${reference}, which is not in spec.parameters` };
    if (!used.has(name)) yield { field, message: `trialSpec has no \${trialParameters.${name}}` };
    names.add(name);
    references.add(reference);
  }
  for (const name of used.difference(names)) {
    yield { field: "spec.trialTemplate.trialSpec", message: `\${trialParameters.${name}} is not in trialParameters` };
  }
}

function* problemsOfUpdate({ spec }: Experiment, old: Experiment): Problems {
  const changed = Object.keys({ ...old.spec, ...spec }).filter((key) => !deepEqual(old.spec[key], spec[key]));
  for (const key of changed) {
    if (!counts.has(key)) yield { field: `spec.${key}`, message: "cannot be changed" };
    else if (endingOf(old.status)) yield { field: `spec.${key}`, message: "cannot be changed once it has finished" };
  }
  const started = old.status?.trials ?? 0;
  if (changed.some((key) => counts.has(key)) && (spec.maxTrialCount ?? Infinity) <= started) {
    yield { field: "spec.maxTrialCount", message: `must be above the ${started} Trials that exist` };
  }
}
