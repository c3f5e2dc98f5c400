import type { Experiment, Objective, Tally, Trial } from "./kinds.ts";
import { objectiveValue } from "./metric-log.ts";
import { endingOf, holds, type Ending } from "./progress.ts";

type State = "Pending" | "Running" | Ending;

/** How an Experiment ends. */
export interface Verdict {
  readonly ending: "Succeeded" | "Failed";
  readonly reason: string;
  readonly message: string;
}

/** Counts and lists Trials by state, and picks the best. */
export function tally(objective: Objective, unsorted: readonly Trial[]): Tally {
  const trials = unsorted.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  const named = (state: State): string[] =>
    trials.filter((trial) => stateOf(trial) === state).map(({ metadata }) => metadata.name);
  const lists = {
    pendingTrialList: named("Pending"),
    runningTrialList: named("Running"),
    succeededTrialList: named("Succeeded"),
    failedTrialList: named("Failed"),
    metricsUnavailableTrialList: named("MetricsUnavailable"),
  };
  return {
    ...lists,
    trials: trials.length,
    trialsPending: lists.pendingTrialList.length,
    trialsRunning: lists.runningTrialList.length,
    trialsSucceeded: lists.succeededTrialList.length,
    trialsFailed: lists.failedTrialList.length,
    trialMetricsUnavailable: lists.metricsUnavailableTrialList.length,
    currentOptimalTrial: bestOf(objective, trials),
  };
}

/** The first rule that ends the Experiment, if one does. */
export function verdictOn({ spec }: Experiment, counts: Tally): Verdict | undefined {
  const { objective, maxTrialCount = Infinity, maxFailedTrialCount = Infinity } = spec;
  const best = counts.currentOptimalTrial && objectiveValue(objective, counts.currentOptimalTrial.observation);
  if (best !== undefined && objective.goal !== undefined && cost(objective, best) <= cost(objective, objective.goal)) {
    return { ending: "Succeeded", reason: "ExperimentGoalReached", message: "A Trial has reached the goal" };
  }
  const lost = counts.trialsFailed + counts.trialMetricsUnavailable;
  if (lost > 0 && lost >= maxFailedTrialCount) {
    return { ending: "Failed", reason: "ExperimentFailed", message: "Too many Trials have failed" };
  }
  if (counts.trialsSucceeded + lost >= maxTrialCount) {
    return { ending: "Succeeded", reason: "ExperimentMaxTrialsReached", message: "The last Trial has finished" };
  }
}

/** How many more Trials may start now. */
export function vacancies({ spec }: Experiment, counts: Tally): number {
  const left = (spec.maxTrialCount ?? Infinity) - counts.trialsSucceeded - counts.trialsFailed;
  return Math.min(spec.parallelTrialCount, left) - counts.trialsPending - counts.trialsRunning;
}

function stateOf({ status }: Trial): State {
  return endingOf(status) ?? (holds(status, "Running") ? "Running" : "Pending");
}

/** Lower is better, whichever way the objective points. */
function cost({ type }: Objective, value: number): number {
  return type === "minimize" ? value : -value;
}

function bestOf(objective: Objective, trials: readonly Trial[]): Tally["currentOptimalTrial"] {
  const measured = trials.flatMap(({ metadata, spec, status: { observation } = {} }) => {
    const value = observation && objectiveValue(objective, observation);
    if (!observation || value === undefined) return [];
    const trial = { bestTrialName: metadata.name, parameterAssignments: spec.parameterAssignments, observation };
    return { trial, cost: cost(objective, value) };
  });
  return measured.toSorted((a, b) => a.cost - b.cost)[0]?.trial;
}
