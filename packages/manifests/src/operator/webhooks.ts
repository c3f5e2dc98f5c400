import { parseSelector, resourceName } from "@keelson/api";
import type { LabelSelector, WebhookDeclaration } from "@keelson/api";
import { convertedByAnnotation, injectCaAnnotation } from "@keelson/manager";
import type { Description } from "@keelson/manager";
import { exemptionsOf } from "./exemptions.ts";
import { commonLabels } from "./labels.ts";
import type { Manifest, ManifestOptions } from "./options.ts";
import { withReservedNames } from "./reserved-webhooks.ts";

/** The name of the Service in front of the webhook port, which is also that of cert-manager's Certificate. */
export function webhookService({ ports, operator }: Description): string {
  return ports.find((port) => port.name === "webhook")?.service ?? `${operator.name}-webhook`;
}

/** The name of the Secret that cert-manager keeps the certificate in. It is not the one that the operator would make. */
export function issuedSecret(description: Description): string {
  return `${webhookService(description)}-tls`;
}

/** Whether the API server calls this operator. */
export function servesWebhooks({ webhooks, conversions }: Description): boolean {
  return webhooks.length + conversions.length > 0;
}

/** The webhook configurations. They never hold a `caBundle`, so applying them again leaves the live one alone. */
export function webhookConfigurations(description: Description, options: ManifestOptions): Manifest[] {
  const { operator } = description;
  return (["mutating", "validating"] as const).flatMap((type) => {
    const hooks = description.webhooks.filter((hook) => hook.type === type);
    // Mutators run in the order of their entries, which is the order in which they were declared.
    return [...Map.groupBy(hooks, (hook) => hook.configuration)].map(([name, entries]) => ({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: type === "mutating" ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
      metadata: {
        name,
        labels: commonLabels(operator.name),
        annotations: {
          // AKS would add to each namespaceSelector, and the next apply would conflict with that.
          "admissions.enforcer/disabled": "true",
          // After the rollout, so that no Pod is called for a webhook that it does not have yet.
          "argocd.argoproj.io/sync-wave": "1",
          ...(options.certManager && injectCa(description)),
        },
      },
      webhooks: withReservedNames(entries, description.installs).map((hook) => entryOf(hook, description, options)),
    }));
  });
}

function entryOf(hook: WebhookDeclaration, description: Description, options: ManifestOptions): object {
  const { type, configuration, enforces, everyUser, name, path, ...rest } = hook;
  const matchConditions = [...exemptionsOf(hook, description), ...(hook.matchConditions ?? [])];
  return {
    name,
    admissionReviewVersions: ["v1"],
    clientConfig: clientConfig(description, options, path),
    ...rest,
    // As the API server stores it, so that a tool which compares sees no drift.
    rules: rest.rules.length === 0 ? undefined : rest.rules,
    namespaceSelector: confined(rest, description.operator),
    ...(matchConditions.length > 0 && { matchConditions }),
  };
}

/** `crd`, pointed at the operator if that converts its versions. */
export function withConversion(crd: Manifest, description: Description, options: ManifestOptions): Manifest {
  const conversion = description.conversions.find(({ kind }) => resourceName(kind) === crd.metadata.name);
  if (!conversion) return crd;
  const annotations = {
    ...crd.metadata.annotations,
    [convertedByAnnotation]: description.operator.installName,
    ...(options.certManager && injectCa(description)),
  } as Record<string, string>;
  const webhook = {
    conversionReviewVersions: ["v1"],
    clientConfig: clientConfig(description, options, conversion.path),
  };
  return {
    ...crd,
    metadata: { ...crd.metadata, annotations },
    spec: { ...(crd.spec as object), conversion: { strategy: "Webhook", webhook } },
  };
}

/** A CA of the operator's own and a serving certificate from it, so that renewing the latter changes no `caBundle`. */
export function certManagerObjects(description: Description): Manifest[] {
  const { name, namespace } = description.operator;
  const service = webhookService(description);
  const ca = `${service}-ca`;
  const object = (kind: string, objectName: string, spec: object): Manifest => ({
    apiVersion: "cert-manager.io/v1",
    kind,
    metadata: { name: objectName, namespace, labels: commonLabels(name) },
    spec,
  });
  return [
    object("Issuer", `${service}-root`, { selfSigned: {} }),
    object("Certificate", ca, {
      isCA: true,
      commonName: name,
      secretName: ca,
      duration: "87600h",
      privateKey: { rotationPolicy: "Never" },
      issuerRef: { kind: "Issuer", name: `${service}-root` },
    }),
    object("Issuer", ca, { ca: { secretName: ca } }),
    object("Certificate", service, {
      secretName: issuedSecret(description),
      dnsNames: [`${service}.${namespace}.svc`],
      issuerRef: { kind: "Issuer", name: ca },
    }),
  ];
}

function injectCa(description: Description): Record<string, string> {
  return { [injectCaAnnotation]: `${description.operator.namespace}/${webhookService(description)}` };
}

function clientConfig(description: Description, { webhookUrl }: ManifestOptions, path: string): object {
  if (webhookUrl) return { url: new URL(webhookUrl).href.replace(/\/+$/, "") + path };
  return { service: { name: webhookService(description), namespace: description.operator.namespace, path, port: 443 } };
}

function confined(
  { namespaceSelector }: Pick<WebhookDeclaration, "namespaceSelector">,
  { watchNamespaces, watchNamespaceSelector = "" }: Description["operator"],
): LabelSelector | undefined {
  const named = { key: "kubernetes.io/metadata.name", operator: "In", values: watchNamespaces.toSorted() };
  const watched = watchNamespaces.length > 0 ? [named] : parseSelector(watchNamespaceSelector);
  if (watched.length === 0) return namespaceSelector;
  return { ...namespaceSelector, matchExpressions: [...(namespaceSelector?.matchExpressions ?? []), ...watched] };
}
