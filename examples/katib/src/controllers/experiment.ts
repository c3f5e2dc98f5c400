import { controller, findCondition } from "keelson";
import type { ContextOf, Runnable } from "keelson";
import type { Metrics } from "keelson/manager";
import { stageCounter } from "../counters.ts";
import { Experiment, seedAnnotation, Suggestion, Trial } from "../kinds.ts";
import { lostOutcome, recordOutcome, withOutcome } from "../outcome.ts";
import { begin, endingOf, finish, holds, mark } from "../progress.ts";
import { tally, vacancies, verdictOn, type Verdict } from "../tally.ts";
import { trialFor } from "../template.ts";

const experiments = controller("experiment", { finalizer: "update-prometheus-metrics" })
  .for(Experiment)
  .owns(Trial)
  .owns(Suggestion)
  .writes(Suggestion, ["status"])
  .writes(Experiment, ["patch"])
  .reports();

type Context = ContextOf<typeof experiments>;

/** Keeps Trials running until the search ends, and tracks the best of them. */
export function experimentController(metrics: Metrics): Runnable {
  const count = stageCounter(metrics, "experiment");

  return experiments
    .finalize((experiment) => count("deleted", experiment))
    .reconcile(async (experiment, ctx) => {
      Object.assign(ctx.status, lostOutcome(experiment));
      if (begin(ctx, "Experiment")) count("created", experiment);
      if (endingOf(ctx.status)) return windDown(experiment, ctx);

      const trials = await trialsOf(ctx);
      const counts = tally(experiment.spec.objective, trials);
      Object.assign(ctx.status, counts);

      const verdict =
        verdictOn(experiment, counts) ?? (await addTrials(experiment, trials, vacancies(experiment, counts), ctx));
      if (verdict) {
        finish(ctx, verdict.ending, verdict.reason, verdict.message);
        count(verdict.ending === "Succeeded" ? "succeeded" : "failed", experiment);
        ctx.requeueAfter(0); // to wind down, once the ending is stored
      } else if (trials.length > 0) {
        mark(ctx, "Running", true, "ExperimentRunning", "Experiment is running");
      }
    });
}

/** Asks for `wanted` more assignments, and starts those that have come. Gives a verdict if none ever will. */
async function addTrials(
  experiment: Experiment,
  trials: readonly Trial[],
  wanted: number,
  ctx: Context,
): Promise<Verdict | undefined> {
  if (wanted <= 0) return;
  const { algorithm, resumePolicy } = experiment.spec;
  // A restored Experiment has another uid, and must go on with the same search.
  const [suggestion] = await ctx.children(Suggestion);
  const seed = suggestion?.metadata.annotations?.[seedAnnotation] ?? experiment.metadata.uid;
  const { status } = await ctx.apply(Suggestion, {
    metadata: { name: experiment.metadata.name, annotations: { [seedAnnotation]: seed } },
    spec: { algorithm, resumePolicy, requests: trials.length + wanted },
  });
  const failure = findCondition(status?.conditions, "Failed");
  if (failure?.status === "True") return { ending: "Failed", reason: "ExperimentFailed", message: failure.message };

  const started = new Set(trials.map(({ metadata }) => metadata.name));
  const fresh = status?.suggestions?.filter(({ name }) => !started.has(name)) ?? [];
  for (const assignment of fresh.slice(0, wanted)) await ctx.create(Trial, trialFor(experiment, assignment));

  if (fresh.length > 0) {
    ctx.requeueAfter(0); // to count them
  } else if (holds(status, "Exhausted") && trials.every((trial) => endingOf(trial.status))) {
    return {
      ending: "Succeeded",
      reason: "ExperimentSuggestionEndReached",
      message: "Every assignment has been tried",
    };
  }
}

/** Retires the algorithm, and follows the Trials that are still under way. */
async function windDown(experiment: Experiment, ctx: Context): Promise<void> {
  const { spec } = experiment;
  await ctx.patch(Experiment, experiment, recordOutcome);
  const [suggestion] = await ctx.children(Suggestion);
  if (suggestion && !lostOutcome(suggestion) && spec.resumePolicy === "Never") {
    await ctx.patchStatus(Suggestion, suggestion, (status) =>
      finish({ status, clock: ctx.clock }, "Succeeded", "SuggestionSucceeded", "The Experiment has finished"),
    );
  }
  if (ctx.status.trials === undefined || ctx.status.trialsRunning || ctx.status.trialsPending) {
    Object.assign(ctx.status, tally(spec.objective, await trialsOf(ctx)));
  }
}

async function trialsOf(ctx: Context): Promise<Trial[]> {
  return (await ctx.children(Trial)).map(withOutcome);
}
