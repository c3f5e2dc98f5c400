import type { Description } from "@keelson/manager";
import { commonLabels, podLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";

/**
 * Lets in only what the operator serves. No selector can name the API server, so anyone may reach the webhooks, and no
 * policy applies to a kubelet's probes. What the operator calls is not declared, so that stays open.
 */
export function networkPolicyOf({ operator: { name, namespace }, ports }: Description): Manifest {
  const scrapers = [{ namespaceSelector: { matchLabels: { metrics: "enabled" } } }];
  const ingress = ports
    .filter((each) => each.name !== "health")
    .map((each) => ({
      ...(each.name === "metrics" && { from: scrapers }),
      ports: [{ protocol: "TCP", port: each.port }],
    }));
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name, namespace, labels: commonLabels(name) },
    spec: { podSelector: { matchLabels: podLabels(name) }, policyTypes: ["Ingress"], ingress },
  };
}
