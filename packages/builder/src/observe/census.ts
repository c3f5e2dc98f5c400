// How each of a controller's objects stands. It is worked out from the cache when someone asks, and nothing is kept.
import { findCondition, formatKey, isFields } from "@keelson/api";
import type { Condition, KubeObject, ObjectKey } from "@keelson/api";
import type { ObjectSummary } from "@keelson/manager";
import { encodeKey } from "../types/keys.ts";
import { isPaused } from "../types/marks.ts";
import { field } from "../util/diff.ts";
import type { ReconcileHistory } from "./history.ts";

const stateOfResult = { waiting: "waiting", stalled: "stalled", failed: "failing", retry: "failing" } as const;

/** What the standing of one controller's objects is judged by. */
export interface CensusRules {
  /** The type of the condition that says whether an object is ready. Absent if the status is not the controller's. */
  readonly condition: string | undefined;
  /** The controller's function sets conditions itself, and may never set that one. */
  readonly optional?: boolean;
  readonly finalizers: readonly string[];
  readonly where: ((object: KubeObject) => boolean) | undefined;
  readonly history: ReconcileHistory;
}

/** The well-formed conditions of an object, which may be of any kind and have any status. */
export function conditionsIn(object: KubeObject): Condition[] {
  const conditions = field(field(object, "status"), "conditions");
  if (!Array.isArray(conditions)) return [];
  const isText = (value: unknown): boolean => value === undefined || typeof value === "string";
  return conditions.filter(
    (each): each is Condition =>
      isFields(each) && typeof each.type === "string" && isText(each.reason) && isText(each.message),
  );
}

/** How an object stands, or `undefined` if the controller has nothing to do with it. */
export function summarize(rules: CensusRules, object: KubeObject): ObjectSummary | undefined {
  const { metadata } = object;
  const key = formatKey(metadata);
  const conditions = rules.condition === undefined ? [] : conditionsIn(object);
  const condition = rules.condition === undefined ? undefined : findCondition(conditions, rules.condition);
  const told = condition?.status === "True" ? undefined : condition;
  const last = summarizeKey(rules, metadata);
  const { reason, message } = last.state === "ready" ? (told ?? {}) : last;

  if (metadata.deletionTimestamp) {
    if (!metadata.finalizers?.some((name) => rules.finalizers.includes(name))) return undefined;
    return { key, state: "deleting", since: timeOf(metadata.deletionTimestamp), reason, message };
  }
  if (!isServed(rules, object)) return undefined;
  if (isPaused(object)) return { key, state: "paused" };
  if (rules.condition === undefined || condition?.status === "True" || (rules.optional && !told)) return last;

  const since = timeOf(told?.lastTransitionTime) ?? timeOf(metadata.creationTimestamp);
  if (last.state !== "ready") return { ...last, since };
  if (!told) return { key, state: "pending", since };
  const flag = findCondition(conditions, "Stalled");
  const stalled = flag?.status === "True" && flag.reason === reason;
  const state = stalled ? "stalled" : reason === "ReconcileError" ? "failing" : "waiting";
  return { key, state, since, reason, message };
}

/** How a key stands by its last reconcile alone. */
export function summarizeKey({ history: { unsettled } }: CensusRules, key: ObjectKey): ObjectSummary {
  const last = unsettled.size > 0 ? unsettled.peek(encodeKey(key)) : undefined;
  if (!last || last.result === "done") return { key: formatKey(key), state: "ready" };
  const { result, since, reason, message } = last;
  return { key: formatKey(key), state: stateOfResult[result], since, reason, message };
}

function isServed({ where }: CensusRules, object: KubeObject): boolean {
  try {
    return where?.(object) ?? true;
  } catch {
    // Its reconcile fails with the same error.
    return true;
  }
}

function timeOf(timestamp: string | undefined): number | undefined {
  return Date.parse(timestamp ?? "") || undefined;
}
