import { isApiError } from "keelson";
import type { InputMeta, Runnable } from "keelson";
import type { CrdsServed, Metrics } from "keelson/manager";
import { ssps } from "./declarations.ts";
import type { SspContext } from "./declarations.ts";
import { complaintsAbout, setConditions, unhealthy } from "./health.ts";
import type { Complaint } from "./health.ts";
import type { SSP } from "./kinds.ts";
import { operands } from "./operands/index.ts";
import type { Operand, Settings } from "./operands/operand.ts";

interface Options extends Settings {
  readonly version: string;
  readonly crds: CrdsServed;
  readonly metrics: Metrics;
}

/** Installs and repairs the operands. keelson deletes them again, after `finalize`. */
export function sspController({ version, crds, metrics, ...settings }: Options): Runnable {
  const healthy = metrics.gauge({
    name: "ssp_operator_reconciling_properly",
    help: "1 if the last pass ended Deployed",
  });
  const restores = metrics.counter({ name: "total_restored_common_templates", help: "Templates that had drifted" });

  async function install(ssp: SSP, ctx: SspContext): Promise<Complaint[]> {
    if (!ctx.isOpen(crds)) return [unhealthy(`Required CRDs are missing: ${crds.missing.join(", ")}`)];
    // During an upgrade every template changes, and none has drifted.
    const restored = (): void => restores.inc(ssp.status?.observedVersion === version ? 1 : 0);
    const complaints: Complaint[] = [];
    for (const operand of operands) {
      const objects = await operand.install({ ssp, ctx, settings, restored, labelled: labelledBy(operand, ssp) });
      complaints.push(...objects.flatMap(complaintsAbout));
    }
    ctx.status.operatorVersion = ctx.status.targetVersion = version;
    return complaints;
  }

  function report(ctx: SspContext, complaints: readonly Complaint[]): void {
    const deployed = complaints.length === 0;
    setConditions(ctx, complaints);
    ctx.status.phase = deployed ? "Deployed" : "Deploying";
    if (deployed) ctx.status.observedVersion = version;
    healthy.set(deployed ? 1 : 0);
  }

  return ssps
    .finalize((_ssp, ctx) => {
      ctx.status.phase = "Deleting";
      setConditions(ctx, [unhealthy("The SSP is being deleted")]);
    })
    .reconcile(async (ssp, ctx) => {
      ctx.status.phase ??= "Deploying";
      ctx.status.observedGeneration = ssp.metadata.generation;
      ctx.status.paused = ssp.metadata.annotations?.["kubevirt.io/operator.paused"] === "true" || undefined;
      if (ctx.status.paused) return;
      try {
        report(ctx, await install(ssp, ctx));
      } catch (error) {
        if (!isApiError(error, "Conflict")) report(ctx, [unhealthy(String(error))]);
        throw error;
      }
    });
}

function labelledBy({ name, component }: Operand, ssp: SSP): (metadata: InputMeta) => InputMeta {
  const inherited = Object.entries(ssp.metadata.labels ?? {}).filter(([key]) =>
    /^app\.kubernetes\.io\/(part-of|version)$/.test(key),
  );
  const labels = {
    ...Object.fromEntries(inherited),
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/component": component,
    "app.kubernetes.io/managed-by": "ssp-operator",
  };
  return (metadata) => ({ ...metadata, labels: { ...metadata.labels, ...labels } });
}
