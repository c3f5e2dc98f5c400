import { childManager, controller, digest } from "keelson";
import type { Runnable } from "keelson";
import { KatalystCustomConfig } from "./kinds.ts";
import type { Count } from "./metrics.ts";
import { kccsOf } from "./registry.ts";
import type { TargetRegistry } from "./registry.ts";
import { hashAnnotation, liveTargets, readTarget } from "./target.ts";
import type { Target } from "./target.ts";
import { faultOf } from "./validation.ts";
import { normal, record, refuse } from "./verdict.ts";
import type { Verdict } from "./verdict.ts";

/** Validates, hashes and expires targets, with one controller for each type. */
export function kcctController(registry: TargetRegistry, count: Count): Runnable {
  const types = registry.forEachType((kind, type) =>
    controller("targets", { workers: 1, finalizer: "kcct.katalyst.kubewharf.io/kcct-controller" })
      .for(kind)
      .reads(KatalystCustomConfig)
      .writes(kind, ["patch", "delete"])
      .reports()
      .finalize(() => {})
      .reconcile(async (object, ctx) => {
        const target = readTarget(object);
        const timeLeft = target.expiresAt - ctx.clock.now();
        if (timeLeft <= 0) {
          await ctx.delete(kind, object);
          return count(type, "Expired");
        }
        if (timeLeft < Infinity) ctx.requeueAfter(timeLeft);

        // Both lists are dependencies, so a clash marks both sides, and both recover.
        const verdict = judge(target, await liveTargets(ctx, kind), await kccsOf(ctx, type));
        if (verdict === normal) {
          // The hash goes first: once the status is current, nodes are given whatever hash there is.
          await ctx.patch(kind, object, ({ metadata }) => {
            (metadata.annotations ??= {})[hashAnnotation] = digest(target.config).slice(0, 12);
          });
        }
        if (record(ctx, object, verdict)) count(type, verdict.reason);
      }),
  );
  return childManager("kcct", (child) => child.add(types));
}

function judge(target: Target, all: readonly Target[], kccs: readonly KatalystCustomConfig[]): Verdict {
  const [kcc] = kccs;
  if (!kcc || kccs.length > 1) {
    return refuse("MatchMoreOrLessThanOneKCC", `${kccs.length} KatalystCustomConfigs name this type`);
  }
  const others = all.filter(({ key }) => key !== target.key);
  const fault = faultOf(target, others, kcc.spec);
  return fault ? refuse("ValidateFailed", fault) : normal;
}
