import type { RunContext } from "@keelson/manager";

/** What a reconcile may use of its process. It has no client and no cache: those are behind `ObjectAccess`. */
export type ReconcileEnv = Pick<
  RunContext,
  | "name"
  | "operator"
  | "log"
  | "clock"
  | "events"
  | "signal"
  | "forceSignal"
  | "attribute"
  | "metrics"
  | "checkFence"
  | "interceptStep"
>;
