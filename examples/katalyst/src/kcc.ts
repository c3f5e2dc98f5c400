import { childManager, controller, formatKey, waiting } from "keelson";
import type { Runnable } from "keelson";
import { KatalystCustomConfig } from "./kinds.ts";
import type { Count } from "./metrics.ts";
import { kccsOf, nameOf } from "./registry.ts";
import type { TargetRegistry } from "./registry.ts";
import { liveTargets } from "./target.ts";
import { normal, record, refuse } from "./verdict.ts";
import type { Verdict } from "./verdict.ts";

/** Judges each KatalystCustomConfig, and holds it until its targets have gone. */
export function kccController(registry: TargetRegistry, count: Count): Runnable {
  const configs = controller("configs", { workers: 1, finalizer: "kcc.katalyst.kubewharf.io/kcc-controller" })
    .for(KatalystCustomConfig)
    .permit(registry.permission)
    .reports()
    .finalize(async (kcc, ctx) => {
      const found = await registry.resolve(ctx, kcc.spec.targetType);
      const targets = "kind" in found ? await ctx.list(found.kind, { allNamespaces: true }) : [];
      if (targets.length === 0) return;
      const message = `Delete the remaining ${kcc.spec.targetType.resource} first`;
      if (record(ctx, kcc, refuse("Terminating", message))) count(nameOf(kcc.spec.targetType), "Terminating");
      return waiting("Terminating", message);
    })
    .reconcile(async (kcc, ctx) => {
      const type = nameOf(kcc.spec.targetType);
      const found = await registry.resolve(ctx, kcc.spec.targetType);
      const verdict = "kind" in found ? judge(kcc, await kccsOf(ctx, type)) : found;
      if ("kind" in found && verdict === normal) {
        const invalid = (await liveTargets(ctx, found.kind)).filter(({ valid }) => !valid).map(({ key }) => key);
        ctx.status.invalidTargetConfigList = invalid.length > 0 ? invalid.toSorted() : undefined;
      }
      if (record(ctx, kcc, verdict)) count(type, verdict.reason);
    });

  return childManager("kcc", (child) => {
    child.add(configs);
    child.add(registry.holdTargets("kcct.katalyst.kubewharf.io/kcc-controller"));
  });
}

function judge(kcc: KatalystCustomConfig, sameType: readonly KatalystCustomConfig[]): Verdict {
  const rivals = sameType
    .filter(({ metadata }) => metadata.uid !== kcc.metadata.uid && !metadata.deletionTimestamp)
    .map(({ metadata }) => formatKey(metadata));
  if (rivals.length > 0) return refuse("TargetTypeOverlap", `The same type is named by ${rivals.join(", ")}`);

  const priorities = (kcc.spec.nodeLabelSelectorAllowedKeyList ?? []).map(({ priority }) => priority);
  if (new Set(priorities).size < priorities.length) {
    return refuse("PrioritySelectorKeyInvalid", "Two entries of nodeLabelSelectorAllowedKeyList share a priority");
  }
  return normal;
}
