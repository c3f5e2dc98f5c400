// The chart's values. Each is stated once, for values.yaml, values.schema.json and the README.
import { defaultMemory } from "../operator/node-flags.ts";
import { generatedMark, imageParts } from "../output/package.ts";
import type { PackageFiles, PackageOptions } from "../output/package.ts";
import { toYaml } from "../output/yaml.ts";
import { code, plain, table } from "../reference/markdown.ts";
import { selectorPattern } from "./namespaces.ts";
import { schemaOf, withValue } from "./settings.ts";
import type { Config, Setting } from "./settings.ts";

/** What the values' defaults come from. */
export interface Defaults extends PackageOptions {
  readonly operator: string;
  readonly watchNamespaces: readonly string[];
  readonly watchNamespaceSelector?: string;
  readonly leaderElect: boolean;
  readonly activeActive: boolean;
  /** Absent for an operator that has no settings. */
  readonly config: Config | undefined;
  readonly settings: readonly Setting[];
}

type Row = readonly [path: string, value: unknown, schema: object, description: string];

const text = { type: "string" };
const boolean = { type: "boolean" };
const object = { type: "object" };
const texts = { type: "object", additionalProperties: text };
const objects = { type: "array", items: object };
const label = { type: "string", pattern: "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$" };

function rowsOf(defaults: Defaults): Row[] {
  const { repository, tag, digest } = imageParts(defaults.image);
  const { operator, config, settings, memory = defaultMemory } = defaults;
  const limits = { type: "object", required: ["memory"], properties: { memory: { type: ["string", "integer"] } } };
  const rows: Row[] = [
    [
      "nameOverride",
      "",
      text,
      `Names the objects. By default the release's name, with \`-${operator}\` unless it has that.`,
    ],
    ["image.repository", repository, text, "The operator's image."],
    // Helm would print the number 20260131 as 2.0260131e+07, and 1.0 as 1.
    ["image.tag", tag, text, "Its tag, as a string. This or the digest is required."],
    ["image.digest", digest, text, "Its digest, which wins over the tag."],
    ["image.pullPolicy", "IfNotPresent", { enum: ["Always", "IfNotPresent", "Never"] }, "When to pull it."],
    ["imagePullSecrets", [], objects, "Secrets to pull it with, each as `name: NAME`."],
    [
      "replicaCount",
      defaults.replicas ?? 1,
      { type: "integer", minimum: 0, ...(!defaults.leaderElect && { maximum: 1 }) },
      "Replicas of each Deployment. More than one bring a PodDisruptionBudget.",
    ],
    [
      "activeActive",
      defaults.activeActive,
      { ...boolean, ...(!defaults.leaderElect && { const: false }) },
      "Every replica reconciles a share of the objects, where only the leader would.",
    ],
    [
      "resources",
      { requests: { cpu: "50m" }, limits: { memory } },
      { type: "object", required: ["limits"], properties: { limits } },
      "The heap is sized from the memory limit, which is also the request unless that is set.",
    ],
    [
      "watchNamespaces",
      defaults.watchNamespaces,
      { type: "array", items: label, uniqueItems: true },
      "Confines the watches, the RBAC and the webhooks to these namespaces, which must exist.",
    ],
    [
      "watchNamespaceSelector",
      defaults.watchNamespaceSelector ?? "",
      { type: "string", pattern: selectorPattern },
      "In place of that: serves the namespaces whose labels match, such as `tier=gold`, as they come and go.",
    ],
    [
      "rightsPerNamespace",
      defaults.rightsPerNamespace ?? false,
      boolean,
      "With a selector, leaves the rights in each namespace to a RoleBinding of the ClusterRole `NAME-namespace`.",
    ],
    ["logLevel", "", { enum: ["", "trace", "debug", "info", "warn", "error"] }, "Overrides the operator's log level."],
    ["extraEnv", [], objects, "More variables for the container. Settings belong in `config`, which the RBAC follows."],
    [
      "crds.install",
      defaults.crds ?? true,
      boolean,
      "Installs and upgrades the CRDs, unless another release has them.",
    ],
    ["certManager.enabled", defaults.certManager ?? false, boolean, "cert-manager issues the webhooks' certificate."],
    ["monitoring.enabled", defaults.serviceMonitor ?? false, boolean, "Adds a ServiceMonitor, alerts and a dashboard."],
    ["monitoring.labels", {}, texts, "The labels by which Prometheus selects the ServiceMonitor and the alerts."],
    [
      "networkPolicy.enabled",
      defaults.networkPolicy ?? false,
      boolean,
      "Lets in only what the operator serves, and scrapes only from namespaces labelled `metrics: enabled`.",
    ],
    ["commonLabels", {}, texts, "Labels for every object and Pod."],
    ["podLabels", {}, texts, "Labels for the Pods."],
    ["podAnnotations", {}, texts, "Annotations for the Pods."],
    ["podSecurityContext", {}, object, "Added to the Pods' security context, which meets the restricted profile."],
    ["serviceAccount.annotations", {}, texts, "Annotations for the ServiceAccount, such as a cloud identity."],
    ["nodeSelector", {}, texts, "The labels of the nodes to run on."],
    ["tolerations", [], objects, "The Pods' tolerations."],
    ["affinity", {}, object, "The Pods' affinity."],
    ["topologySpreadConstraints", [], objects, "By default, replicas prefer different nodes."],
    ["priorityClassName", "", text, "The Pods' priority class."],
  ];
  if (config)
    rows.push(["config", config, schemaOf(settings, config), "The operator's settings. A change rolls the Pods."]);
  return rows;
}

function indented(lines: string, pad: string): string {
  return lines.replace(/^(?=.)/gm, pad);
}

function valuesYaml(rows: readonly Row[]): string {
  const sections = [...Map.groupBy(rows, ([path]) => path.split(".")[0]!)].map(([section, members]) => {
    const entries = members.map(
      ([path, value, , about]) => `# ${about}\n${toYaml([{ [path.split(".").at(-1)!]: value }])}`,
    );
    return members[0]![0] === section ? entries[0] : `${section}:\n${indented(entries.join(""), "  ")}`;
  });
  return `# ${generatedMark}\n\n${sections.join("\n")}`;
}

function valuesSchema(rows: readonly Row[]): string {
  const closed = { type: "object", additionalProperties: false };
  // A chart that has this one as a dependency passes these.
  let schema: Config = { ...closed, properties: { global: object, enabled: boolean } };
  for (const [path, , own, description] of rows) {
    const [section, key] = path.split(".") as [string, string?];
    if (key)
      for (const entry of Object.entries(closed))
        schema = withValue(schema, ["properties", section, entry[0]], entry[1]);
    schema = withValue(schema, ["properties", section, ...(key ? ["properties", key] : [])], { description, ...own });
  }
  const head = { $comment: generatedMark, $schema: "http://json-schema.org/draft-07/schema#" };
  return `${JSON.stringify({ ...head, ...schema }, null, 2)}\n`;
}

function shown(value: unknown): string {
  const json = JSON.stringify(value, (_, each: unknown) => (typeof each === "bigint" ? String(each) : each));
  return json === undefined || json.length > 80 ? "" : code(json);
}

function readme(rows: readonly Row[], { operator, description, settings }: Defaults): string {
  const notes = {
    free: "",
    switch: " The RBAC and the webhooks follow it.",
    fixed: " The RBAC or the webhooks depend on it, so another value needs a chart generated with `--config`.",
  };
  const own = settings.map(({ field, value, role }) => [
    code(`config.${field.path.join(".")}`),
    shown(value),
    (plain(field.shape.meta.description ?? "") + notes[role]).trim(),
  ]);
  return `<!-- ${generatedMark} -->
# ${operator}

${plain(description ?? `Installs the operator ${operator}.`)}

\`\`\`sh
helm upgrade --install ${operator} . --namespace ${operator}-system --create-namespace --wait
\`\`\`

Give each further release its own \`watchNamespaces\` or \`watchNamespaceSelector\`, so that no two serve the same objects. The first release has the CRDs.

\`helm uninstall\` keeps the CRDs and their objects. Delete the objects that should be cleaned up before it, while the
operator runs. To take over the CRDs or the install of another release or tool, add \`--take-ownership\`, and with Helm 4
\`--server-side=false\`.

## Values

${table([["Value", "Default", "Meaning"], ...rows.map(([path, value, , about]) => [`\`${path}\``, shown(value), about]), ...own])}
`;
}

/** values.yaml, its schema and the README. */
export function valueFiles(defaults: Defaults): PackageFiles {
  const rows = rowsOf(defaults);
  return {
    "values.yaml": valuesYaml(rows),
    "values.schema.json": valuesSchema(rows),
    "README.md": readme(rows, defaults),
  };
}
