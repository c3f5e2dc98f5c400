// `status.conditions`, as apimachinery's `meta.SetStatusCondition` keeps them. Nothing here changes its arguments or reads
// a clock.
import { timestamp } from "../values/duration.ts";

/**
 * One observation about an object. The conditions of built-in and foreign kinds fit it too.
 *
 * @example
 * ```ts
 * const ready: Condition = { type: "Ready", status: "False", reason: "NoReplicas", message: "0 of 3 are up." };
 * ```
 */
export interface Condition {
  /** What it is about, such as `Ready`. */
  readonly type: string;
  /** `True`, `False` or `Unknown`. */
  readonly status: string;
  /** Why it has this status, as one CamelCase word for programs. */
  readonly reason?: string;
  /** Why it has this status, as a sentence for people. */
  readonly message?: string;
  /** When `status` last changed. */
  readonly lastTransitionTime?: string;
  /** The `metadata.generation` that it describes. */
  readonly observedGeneration?: number;
}

/**
 * The condition of one type, if there is one.
 *
 * @example
 * ```ts
 * const available = findCondition(deployment.status?.conditions, "Available")?.status === "True";
 * ```
 */
export function findCondition<C extends { readonly type?: string }>(
  conditions: readonly C[] | undefined,
  type: string,
): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/**
 * A new list with `condition` in place of the one of its type, or at the end. Its `lastTransitionTime` is kept while
 * the status stays the same, and otherwise is the one given, or `now`.
 *
 * @example
 * ```ts
 * const before: Condition[] = [{ type: "Ready", status: "False", reason: "Starting" }];
 * const after = setCondition(before, { type: "Ready", status: "True", reason: "Running" }, Date.now());
 * ```
 */
export function setCondition<C extends Partial<Condition> = Condition>(
  conditions: readonly C[] | undefined,
  condition: NoInfer<Omit<C, "lastTransitionTime">> & Pick<Condition, "type" | "status" | "lastTransitionTime">,
  now: number,
): C[] {
  const old = findCondition(conditions, condition.type);
  const kept = old?.status === condition.status ? old.lastTransitionTime : undefined;
  const next = { ...condition, lastTransitionTime: kept ?? condition.lastTransitionTime ?? timestamp(now) } as C;
  const list = conditions ?? [];
  if (!old) return [...list, next];
  return list.flatMap((each) => (each === old ? [next] : each.type === old.type ? [] : [each]));
}

/** Conditions of which the top one follows from the others. */
export interface ConditionSet {
  /** The type of the condition that sums up the others, such as `Ready`. */
  readonly top: string;
  /** The types of the others, most important first. */
  readonly dependents: readonly string[];
  /**
   * A new list, sorted by type, in which a missing dependent is `Unknown` and the top condition is `True` if all
   * dependents are. Otherwise it copies the first that is `False`, or else the first that is `Unknown`.
   *
   * @example
   * ```ts
   * const ready = conditionSet("Ready", ["Built", "Routed"]);
   * const conditions = ready.summarize<Condition>([{ type: "Built", status: "True" }], Date.now());
   * findCondition(conditions, "Ready")?.status; // "Unknown", as Routed is
   * ```
   */
  summarize<C extends Partial<Condition> = Condition>(conditions: readonly C[] | undefined, now: number): C[];
}

/**
 * Declares that the condition `top` sums up `dependents`, which are given in order of importance.
 *
 * @example
 * ```ts
 * controller("site").for(Site).reports(conditionSet("Ready", ["Built", "Routed"]));
 * ```
 */
export function conditionSet(top: string, dependents: readonly string[]): ConditionSet {
  if (dependents.includes(top)) throw new RangeError(`The condition ${top} cannot depend on itself.`);
  return {
    top,
    dependents,
    summarize<C extends Partial<Condition>>(conditions: readonly C[] | undefined, now: number): C[] {
      let list = (conditions ?? []) as readonly Condition[];
      for (const type of dependents) {
        if (findCondition(list, type)) continue;
        list = setCondition(list, { type, status: "Unknown", reason: "Pending", message: "" }, now);
      }
      const parts = dependents.map((type) => findCondition(list, type)!);
      const worst = parts.find(({ status }) => status === "False") ?? parts.find(({ status }) => status !== "True");
      const generations = parts.flatMap(({ observedGeneration }) => observedGeneration ?? []);
      const summary = {
        type: top,
        status: !worst ? "True" : worst.status === "False" ? "False" : "Unknown",
        reason: worst ? worst.reason || worst.type : top.slice(top.lastIndexOf("/") + 1).replace(/\W/g, ""),
        message: worst?.message ?? "",
        ...(generations.length > 0 && { observedGeneration: Math.min(...generations) }),
      };
      return setCondition(list, summary, now).sort((a, b) => (a.type < b.type ? -1 : 1)) as C[];
    },
  };
}
