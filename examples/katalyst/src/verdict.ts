import { findCondition } from "keelson";
import type { Condition, Context, KubeObject } from "keelson";

/** The condition `Valid` of a KCC or a target. */
export interface Verdict {
  readonly status: "True" | "False";
  readonly reason: string;
  readonly message?: string;
}

export const normal: Verdict = { status: "True", reason: "Normal" };

export function refuse(reason: string, message: string): Verdict {
  return { status: "False", reason, message };
}

type Reporting = Context<never, { conditions?: readonly Condition[]; observedGeneration?: unknown }>;

/** Puts a verdict on this generation of an object into its status, and says whether the reason is a new one. */
export function record(ctx: Reporting, object: KubeObject, verdict: Verdict): boolean {
  const before = findCondition(ctx.status.conditions, "Valid");
  ctx.setCondition({ type: "Valid", ...verdict });
  ctx.status.observedGeneration = object.metadata.generation;
  return before?.reason !== verdict.reason;
}
