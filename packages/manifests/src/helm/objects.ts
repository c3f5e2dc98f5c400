// Puts the chart's values into the generated objects, wherever a value is used as it is.
import { isFields } from "@keelson/api";
import type { Manifest } from "../operator/options.ts";
import { placeholders } from "../output/package.ts";
import { fillSelectors } from "./namespaces.ts";
import { Action, Guarded, Lines } from "./template.ts";

/** An object in which template actions stand for some values. */
export interface Templated {
  readonly kind: string;
  /** Tells it from the others of its kind. */
  readonly name: string;
  readonly object: object;
  /** A condition that no variant tells. */
  readonly only?: string;
  /** For one that is repeated as `$namespace`: the expression that lists the namespaces. */
  readonly namespaces?: string;
}

// oxlint-disable-next-line typescript/no-explicit-any -- Actions go where the kinds' types allow only values.
type Fields = Record<string, any>;

const { watched, alsoWatched, namespace: home } = placeholders;

/** The templates' objects for one variant of the manifests. */
export function templated(chart: string, manifests: readonly Manifest[]): Templated[] {
  const kept = manifests.filter(({ kind, metadata }) => kind !== "Namespace" && metadata.namespace !== alsoWatched);
  const roles = kept.filter(({ kind }) => kind === "Role");
  const fixed = roles.flatMap(({ metadata: { namespace } }) => (namespace === watched ? [] : namespaceOf(namespace!)));
  const more = roles.some(({ metadata }) => metadata.namespace === watched) ? " $.Values.watchNamespaces" : "";
  const namespaces = `concat (list ${fixed.join(" ")})${more}`;
  return kept.flatMap((manifest): Templated[] => {
    const { kind, metadata } = manifest;
    const object = withWatched(manifest) as Fields;
    const labels = `(include "${chart}.labels" $ | fromYaml)`;
    const monitored = kind === "ServiceMonitor" || kind === "PrometheusRule";
    object.metadata.labels = extended(
      metadata.labels,
      monitored ? merged("$.Values.monitoring.labels", labels) : labels,
    );
    if (kind === "Role" || kind === "RoleBinding") {
      // One Role serves all namespaces, since a watched one may also be the operator's own.
      if (manifest !== kept.find((each) => each.kind === kind)) return [];
      object.metadata.namespace = new Action("quote $namespace");
      if (kind === "Role") object.rules = roles.flatMap(guardedRules);
      return [{ kind, name: metadata.name, object, namespaces }];
    }
    if (kind.endsWith("WebhookConfiguration")) fillSelectors(chart, object.webhooks);
    if (kind === "Deployment") fillDeployment(chart, object);
    if (kind === "Job") fillPod(chart, object.spec.template);
    if (kind === "ServiceAccount" && metadata.name === placeholders.name) {
      object.metadata.annotations = optional("annotations", "$.Values.serviceAccount.annotations");
    }
    if (kind === "ConfigMap" && object.data["config.json"]) {
      object.data["config.json"] = new Action(`toJson ${configOf(JSON.parse(object.data["config.json"]))} | toJson`);
    }
    return [{ kind, name: metadata.name, object, only: conditionOf(chart, manifest) }];
  });
}

/** Helm drops a null in a chart's values, and the operator would then take that setting's default. */
function configOf(generatedFor: unknown): string {
  const given = "($.Values.config | default dict)";
  const nulls = nullsIn(generatedFor);
  return nulls ? `(mergeOverwrite (fromJson ${JSON.stringify(JSON.stringify(nulls))}) ${given})` : given;
}

/** A value with nothing but its nulls, or `undefined` if it has none outside its lists. */
function nullsIn(value: unknown): unknown {
  if (!isFields(value)) return value === null ? null : undefined;
  const entries = Object.entries(value).map(([key, each]) => [key, nullsIn(each)]);
  return entries.some(([, each]) => each !== undefined) ? Object.fromEntries(entries) : undefined;
}

function conditionOf(chart: string, { kind, metadata }: Manifest): string | undefined {
  if (kind === "PodDisruptionBudget") return "gt (int $.Values.replicaCount) 1";
  if (kind === "NetworkPolicy") return "$.Values.networkPolicy.enabled";
  if (kind.startsWith("ValidatingAdmissionPolicy"))
    return 'semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version';
  if (kind === "CustomResourceDefinition") return `not (include "${chart}.crdIsShared" (list $ "${metadata.name}"))`;
  return undefined;
}

function namespaceOf(namespace: string): string {
  return namespace === home ? "$.Release.Namespace" : JSON.stringify(namespace);
}

function guardedRules({ metadata: { namespace }, rules }: Manifest): Guarded[] {
  const condition =
    namespace === watched ? "has $namespace $.Values.watchNamespaces" : `eq $namespace ${namespaceOf(namespace!)}`;
  return (rules as object[]).map((rule) => new Guarded(condition, rule));
}

/** A copy in which one placeholder stands for all the watched namespaces. */
function withWatched(value: unknown): unknown {
  if (typeof value === "string") return value.replaceAll(`,${alsoWatched}`, "");
  if (Array.isArray(value)) {
    const all = new Lines("{{- range $.Values.watchNamespaces }}", "- {{ quote . }}", "{{- end }}");
    return value.filter((item) => item !== alsoWatched).map((item) => (item === watched ? all : withWatched(item)));
  }
  return isFields(value)
    ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withWatched(each)]))
    : value;
}

function merged(...mappings: string[]): string {
  return `(merge (dict) ${mappings.map((each) => `(${each} | default dict)`).join(" ")})`;
}

/** `own`, and the entries of a template's mapping that it does not have. */
function extended(own: object | undefined, expression: string): object {
  const taken = Object.keys(own ?? {}).map((key) => ` ${JSON.stringify(key)}`);
  const rest = new Lines(
    `{{- range $key, $value := omit ${expression}${taken.join("")} }}`,
    // JSON escapes the "<" of a "<no value>", which Helm would delete.
    "{{ toJson $key }}: {{ toJson $value }}",
    "{{- end }}",
  );
  return { ...own, "": rest };
}

function optional(key: string, expression = `$.Values.${key}`): Lines {
  return new Lines(`{{- with ${expression} }}`, `${key}: {{ toJson . }}`, "{{- end }}");
}

function fillDeployment(chart: string, { spec }: Fields): void {
  const { metadata, spec: pod } = spec.template;
  spec.replicas = new Action("int $.Values.replicaCount");
  if (metadata.annotations["keelson.dev/config"]) {
    metadata.annotations["keelson.dev/config"] = new Action("toJson $.Values.config | sha256sum | quote");
  }
  metadata.annotations = extended(metadata.annotations, merged("$.Values.podAnnotations"));
  fillPod(chart, spec.template, "$.Values.podLabels");
  pod.affinity = optional("affinity");
  pod.topologySpreadConstraints = [
    ...((pod.topologySpreadConstraints ?? []) as object[]).map(
      (each) => new Guarded("and (not $.Values.topologySpreadConstraints) (gt (int $.Values.replicaCount) 1)", each),
    ),
    items("$.Values.topologySpreadConstraints"),
  ];
  pod.containers[0].args.push(
    new Guarded("$.Values.logLevel", new Action('printf "--log-level=%s" $.Values.logLevel | quote')),
  );
}

/** What every Pod that runs the operator's image takes from the values. */
function fillPod(chart: string, { metadata, spec: pod }: Fields, ...labels: string[]): void {
  const [container] = pod.containers;
  metadata.labels = extended(metadata.labels, merged(...labels, "$.Values.commonLabels"));
  pod.securityContext = extended(pod.securityContext, merged("$.Values.podSecurityContext"));
  for (const key of ["imagePullSecrets", "nodeSelector", "tolerations", "priorityClassName"]) pod[key] = optional(key);
  container.image = new Action(`include "${chart}.image" $ | quote`);
  container.imagePullPolicy = new Action("$.Values.image.pullPolicy | quote");
  container.resources = new Action("toJson $.Values.resources");
  container.env.find(({ name }: Fields) => name === "NODE_OPTIONS").value = new Action(
    `include "${chart}.nodeOptions" $ | quote`,
  );
  container.env.push(items("$.Values.extraEnv"));
}

function items(expression: string): Lines {
  return new Lines(`{{- range ${expression} }}`, "- {{ toJson . }}", "{{- end }}");
}
