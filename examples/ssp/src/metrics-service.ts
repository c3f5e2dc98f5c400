import { controller, ownerReference, ownNamespace } from "keelson";
import type { Runnable } from "keelson";
import { Service } from "keelson/kinds";
import type { Deployment } from "keelson/kinds";
import { scraped } from "./operands/metrics.ts";

const name = "ssp-operator-metrics";

export const metricsService = controller("service")
  .forKeys([{ name }])
  .owns(Service, { namespace: ownNamespace, names: [name] });

/** Keeps the Service through which Prometheus reaches the operator. It goes when the operator's Deployment does. */
export function metricsServiceController(operator: Deployment): Runnable {
  return metricsService.reconcile(async (_key, ctx) => {
    const metadata = { name, labels: scraped, ownerReferences: [ownerReference(operator)] };
    const spec = {
      selector: { ...scraped, name: "ssp-operator" },
      ports: [{ name: "metrics", protocol: "TCP", port: 443, targetPort: "metrics" }],
    };
    await ctx.apply(Service, { metadata, spec }, { adopt: true });
  });
}
