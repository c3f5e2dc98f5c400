import type { Objective, Observation } from "./kinds.ts";

/** One value that a job reported. */
export interface Reading {
  /** `NAMESPACE/NAME`. */
  readonly trial: string;
  readonly name: string;
  readonly value: string;
  /** Milliseconds since the epoch. */
  readonly time: number;
}

/** Where collectors leave what jobs report. */
export interface MetricLog {
  report(reading: Reading): Promise<void>;
  read(trial: string): Promise<readonly Reading[]>;
  delete(trial: string): Promise<void>;
}

/** A log that lasts as long as the process. */
export function memoryLog(): MetricLog {
  const readings = new Map<string, readonly Reading[]>();
  return {
    report: async (reading) => void readings.set(reading.trial, [...(readings.get(reading.trial) ?? []), reading]),
    read: async (trial) => readings.get(trial) ?? [],
    delete: async (trial) => void readings.delete(trial),
  };
}

export function isNumeric(text: string | undefined): boolean {
  return text !== undefined && text.trim() !== "" && Number.isFinite(Number(text));
}

/** Sums up the readings of each metric that has a strategy. */
export function observe({ metricStrategies }: Objective, readings: readonly Reading[]): Observation {
  const text = (reading: Reading | undefined): string => reading?.value ?? "unavailable";
  const metrics = metricStrategies.map(({ name }) => {
    const byTime = readings.filter((reading) => reading.name === name).toSorted((a, b) => a.time - b.time);
    const byValue = byTime
      .filter(({ value }) => isNumeric(value))
      .toSorted((a, b) => Number(a.value) - Number(b.value));
    return { name, min: text(byValue.at(0)), max: text(byValue.at(-1)), latest: text(byTime.at(-1)) };
  });
  return { metrics };
}

/** The objective metric, read by its strategy, if that gives a number. */
export function objectiveValue(objective: Objective, observation: Observation): number | undefined {
  const isObjective = ({ name }: { name: string }): boolean => name === objective.objectiveMetricName;
  const strategy = objective.metricStrategies.find(isObjective)?.value ?? "latest";
  const text = observation.metrics.find(isObjective)?.[strategy];
  return isNumeric(text) ? Number(text) : undefined;
}
