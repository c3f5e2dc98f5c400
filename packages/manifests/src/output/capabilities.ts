import type { Client } from "@keelson/client";

/** Asks a cluster for what the manifests depend on, as options of `operatorManifests`. */
export async function capabilitiesOf(client: Client): Promise<{ readonly admissionPolicies: boolean }> {
  const policy = { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingAdmissionPolicy" };
  return { admissionPolicies: (await client.discover(policy)) !== undefined };
}
