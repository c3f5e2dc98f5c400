import { commonLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";

const apiVersion = "admissionregistration.k8s.io/v1";

/** A ValidatingAdmissionPolicy of an install, and the binding that has it deny. A request that it cannot judge passes. */
export function admissionPolicy(install: string, name: string, constraints: object, checks: object): Manifest[] {
  const metadata = { name, labels: commonLabels(install) };
  // With its defaults, since it is owned as a whole, and a second tool that left them out would conflict.
  const matchConstraints = { matchPolicy: "Equivalent", namespaceSelector: {}, objectSelector: {}, ...constraints };
  const spec = { failurePolicy: "Ignore", matchConstraints, ...checks };
  return [
    { apiVersion, kind: "ValidatingAdmissionPolicy", metadata, spec },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}
