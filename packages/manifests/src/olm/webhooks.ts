// A ClusterServiceVersion's webhooks. OLM writes the configurations itself, with no namespaceSelector of ours and no
// matchConditions, so a webhook that needs either is refused.
import { matchesSelector, resourceName } from "@keelson/api";
import type { WebhookDeclaration } from "@keelson/api";
import type { Description } from "@keelson/manager";
import { exemptionsOf } from "../operator/exemptions.ts";
import { placeholders } from "../output/package.ts";

/** Why OLM cannot serve a webhook as it was declared, if it cannot. `podLabels` are those of the operator's own Pods. */
function problemWith(
  hook: WebhookDeclaration,
  description: Description,
  podLabels: Record<string, string>,
): string | undefined {
  const { rules, namespaceSelector, objectSelector, matchConditions = [] } = hook;
  const forbidden = rules.some(
    ({ apiGroups, resources }) =>
      apiGroups.some((group) => ["*", "operators.coreos.com", "olm.operatorframework.io"].includes(group)) ||
      (apiGroups.includes("admissionregistration.k8s.io") && resources.some((each) => /^\*|webhookconf/.test(each))),
  );
  if (forbidden) return "OLM allows no webhook on every group, on its own kinds or on webhook configurations";
  if (matchConditions.length > 0) return "OLM would drop its matchConditions. Test for them in the handler";
  const terms = namespaceSelector?.matchExpressions ?? [];
  const ours = terms.filter(({ values }) => values?.includes(placeholders.namespace));
  if (namespaceSelector?.matchLabels || ours.length < terms.length) {
    return "OLM would replace its namespaceSelector with the OperatorGroup's. Use an objectSelector";
  }
  const spares = ours.length > 0 || exemptionsOf(hook, description).length > 0;
  const optIn = objectSelector && ![{}, podLabels].some((labels) => matchesSelector(objectSelector, labels));
  if (!spares || optIn) return undefined;
  return (
    "OLM cannot spare kube-system and the operator's own namespace, so while the operator is down the webhook could " +
    "keep it, and the cluster, from recovering. Give it an objectSelector by which objects opt in"
  );
}

/** The `webhookdefinitions`. Throws for a webhook that would not be safe, or not the same, under OLM. */
export function webhookDefinitions(description: Description, podLabels: Record<string, string>): object[] {
  const { operator, webhooks, conversions, installs } = description;
  const served = {
    deploymentName: operator.name,
    containerPort: 443,
    targetPort: operator.webhookPort,
    admissionReviewVersions: ["v1"],
  };
  const admission = webhooks.map((hook) => {
    const problem = problemWith(hook, description, podLabels);
    if (problem) throw new RangeError(`The webhook ${hook.name} cannot go into a bundle: ${problem}.`);
    const { rules, failurePolicy, sideEffects, timeoutSeconds, objectSelector, reinvocationPolicy } = hook;
    return {
      type: hook.type === "mutating" ? "MutatingAdmissionWebhook" : "ValidatingAdmissionWebhook",
      generateName: hook.name,
      webhookPath: hook.path,
      ...served,
      rules,
      failurePolicy,
      sideEffects,
      timeoutSeconds,
      objectSelector,
      reinvocationPolicy,
    };
  });
  const conversion = conversions.map(({ kind, path }) => {
    const crd = resourceName(kind);
    if (!installs.some((each) => resourceName(each) === crd)) {
      throw new RangeError(`OLM converts only the CRDs of the same bundle. Add ${kind.kind} to installs.`);
    }
    const named = { generateName: `convert.${crd}`, webhookPath: path };
    return { type: "ConversionWebhook", ...named, ...served, sideEffects: "None", conversionCRDs: [crd] };
  });
  return [...admission, ...conversion];
}
