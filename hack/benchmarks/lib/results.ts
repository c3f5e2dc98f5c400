/** Figures by name. A name ends in its unit, as `seconds`, `cpuSeconds` and `peakRssBytes` do. */
export type Metrics = Readonly<Record<string, number>>;

/** One run of one system. */
export interface Sample {
  readonly system: string;
  readonly metrics: Metrics;
}

/** One metric of one system, over all rounds. */
export interface Row {
  readonly scenario: string;
  readonly metric: string;
  readonly system: string;
  /** The median. */
  readonly value: number;
  readonly min: number;
  readonly max: number;
  /** `value` over controller-runtime's, where that ran. */
  readonly ratio?: number;
}

const peer = "controller-runtime";

/** Medians, spreads and ratios, by metric and then by system. */
export function summarize(scenario: string, samples: readonly Sample[]): Row[] {
  const metrics = new Set(samples.flatMap((sample) => Object.keys(sample.metrics)));
  return [...metrics].flatMap((metric) => {
    const measured = samples.filter((sample) => metric in sample.metrics);
    const rows = [...Map.groupBy(measured, ({ system }) => system)].map(([system, runs]): Row => {
      const values = runs.map((run) => run.metrics[metric]!).sort((a, b) => a - b);
      const value = (values[(values.length - 1) >> 1]! + values[values.length >> 1]!) / 2;
      return { scenario, metric, system, value, min: values[0]!, max: values.at(-1)! };
    });
    const base = rows.find(({ system }) => system === peer)?.value;
    return base ? rows.map((row) => ({ ...row, ratio: row.value / base })) : rows;
  });
}

/** One scenario's rows, for a terminal. */
export function formatTable(rows: readonly Row[]): string {
  const lines = [
    [rows[0]?.scenario ?? "", "system", "median", "spread", rows.some(({ ratio }) => ratio) ? `× ${peer}` : ""],
    ...rows.map(({ metric, system, value, min, max, ratio }, at) => [
      metric === rows[at - 1]?.metric ? "" : metric,
      system,
      format(metric, value),
      `${format(metric, min)} – ${format(metric, max)}`,
      ratio?.toFixed(2) ?? "",
    ]),
  ];
  const width = (column: number): number => Math.max(...lines.map((line) => line[column]!.length));
  return lines
    .map((line) =>
      line
        .map((cell, column) => cell.padEnd(width(column)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

function format(metric: string, value: number): string {
  if (metric === "bundleBytes") return `${(value / 1e6).toFixed(2)} MB`;
  if (metric.endsWith("Bytes")) return `${(value / 2 ** 20).toFixed(1)} MiB`;
  return Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}
