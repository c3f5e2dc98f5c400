// An OLM bundle, printed from the objects of `manifestsOf`. Those are computed as for one watched namespace, which tells
// the rights that follow the OperatorGroup from those that are needed in the whole cluster.
import { gzipSync } from "node:zlib";
import { deepEqual } from "@keelson/api";
import type { RulePermission, UntypedInput } from "@keelson/api";
import type { Deployment } from "@keelson/api/kinds";
import type { Description, Operator } from "@keelson/manager";
import type { Crd } from "../crd/crd.ts";
import { scopeAnnotations } from "../operator/labels.ts";
import { manifestsOf } from "../operator/manifests.ts";
import { describeInstall } from "../operator/operator-manifests.ts";
import type { DescribedInstall } from "../operator/operator-manifests.ts";
import type { Manifest } from "../operator/options.ts";
import { mergeRules } from "../operator/rbac.ts";
import { webhookService } from "../operator/webhooks.ts";
import { generatedMark, placeholders, versionOf } from "../output/package.ts";
import type { PackageFiles, PackageOptions } from "../output/package.ts";
import { toYaml } from "../output/yaml.ts";
import { webhookDefinitions } from "./webhooks.ts";

/** Options of `olmBundle`. */
export interface BundleOptions extends PackageOptions {
  /** The channel that it is published in; `stable` by default. */
  readonly channel?: string;
  /** Who publishes it. The operator's name by default. */
  readonly provider?: string;
  /** Objects of its kinds, which a console offers as examples. */
  readonly samples?: readonly UntypedInput[];
}

const { namespace: home, watched } = placeholders;
const certificatePath = "/tmp/k8s-webhook-server/serving-certs";

/**
 * The files of a `registry+v1` bundle for an operator. It throws where OLM would make the operator unsafe.
 *
 * @example
 * ```ts
 * const files = await olmBundle(operator, { image: "registry.example.com/shop:1.0.0" });
 * console.log(files["manifests/shop.clusterserviceversion.yaml"]);
 * ```
 */
export async function olmBundle<Config>(operator: Operator<Config>, options: BundleOptions): Promise<PackageFiles> {
  checkBundleOptions(options);
  const args = [...(options.args ?? []), `--webhook-cert-path=${certificatePath}`];
  const describe = (...more: string[]): Promise<DescribedInstall> =>
    describeInstall(operator, { ...options, namespace: home, args: [...args, ...more] });
  const { description, settings } = await describe(`--watch-namespace=${watched}`);
  const objects = manifestsOf(description, { ...options, ...settings });
  const all = (kind: string): Manifest[] => objects.filter((object) => object.kind === kind);
  const { name } = operator;
  const version = versionOf(options);
  const crds = all("CustomResourceDefinition").map(withoutConversion);
  const deployments = all("Deployment").map(deploymentOf);
  const rules = rulesOf(objects, name, onlyUnconfined((await describe()).description, description));
  const granted = (granted: RulePermission[]): object[] =>
    granted.length > 0 ? [{ serviceAccountName: name, rules: granted }] : [];
  const summary = options.description ?? `The operator ${name}`;
  const samples = (options.samples ?? []).filter(({ kind }) => crds.some(({ spec }) => spec.names.kind === kind));
  const csv = {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: {
      name: `${name}.v${version}`,
      annotations: {
        "alm-examples": JSON.stringify(samples),
        capabilities: "Basic Install",
        containerImage: options.image,
        description: summary,
        "olm.skipRange": `<${version}`,
        "operatorframework.io/suggested-namespace": `${name}-system`,
      },
    },
    spec: {
      displayName: name,
      description: summary,
      provider: { name: options.provider ?? name },
      version,
      minKubeVersion: "1.29.0",
      installModes: installModesOf(description),
      customresourcedefinitions: { owned: crds.flatMap(ownedVersions) },
      install: {
        strategy: "deployment",
        spec: { permissions: granted(rules.targets), clusterPermissions: granted(rules.cluster), deployments },
      },
      webhookdefinitions: webhookDefinitions(description, deployments[0]!.spec.template.metadata!.labels!),
      relatedImages: [{ name: "operator", image: options.image }],
    },
  };
  // OLM makes the ServiceAccount, the webhooks' Service and configurations, and roles for the kinds' users.
  const theirs = /^(Deployment|CustomResourceDefinition|ServiceAccount)$|Role|WebhookConfiguration$|AdmissionPolicy/;
  const others = [
    ...objects
      .filter(({ kind }) => !theirs.test(kind))
      .filter(({ kind, metadata }) => kind !== "Service" || metadata.name !== webhookService(description)),
    ...ownRole(name, rules.home),
  ].map(({ metadata: { namespace, ...metadata }, ...rest }) => ({ ...rest, metadata }));
  return filesOf(name, options.channel ?? "stable", csv, [...crds, ...others]);
}

function checkBundleOptions(options: BundleOptions): void {
  const refusals: [unknown, string][] = [
    [options.image === undefined, "A bundle names its image. Give one with --image."],
    [options.name ?? options.namespace, "OLM decides where a bundle is installed. Leave out --name and --namespace."],
    [
      options.certManager || options.webhookUrl,
      "OLM issues the certificate and points the webhooks at the Pods. Leave out --cert-manager and --webhook-url.",
    ],
    [options.crds === false, "A bundle holds the CRDs that it owns. Leave out --no-crds."],
    [
      options.rightsPerNamespace || options.args?.some((arg) => /^--?watch-namespace-selector\b/.test(arg)),
      "Under OLM the OperatorGroup chooses the namespaces, and OLM grants the rights and confines the webhooks. " +
        "Give the selector as the OperatorGroup's spec.selector, and leave out --watch-namespace-selector.",
    ],
    [
      options.args?.some((arg) => /^--?watch-namespace\b/.test(arg)),
      "Under OLM the OperatorGroup chooses the namespaces. Leave out --watch-namespace.",
    ],
    [
      options.serviceMonitor,
      "The scraper's binding and the alerts name the operator's namespace, which a bundle cannot know. Leave out --service-monitor.",
    ],
    [!/^\w[\w.-]*$/.test(options.channel ?? "stable"), "A channel's name has letters, digits, dots and dashes."],
  ];
  for (const [refused, reason] of refusals) if (refused) throw new RangeError(reason);
}

/** OLM writes the stanza, and one of ours would break its upgrades. */
function withoutConversion(manifest: Manifest): Crd {
  const { conversion, ...spec } = manifest.spec as Crd["spec"];
  return { ...manifest, spec } as Crd;
}

function ownedVersions({ metadata: { name }, spec: { names, versions } }: Crd): object[] {
  return versions.map(({ name: version, schema }) => ({
    name,
    version,
    kind: names.kind,
    displayName: names.kind,
    description: schema?.openAPIV3Schema?.description ?? names.kind,
  }));
}

/** The Deployment, taking its namespace and the watched ones from the Pod. */
function deploymentOf(manifest: Manifest): {
  name: string;
  label: object | undefined;
  spec: NonNullable<Deployment["spec"]>;
} {
  const text = JSON.stringify(manifest)
    .replace(`"--namespace=${home}"`, '"--namespace=$(POD_NAMESPACE)"')
    .replace(`"--watch-namespace=${watched}"`, '"--watch-namespace=$(WATCH_NAMESPACE)"');
  const { metadata, spec } = JSON.parse(text) as Required<Deployment>;
  const { template } = spec;
  // With no scope, `keelson deploy` says that it cannot tell what this install serves.
  for (const key of Object.values(scopeAnnotations)) Reflect.deleteProperty(template.metadata!.annotations!, key);
  const fieldRef = { fieldPath: "metadata.annotations['olm.targetNamespaces']" };
  (template.spec!.containers[0]!.env as object[]).push({ name: "WATCH_NAMESPACE", valueFrom: { fieldRef } });
  return { name: metadata.name, label: metadata.labels, spec };
}

/** The rights that the operator uses only when it watches all namespaces, such as to record a finished migration. */
function onlyUnconfined(unconfined: Description, confined: Description): RulePermission[] {
  const granted = confined.rules.filter(({ namespace }) => namespace === undefined || namespace === watched);
  return unconfined.rules.filter(
    (rule) =>
      !rule.namespace && !granted.some((each) => deepEqual({ ...each, namespace: "" }, { ...rule, namespace: "" })),
  );
}

/** Sorts the rights by where OLM is to grant them. `cluster` are further ones for the whole cluster. */
function rulesOf(
  objects: readonly Manifest[],
  name: string,
  cluster: readonly RulePermission[],
): Record<"targets" | "cluster" | "home", RulePermission[]> {
  const sorted: ReturnType<typeof rulesOf> = { targets: [], cluster: [...cluster], home: [] };
  for (const { metadata, rules } of objects.filter(
    ({ kind, metadata }) => kind.endsWith("Role") && metadata.name === name,
  )) {
    for (const rule of rules as RulePermission[]) {
      const only = (resource: string): boolean => rule.resources?.join() === resource;
      const { namespace } = metadata;
      if (namespace === undefined || (namespace !== watched && only("events"))) sorted.cluster.push(rule);
      else if (namespace === watched || (namespace === home && only("leases"))) sorted.targets.push(rule);
      else if (namespace === home) sorted.home.push(rule);
      else {
        throw new RangeError(
          `The operator needs ${rule.resources?.join(", ")} in the namespace ${namespace}, and OLM could grant that only ` +
            "in the whole cluster. Declare it for ownNamespace, or for wherever the operator watches.",
        );
      }
    }
  }
  return { ...sorted, targets: mergeRules(sorted.targets), cluster: mergeRules(sorted.cluster) };
}

/** In the CSV's `permissions`, rights for the operator's own namespace would spread to all that it watches. */
function ownRole(operator: string, rules: readonly RulePermission[]): Manifest[] {
  if (rules.length === 0) return [];
  const apiGroup = "rbac.authorization.k8s.io";
  const named = { apiVersion: `${apiGroup}/v1`, metadata: { name: `${operator}-own-namespace` } };
  const roleRef = { apiGroup, kind: "Role", name: named.metadata.name };
  return [
    { ...named, kind: "Role", rules },
    { ...named, kind: "RoleBinding", roleRef, subjects: [{ kind: "ServiceAccount", name: operator }] },
  ];
}

/**
 * A CRD has one converter. And a bundle can hold no admission policy, without which deleting a target namespace would
 * take the operator's Role before the objects that it must finalize.
 */
function installModesOf({ conversions, finalizes }: Description): object[] {
  const confinable = conversions.length === 0;
  const elsewhere = confinable && !finalizes;
  const modes = {
    OwnNamespace: confinable,
    SingleNamespace: elsewhere,
    MultiNamespace: elsewhere,
    AllNamespaces: true,
  };
  return Object.entries(modes).map(([type, supported]) => ({ type, supported }));
}

function filesOf(name: string, channel: string, csv: object, objects: readonly Manifest[]): PackageFiles {
  const annotations = Object.entries({
    "mediatype.v1": "registry+v1",
    "manifests.v1": "manifests/",
    "metadata.v1": "metadata/",
    "package.v1": name,
    "channels.v1": channel,
    "channel.default.v1": channel,
  }).map(([key, value]) => [`operators.operatorframework.io.bundle.${key}`, value]);
  const documents: [string, object][] = [
    ["metadata/annotations.yaml", { annotations: Object.fromEntries(annotations) }],
    [`manifests/${name}.clusterserviceversion.yaml`, csv],
    ...objects.map((each): [string, object] => [
      `manifests/${each.metadata.name}.${each.kind.toLowerCase()}.yaml`,
      each,
    ]),
  ];
  const files = documents.map(([path, object]) => [path, `# ${generatedMark}\n${toYaml([object])}`] as const);
  for (const [path, text] of files) {
    if (!text.includes(home) && !text.includes(watched)) continue;
    throw new RangeError(`${path} would name the operator's namespace or a watched one, which a bundle cannot know.`);
  }
  if (gzipSync(files.map(([, text]) => text).join("")).length > 2 ** 20) {
    throw new RangeError("The bundle is over OLM's limit of 1 MiB, gzipped. Shorten the descriptions in its CRDs.");
  }
  return Object.fromEntries(files);
}
