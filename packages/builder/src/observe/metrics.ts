import type { Metrics } from "@keelson/manager";
import type { Queue } from "../controller/queue.ts";
import type { Workers } from "../controller/workers.ts";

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
  fights: ["keelson_write_fights_total", "Times that an object was found to be rewritten again and again"],
  adds: ["workqueue_adds_total", "Keys that became ready to run"],
  retries: ["workqueue_retries_total", "Keys that were queued with a delay"],
} as const;

const results = ["success", "error", "requeue", "requeue_after"] as const;

/** The `result` label of controller-runtime. */
export type ResultLabel = (typeof results)[number];

/** One controller's series, under controller-runtime's names. Counts are plain numbers until they are scraped. */
export interface ControllerMetrics {
  readonly counts: Record<keyof typeof counters | ResultLabel, number>;
  observe(queuedSeconds: number, ranSeconds: number): void;
  /** Removes the series. */
  close(): void;
}

function steps(from: number, to: number, step: number): number[] {
  return Array.from({ length: Math.round((to - from) / step) + 1 }, (_, at) => Number((from + at * step).toFixed(2)));
}

export function controllerMetrics(
  metrics: Metrics,
  { name, workers, queue, runs }: { name: string; workers: number; queue: Queue; runs: Workers },
): ControllerMetrics {
  const own = { controller: name };
  const queued = { name, controller: name };
  const labelsFor = (metric: string): Record<string, string> => (metric.startsWith("workqueue_") ? queued : own);
  const refreshers: (() => void)[] = [];
  const removers: (() => void)[] = [];
  const counts = {} as ControllerMetrics["counts"];

  const counter = (count: keyof typeof counts, metric: string, help: string, labels = labelsFor(metric)): void => {
    const series = metrics.counter({ name: metric, help, labelNames: Object.keys(labels) });
    counts[count] = 0;
    refreshers.push(() => {
      series.inc(labels, counts[count]);
      counts[count] = 0;
    });
    removers.push(() => series.remove(labels));
  };
  const gauge = (metric: string, help: string, value: () => number, labels = labelsFor(metric)): void => {
    const series = metrics.gauge({ name: metric, help, labelNames: Object.keys(labels) });
    refreshers.push(() => series.set(labels, value()));
    removers.push(() => series.remove(labels));
  };
  const histogram = (metric: string, help: string, buckets: number[]): ((seconds: number) => void) => {
    const labels = labelsFor(metric);
    const series = metrics.histogram({ name: metric, help, labelNames: Object.keys(labels), buckets });
    series.zero(labels);
    removers.push(() => series.remove(labels));
    return (seconds) => series.observe(labels, seconds);
  };

  for (const [count, [metric, help]] of Object.entries(counters)) counter(count as keyof typeof counters, metric, help);
  for (const result of results) {
    counter(result, "controller_runtime_reconcile_total", "Reconciles, by result", { ...own, result });
  }

  gauge("controller_runtime_max_concurrent_reconciles", "Workers", () => workers);
  gauge("controller_runtime_active_workers", "Workers that are busy", () => runs.size);
  gauge("keelson_slow_reconciles", "Runs under way for over 30 s, within their timeout", () => runs.counts.slow);
  gauge("keelson_stuck_reconciles", "Runs that go on past their timeout", () => runs.counts.stuck);
  gauge("workqueue_depth", "Keys ready to run", () => queue.counts.fresh, { ...queued, priority: "0" });
  gauge("workqueue_depth", "Keys ready to run", () => queue.counts.backlog, { ...queued, priority: "-100" });
  gauge("workqueue_unfinished_work_seconds", "Summed age of the runs under way", () =>
    runs.ages.reduce((a, b) => a + b, 0),
  );
  gauge("workqueue_longest_running_processor_seconds", "Age of the oldest run under way", () =>
    Math.max(0, ...runs.ages),
  );

  // Multiplied up as Go does it, so that the `le` labels have the same values.
  const powers = [1e-8];
  while (powers.length < 12) powers.push(powers.at(-1)! * 10);
  const reconcileBuckets = [
    [0.005, 0.01, 0.025, 0.05],
    steps(0.1, 0.5, 0.05),
    steps(0.6, 1, 0.1),
    steps(1.25, 2, 0.25),
    steps(2.5, 5, 0.5),
    steps(6, 10, 1),
    [15, 20, 25, 30, 40, 50, 60],
  ].flat();
  const reconcileTime = histogram(
    "controller_runtime_reconcile_time_seconds",
    "Length of a reconcile",
    reconcileBuckets,
  );
  const queueTime = histogram("workqueue_queue_duration_seconds", "Time that a key was ready before it ran", powers);
  const workTime = histogram("workqueue_work_duration_seconds", "Time that a key held a worker", powers);

  removers.push(metrics.onScrape(() => refreshers.forEach((refresh) => refresh())));
  return {
    counts,
    observe(queuedSeconds, ranSeconds) {
      queueTime(queuedSeconds);
      reconcileTime(ranSeconds);
      workTime(ranSeconds);
    },
    close: () => removers.forEach((remove) => remove()),
  };
}
