import type { Metrics } from "@keelson/manager";
import type { RunResult, StepReport } from "../types/report.ts";
import type { Priority } from "../types/triggers.ts";
import { BoundedLabels } from "./bounded-labels.ts";

const counters = {
  errors: ["controller_runtime_reconcile_errors_total", "Reconciles that failed or stalled"],
  terminal: ["controller_runtime_terminal_reconcile_errors_total", "Reconciles that stalled"],
  panics: [
    "controller_runtime_reconcile_panics_total",
    "Reconciles that threw a TypeError or another programming error",
  ],
  timeouts: ["controller_runtime_reconcile_timeouts_total", "Reconciles that overran their timeout"],
  slow: ["keelson_slow_reconciles_total", "Reconciles that took over 30 s"],
  sourceErrors: ["keelson_source_errors_total", "Times that a source of keys threw"],
  discoveryErrors: ["keelson_discovery_errors_total", "Failures to check whether a kind is served"],
  hotLoops: ["keelson_write_fights_total", "Times that an object was found to be rewritten again and again"],
  adds: ["workqueue_adds_total", "Keys that became ready to run"],
  retries: ["workqueue_retries_total", "Keys that were queued with a delay"],
} as const;

const results = ["success", "error", "requeue", "requeue_after"] as const;
const endings = ["done", "waiting", "stalled", "failed", "retry"] as const satisfies RunResult[];
const mostSteps = 50;

/** What a controller's queue and workers hold at a scrape. */
export interface Load extends Readonly<Record<Priority | "workers" | "slow" | "stuck", number>> {
  /** Of each reconcile under way, in seconds. */
  readonly ages: readonly number[];
}

/** One controller's series, under controller-runtime's names. Counts are plain numbers until they are scraped. */
export interface ControllerMetrics {
  readonly counts: Record<keyof typeof counters | (typeof results)[number] | RunResult, number>;
  observe(queuedSeconds: number, ranSeconds: number): void;
  observeStep(step: StepReport): void;
  /** Adds a series that is read at each scrape, with the controller's labels and `extra`. */
  gauge(name: string, help: string, value: () => number, extra?: Record<string, string>): void;
  /** Removes every series. */
  close(): void;
}

/** controller-runtime's, in seconds. */
const buckets = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5, 1.75, 2,
  2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];

export function controllerMetrics(metrics: Metrics, controller: string, load: () => Load): ControllerMetrics {
  const labelsFor = (metric: string): Record<string, string> =>
    metric.startsWith("workqueue_") ? { name: controller, controller } : { controller };
  const removers: (() => void)[] = [];
  const counts = {} as ControllerMetrics["counts"];

  const counter = (count: keyof typeof counts, name: string, help: string, extra?: Record<string, string>): void => {
    const labels = { ...labelsFor(name), ...extra };
    const series = metrics.counter({ name, help, labelNames: Object.keys(labels) });
    counts[count] = 0;
    const stop = metrics.onScrape(() => {
      series.inc(labels, counts[count]);
      counts[count] = 0;
    });
    removers.push(stop, () => series.remove(labels));
  };
  const gauge: ControllerMetrics["gauge"] = (name, help, value, extra) => {
    const labels = { ...labelsFor(name), ...extra };
    const series = metrics.gauge({ name, help, labelNames: Object.keys(labels) });
    const stop = metrics.onScrape(() => series.set(labels, value()));
    removers.push(stop, () => series.remove(labels));
  };
  const histogram = (metric: string, help: string, buckets: number[]): ((seconds: number) => void) => {
    const labels = labelsFor(metric);
    const series = metrics.histogram({ name: metric, help, labelNames: Object.keys(labels), buckets });
    series.zero(labels);
    removers.push(() => series.remove(labels));
    return (seconds) => series.observe(labels, seconds);
  };

  for (const [count, [metric, help]] of Object.entries(counters)) counter(count as keyof typeof counters, metric, help);
  for (const result of results)
    counter(result, "controller_runtime_reconcile_total", "Reconciles, by result", { result });
  for (const result of endings)
    counter(result, "keelson_reconciles_total", "Reconciles, by how they ended", { result });

  gauge("controller_runtime_max_concurrent_reconciles", "Workers", () => load().workers);
  gauge("controller_runtime_active_workers", "Workers that are busy", () => load().ages.length);
  gauge("keelson_slow_reconciles", "Runs under way for over 30 s, within their timeout", () => load().slow);
  gauge("keelson_stuck_reconciles", "Runs that go on past their timeout", () => load().stuck);
  gauge("workqueue_depth", "Keys ready to run", () => load().normal, { priority: "0" });
  gauge("workqueue_depth", "Keys ready to run", () => load().low, { priority: "-100" });
  const summedAge = (): number => load().ages.reduce((a, b) => a + b, 0);
  const oldestAge = (): number => Math.max(0, ...load().ages);
  gauge("workqueue_unfinished_work_seconds", "Summed age of the runs under way", summedAge);
  gauge("workqueue_longest_running_processor_seconds", "Age of the oldest run under way", oldestAge);

  // Multiplied up as Go does it, so that the `le` labels have the same values.
  const powers = [1e-8];
  while (powers.length < 12) powers.push(powers.at(-1)! * 10);
  const reconcileTime = histogram("controller_runtime_reconcile_time_seconds", "Length of a reconcile", buckets);
  const queueTime = histogram("workqueue_queue_duration_seconds", "Time that a key was ready before it ran", powers);
  const workTime = histogram("workqueue_work_duration_seconds", "Time that a key held a worker", powers);

  const stepNames = new BoundedLabels(mostSteps);
  const stepSeries = new Set<string>();

  return {
    counts,
    gauge,
    observeStep({ name, result, seconds }) {
      const series = metrics.histogram({
        name: "keelson_step_duration_seconds",
        help: "Length of a step, by its name and result",
        labelNames: ["controller", "step", "result"],
        buckets: [0.01, 0.05, 0.25, 1, 2.5, 5, 15, 30, 60, 300],
      });
      const labels = { controller, step: stepNames.admits(name) ? name : "other", result };
      if (!stepSeries.has(`${result} ${labels.step}`)) removers.push(() => series.remove(labels));
      stepSeries.add(`${result} ${labels.step}`);
      series.observe(labels, seconds);
    },
    observe(queuedSeconds, ranSeconds) {
      queueTime(queuedSeconds);
      reconcileTime(ranSeconds);
      workTime(ranSeconds);
    },
    close: () => removers.forEach((remove) => remove()),
  };
}
