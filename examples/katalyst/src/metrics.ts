import type { Metrics } from "keelson/manager";

/** Counts one decision about a target type. */
export type Count = (type: string, decision: string) => void;

/** One controller's share of the counter that all three write. */
export function decisionCounter(metrics: Metrics, controller: string): Count {
  const counter = metrics.counter({
    name: "katalyst_decisions_total",
    help: "Changed verdicts, expired targets, and entries assigned to or removed from nodes.",
    labelNames: ["controller", "type", "decision"],
  });
  return (type, decision) => counter.inc({ controller, type, decision });
}
