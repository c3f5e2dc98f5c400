// The objects of an installation. operator-manifests.ts sets an operator up to get the description that this takes.
//
// - They can be applied in the order given: Namespace and CRDs first, webhook configurations last.
// - RBAC grants what the operator and its shards declare.
// - The Namespace and the CRDs, whose deletion would delete users' data, are marked to be kept.
import { resourceName } from "@keelson/api";
import type { Description } from "@keelson/manager";
import { crdOf } from "../crd/crd.ts";
import { checkNothingIsDropped } from "../crd/pruning.ts";
import { alertingOf } from "./alerting.ts";
import { commonLabels } from "./labels.ts";
import { networkPolicyOf } from "./network-policy.ts";
import { checkOptions } from "./options.ts";
import type { Manifest, ManifestOptions } from "./options.ts";
import { mergeRules, rbacOf } from "./rbac.ts";
import { bindingProtectionOf, roleProtectionOf } from "./role-protection.ts";
import { retained } from "./retention.ts";
import { namespaceRoleOf, splitRules } from "./selected-namespaces.ts";
import { serviceMonitorOf } from "./service-monitor.ts";
import { takeoverProtectionOf, withHome } from "./takeover-protection.ts";
import { userRolesOf } from "./user-roles.ts";
import { certManagerObjects, servesWebhooks, webhookConfigurations, withConversion } from "./webhooks.ts";
import { configMapOf, deploymentOf, servicesOf } from "./workload.ts";

/** A further Deployment of the same operator. */
export interface Shard {
  /** The shard's name. */
  readonly name: string;
  /** The operator as `args` configure it. */
  readonly description: Description;
  /** The flags that make the operator this shard. */
  readonly args: readonly string[];
}

/**
 * Everything that installs a described operator, in the order in which to apply it.
 *
 * @example
 * ```ts
 * const withoutDeployment = manifestsOf(manager.describe(), { workload: false });
 * ```
 */
export function manifestsOf(
  described: Description,
  options: ManifestOptions & { readonly shards?: readonly Shard[] } = {},
): Manifest[] {
  checkOptions(options);
  const description = asInstall(described);
  const { operator } = description;
  const { shards = [], workload = true, suffix, replicas = 1, admissionPolicies = true } = options;
  if (workload && replicas > 1 && !description.options.leaderElect) {
    throw new RangeError("Several replicas need leader election, which --leader-elect=false turns off.");
  }
  const roleName = suffix ? `${operator.name}-${suffix}` : operator.name;
  const descriptions = [description, ...shards.map((shard) => shard.description)];
  const { granted: declared, perNamespace } = splitRules(descriptions, options);
  const namespaced = isNamespaced(description, options);
  const rules = namespaced ? declared.filter((rule) => rule.namespace) : declared;
  const crds = options.crds === false ? [] : crdsOf(description);
  const roles = [...rbacOf(operator, rules, roleName), ...namespaceRoleOf(operator, perNamespace, roleName)];
  const guarded = workload && admissionPolicies && !namespaced;
  const objects = [
    ...(options.crds === false ? [] : namespaceOf(description)),
    ...crds.map((crd) => retained(withConversion(crd, description, options))),
    ...(guarded ? withHome(roles, operator.namespace) : roles),
    ...(description.finalizes && admissionPolicies && !namespaced
      ? [
          ...roleProtectionOf(operator, mergeRules(rules), roleName),
          ...(perNamespace.length > 0 ? bindingProtectionOf(operator, roleName) : []),
        ]
      : []),
    ...(workload ? userRolesOf(operator.name, crds) : []),
    ...(guarded ? takeoverProtectionOf(description) : []),
    ...(options.networkPolicy ? [networkPolicyOf(description)] : []),
    ...(options.certManager && servesWebhooks(description) ? certManagerObjects(description) : []),
    ...(workload
      ? [
          ...configMapOf(description, options),
          ...servicesOf(description),
          ...deploymentOf(description, options),
          ...shards.flatMap(({ name, description, args }) =>
            deploymentOf(asInstall(description), { ...options, args }, name),
          ),
        ]
      : []),
    ...(options.serviceMonitor ? serviceMonitorOf(description, roleName) : []),
    ...(options.serviceMonitor ? alertingOf(description, roleName, options.runbookUrl) : []),
    // Last, so that a webhook which is not yet served refuses nothing of the above.
    ...webhookConfigurations(description, options),
  ];
  return JSON.parse(JSON.stringify(objects)) as Manifest[];
}

/** The generated objects are named for the install. The operator's own name stays in `options`. */
function asInstall({ operator, ...rest }: Description): Description {
  return { ...rest, operator: { ...operator, name: operator.installName ?? operator.name } };
}

/** Whether the install can do without any cluster-scoped object, so that a namespace's administrator can apply it. */
export function isNamespaced(description: Description, { crds, clusterRights }: ManifestOptions): boolean {
  return crds === false && !clusterRights && !servesWebhooks(description) && !description.needsClusterRights;
}

/** Only the namespace that is named for the operator is its own. Any other may hold what is not ours to delete. */
function namespaceOf({ operator: { name, namespace } }: Description): Manifest[] {
  if (namespace !== `${name}-system` || namespace === "kube-system") return [];
  const labels = { ...commonLabels(name), "pod-security.kubernetes.io/enforce": "restricted" };
  return [retained({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } })];
}

function crdsOf({ installs, webhooks, conversions }: Description): Manifest[] {
  const enforced = webhooks.flatMap(({ enforces = [] }) => enforces);
  const kinds = new Map(installs.map((kind) => [resourceName(kind), kind]));
  return [...kinds.keys()].toSorted().map((name) => {
    const kind = kinds.get(name)!;
    const enforcedVersions = enforced.filter((each) => resourceName(each) === name).map(({ version }) => version);
    const crd = crdOf(kind, { enforcedVersions });
    const isImported = typeof kind.definition?.() === "string";
    if (!isImported && !conversions.some((each) => resourceName(each.kind) === name)) checkNothingIsDropped(crd);
    return crd;
  });
}
