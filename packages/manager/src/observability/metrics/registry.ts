import { readdirSync } from "node:fs";
import type * as Prom from "prom-client";
// The package's index also loads cluster, Pushgateway and OpenTelemetry support, at several times the memory.
// @ts-expect-error -- only the index has typings
import counterClass from "prom-client/lib/counter.js";
// @ts-expect-error -- likewise
import gaugeClass from "prom-client/lib/gauge.js";
// @ts-expect-error -- likewise
import histogramClass from "prom-client/lib/histogram.js";
// @ts-expect-error -- likewise
import registryClass from "prom-client/lib/registry.js";
import { systemClock } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import type { Metrics } from "../../runnable/runnable.ts";

const Counter = counterClass as typeof Prom.Counter;
const Gauge = gaugeClass as typeof Prom.Gauge;
const Histogram = histogramClass as typeof Prom.Histogram;
const Registry = registryClass as typeof Prom.Registry;

interface MetricOptions {
  readonly name: string;
  readonly labelNames?: readonly string[];
}

/** Makes a registry of its own, with the means to fill it. */
export function createMetrics(): Metrics {
  const refreshers = new Set<() => void>();
  const refresh = (): void => {
    for (const each of refreshers) {
      try {
        each();
      } catch {
        refreshErrors().inc();
      }
    }
  };
  const registry: Prom.Registry = new (class extends Registry {
    override metrics(): Promise<string> {
      refresh();
      return super.metrics();
    }
    override getMetricsAsJSON(): ReturnType<Prom.Registry["getMetricsAsJSON"]> {
      refresh();
      return super.getMetricsAsJSON();
    }
  })();

  function once<Options extends MetricOptions, Metric>(
    Type: new (options: Options) => Metric,
    options: Options,
  ): Metric {
    const existing: unknown = registry.getSingleMetric(options.name);
    if (!existing) return new Type({ ...options, registers: [registry] });
    const labelsOf = (metric: MetricOptions): string => (metric.labelNames ?? []).toSorted().join(", ");
    const { type } = existing as { type: string };
    const labels = labelsOf(existing as MetricOptions);
    if (existing instanceof Type && labels === labelsOf(options)) return existing;
    throw new Error(
      `The metric ${options.name} is already a ${type} with the labels [${labels}]. Choose another name.`,
    );
  }

  const metrics: Metrics = {
    registry,
    counter: (options) => once(Counter, options),
    gauge: (options) => once(Gauge, options),
    histogram: (options) => once(Histogram, options),
    onScrape(listener) {
      const entry = (): void => listener();
      refreshers.add(entry);
      return () => void refreshers.delete(entry);
    },
  };
  const refreshErrors = (): Prom.Counter =>
    metrics.counter({
      name: "keelson_metrics_refresh_errors_total",
      help: "Calls of an onScrape function that threw.",
    });
  return metrics;
}

/** How often the event loop is sampled. Node's own monitor wakes an idle process a hundred times a second. */
const sampleEvery = 500;
const worthReporting = 1000;

/** Publishes the process's CPU, memory and event-loop delay, and logs a blocked loop. Returns a function that ends it. */
export function observeProcess(metrics: Metrics, log: Logger, clock: Clock = systemClock): () => void {
  const gauge = (name: string, help: string): Prom.Gauge => metrics.gauge({ name, help });
  const cpu = metrics.counter({ name: "process_cpu_seconds_total", help: "User and system CPU time, in seconds." });
  const resident = gauge("process_resident_memory_bytes", "Resident memory, in bytes.");
  const heapUsed = gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use, in bytes.");
  const heapTotal = gauge("nodejs_heap_size_total_bytes", "JavaScript heap reserved, in bytes.");
  const external = gauge("nodejs_external_memory_bytes", "Memory held by buffers and other native objects, in bytes.");
  const files = process.platform === "linux" ? gauge("process_open_fds", "Open file descriptors.") : undefined;
  gauge("process_start_time_seconds", "When the process started, in Unix seconds.").set(performance.timeOrigin / 1000);
  const delay = metrics.histogram({
    name: "keelson_event_loop_delay_seconds",
    help: "How late a timer fires, sampled twice a second.",
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  });

  const endScrapes = metrics.onScrape(() => {
    const { user, system } = process.cpuUsage();
    cpu.reset();
    cpu.inc((user + system) / 1e6);
    const memory = process.memoryUsage();
    resident.set(memory.rss);
    heapUsed.set(memory.heapUsed);
    heapTotal.set(memory.heapTotal);
    external.set(memory.external);
    // Less the one that reads the folder.
    files?.set(readdirSync("/proc/self/fd").length - 1);
  });

  let cancel: () => void;
  const sample = (): void => {
    const due = clock.monotonic() + sampleEvery;
    cancel = clock.after(sampleEvery, () => {
      const late = Math.max(0, clock.monotonic() - due);
      delay.observe(late / 1000);
      if (late >= worthReporting) {
        log.warn(
          { blockedMs: Math.round(late) },
          "The event loop was blocked, which holds up every reconcile, probe and lease renewal. Look for long synchronous work, or a CPU limit that is too low",
        );
      }
      sample();
    });
  };
  sample();
  return () => {
    cancel();
    endScrapes();
  };
}
