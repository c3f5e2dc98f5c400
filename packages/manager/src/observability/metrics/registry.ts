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
import { Listeners, systemClock } from "@keelson/api";
import type { Metrics } from "../../runnable/runnable.ts";

const Counter = counterClass as typeof Prom.Counter;
const Gauge = gaugeClass as typeof Prom.Gauge;
const Histogram = histogramClass as typeof Prom.Histogram;
const Registry = registryClass as typeof Prom.Registry;

/** A scrape goes on without a refresh that takes longer than this. */
const longestRefreshMs = 2000;

interface MetricOptions {
  readonly name: string;
  readonly labelNames?: readonly string[];
}

/** Makes a registry of its own, with the means to fill it. */
export function createMetrics(): Metrics {
  const countError = (): void => {
    const help = "Calls of an onScrape function that threw.";
    metrics.counter({ name: "keelson_metrics_refresh_errors_total", help }).inc();
  };
  const refreshers = new Listeners<[pending: Promise<unknown>[]]>(countError);
  const refreshAll = (): Promise<void> =>
    new Promise((resolve) => {
      const pending: Promise<unknown>[] = [];
      refreshers.emit(pending);
      const cancel = systemClock.after(longestRefreshMs, resolve);
      void Promise.all(pending).then(() => (cancel(), resolve()));
    });
  const registry: Prom.Registry = new (class extends Registry {
    override async metrics(): Promise<string> {
      await refreshAll();
      return super.metrics();
    }
    override async getMetricsAsJSON(): ReturnType<Prom.Registry["getMetricsAsJSON"]> {
      await refreshAll();
      return super.getMetricsAsJSON();
    }
  })();

  function getOrCreate<Options extends MetricOptions, Metric>(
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
    counter: (options) => getOrCreate(Counter, options),
    gauge: (options) => getOrCreate(Gauge, options),
    histogram: (options) => getOrCreate(Histogram, options),
    onScrape: (refresh) =>
      refreshers.add((pending) => {
        const result: unknown = refresh();
        if (result instanceof Promise) pending.push(result.catch(countError));
      }),
  };
  return metrics;
}
