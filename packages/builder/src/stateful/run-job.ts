import { digest, findCondition, formatKey } from "@keelson/api";
import type { Condition, InputMeta, InputOf } from "@keelson/api";
import { Job } from "@keelson/api/kinds";
import type { Context, Owns } from "../types/context.ts";
import { stalled, waiting } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";

/** Holds the name that was given to `runJob`, which all Jobs of one series share. */
const seriesAnnotation = "keelson.dev/job-series";

/** How many inputs of one series are remembered. */
const mostInputs = 200;

/** A Job's name is a label on its Pods, so it has 63 characters at most. */
const longestPrefix = 52;

type JobContext = Context<Owns<typeof Job>>;

/**
 * Runs a Job to success once for each distinct `input`, by default its Pod template. It gives `waiting` while the Job
 * runs, `stalled` if it has failed, and `undefined` once it has succeeded. If the input changes, the new Job starts
 * only after the earlier one has ended.
 *
 * @example
 * ```ts
 * const containers = [{ name: "migrate", image: "example.com/migrate:2" }];
 * const spec = { template: { spec: { restartPolicy: "Never" as const, containers } } };
 * const pending = await runJob(ctx, { metadata: { name: "migrate" }, spec });
 * if (pending) return pending;
 * ```
 */
export async function runJob(
  ctx: JobContext,
  job: InputOf<typeof Job> & { readonly metadata: InputMeta & { readonly name: string } },
  { input = job.spec?.template }: { readonly input?: unknown } = {},
): Promise<Outcome | undefined> {
  const { owner } = ctx;
  const series = formatKey(job.metadata);
  const note = `job-${series.replace("/", ".")}`;
  const recalled = await ctx.recall(note);
  const done = Array.isArray(recalled) ? (recalled as string[]) : [];
  // Owners' Jobs never share a name, not even those that owners of several namespaces make in one.
  const whose = [owner!.kind, owner!.metadata.name, job.metadata.namespace && owner!.metadata.namespace];
  const id = digest([whose, series, input]).slice(0, 10);
  const name = `${job.metadata.name.slice(0, longestPrefix).replace(/[.-]+$/, "")}-${id}`;
  // Kubernetes might delete the Job before anyone has seen how it ended, so the time to live is kept here.
  const { ttlSecondsAfterFinished: ttl, ...spec } = job.spec!;

  const inSeries = ({ metadata }: Job): boolean => metadata.annotations?.[seriesAnnotation] === series;
  const all = (await ctx.children(Job)).filter(inSeries);
  const succeeded = all
    .filter((each) => endOf(each)?.type === "Complete")
    .map(({ metadata }) => metadata.name.slice(-10));
  const record = [...new Set([...done, ...succeeded])].slice(-mostInputs);
  if (record.some((each) => !done.includes(each))) await ctx.remember(note, record);

  const earlier = all.filter(({ metadata }) => metadata.name !== name);
  const running = earlier.find((each) => !endOf(each));
  if (running) {
    const message = `The Job ${running.metadata.name}, of an earlier input, has yet to end. Delete it if it never will`;
    return waiting("JobRunning", message);
  }
  for (const each of earlier) await ctx.delete(Job, each);

  let current = all.find(({ metadata }) => metadata.name === name);
  if (record.includes(id)) {
    const left = current && ttl !== undefined ? timeToLive(ctx, current, ttl) : undefined;
    if (left !== undefined && left <= 0) await ctx.delete(Job, current!);
    else if (left !== undefined) ctx.requeueAfter(left);
    return undefined;
  }
  const annotations = { ...job.metadata.annotations, [seriesAnnotation]: series };
  current ??= await ctx.create(Job, { ...job, metadata: { ...job.metadata, name, annotations }, spec });
  const failure = endOf(current);
  if (!failure) return waiting("JobRunning", `The Job ${name} has yet to end`);
  const why = failure.message || failure.reason;
  return stalled("JobFailed", `The Job ${name} failed${why ? `: ${why}` : ""}. Delete it to have it run again`);
}

function endOf({ status }: Job): Condition | undefined {
  const conditions = status?.conditions;
  return ["Complete", "Failed"].map((type) => findCondition(conditions, type)).find((each) => each?.status === "True");
}

/** In milliseconds from now. */
function timeToLive(ctx: JobContext, job: Job, seconds: number): number {
  const ended = job.status?.completionTime ?? job.metadata.creationTimestamp;
  return Date.parse(ended) + seconds * 1000 - ctx.clock.now();
}
