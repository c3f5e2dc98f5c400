import { deepEqual, isFields } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import { changesImmutableField } from "../json/shape.ts";
import type { AdmissionRequest } from "./types.ts";

/** Whether the API server lets a value become another. */
type Rule = (old: unknown, next: unknown) => boolean;

// To the API server, an empty list is no list.
const fixed: Rule = (old, next) => deepEqual(old, next) || deepEqual(old ?? [], next ?? []);
const free: Rule = () => true;
const setOnce: Rule = (old, next) => old === undefined || deepEqual(old, next);

/** Checks each field of an object by its own rule, or else by `rest`. */
function fields(rules: Readonly<Record<string, Rule>>, rest: Rule = free): Rule {
  return (old, next) => {
    const [before, after] = [fieldsOf(old), fieldsOf(next)];
    const ruleOf = (key: string): Rule => (Object.hasOwn(rules, key) ? rules[key]! : rest);
    return Object.keys({ ...before, ...after }).every((key) => ruleOf(key)(before[key], after[key]));
  };
}

function each(rule: Rule, ...names: string[]): Record<string, Rule> {
  return Object.fromEntries(names.map((name) => [name, rule]));
}

function only(...names: string[]): Rule {
  return fields(each(fixed, ...names));
}

function allBut(...names: string[]): Rule {
  return fields(each(free, ...names), fixed);
}

function spec(rule: Rule): Rule {
  return fields({ spec: rule });
}

/** A rule that depends on the stored value. */
function given(choose: (old: Fields) => Rule): Rule {
  return (old, next) => choose(fieldsOf(old))(old, next);
}

function includes(list: unknown, items: unknown, same: Rule): boolean {
  return itemsOf(items).every((item) => itemsOf(list).some((other) => same(item, other)));
}

const images: Rule = (old, next) =>
  itemsOf(old).length === itemsOf(next).length &&
  itemsOf(old).every((item, index) => allBut("image")(item, itemsOf(next)[index]));

const podSpec = given(({ schedulingGates }) =>
  fields(
    {
      ...each(images, "containers", "initContainers"),
      nodeSelector: allBut(),
      ...(itemsOf(schedulingGates).length > 0 && each(free, "nodeSelector", "affinity")),
      activeDeadlineSeconds: (old, next) => old === undefined || Number(next) <= Number(old),
      tolerations: (old, next) => includes(next, old, allBut("tolerationSeconds")),
      schedulingGates: (old, next) => includes(old, next, fixed),
    },
    fixed,
  ),
);

const job = given(({ spec: stored, status }) =>
  spec(
    fields({
      ...each(fixed, "selector", "completionMode", "podFailurePolicy", "successPolicy", "backoffLimitPerIndex"),
      managedBy: fixed,
      completions: fieldsOf(stored).completionMode === "Indexed" ? free : fixed,
      template:
        fieldsOf(stored).suspend && !fieldsOf(status).startTime
          ? spec(allBut("nodeSelector", "affinity", "tolerations", "schedulingGates"))
          : fixed,
    }),
  ),
);

const whenImmutable = (rules: Record<string, Rule>): Rule =>
  given(({ immutable }) =>
    fields({ ...rules, ...(immutable === true && each(fixed, "data", "binaryData", "stringData", "immutable")) }),
  );

/** By `Kind.group`. */
const builtIn: Readonly<Record<string, Rule>> = {
  "Pod.": spec(podSpec),
  "ConfigMap.": whenImmutable({}),
  "Secret.": whenImmutable({ type: fixed }),
  "Node.": spec(fields(each(setOnce, "podCIDR", "podCIDRs", "providerID"))),
  "Service.": spec(
    given(({ type }) =>
      fields({
        ...each(setOnce, "clusterIP", "healthCheckNodePort"),
        loadBalancerClass: type === "LoadBalancer" ? fixed : free,
      }),
    ),
  ),
  "ResourceQuota.": spec(only("scopes")),
  "PersistentVolumeClaim.": given(({ status }) =>
    spec(
      fields(
        {
          ...each(setOnce, "volumeName", "storageClassName"),
          ...(fieldsOf(status).phase === "Bound" && {
            resources: allBut("requests"),
            volumeAttributesClassName: free,
          }),
        },
        fixed,
      ),
    ),
  ),
  "PersistentVolume.": spec(
    fields({ ...each(fixed, "csi", "nfs", "local", "hostPath", "iscsi", "fc", "volumeMode"), nodeAffinity: setOnce }),
  ),
  "Job.batch": job,
  ...each(spec(only("selector")), "Deployment.apps", "ReplicaSet.apps", "DaemonSet.apps"),
  "StatefulSet.apps": spec(only("selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy")),
  "ControllerRevision.apps": only("data"),
  ...each(only("roleRef"), "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io"),
  "StorageClass.storage.k8s.io": only("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
  "VolumeAttributesClass.storage.k8s.io": only("driverName", "parameters"),
  "CSIDriver.storage.k8s.io": spec(only("attachRequired", "volumeLifecycleModes")),
  "PriorityClass.scheduling.k8s.io": only("value", "preemptionPolicy"),
  "RuntimeClass.node.k8s.io": only("handler"),
  "IngressClass.networking.k8s.io": spec(only("controller")),
  "EndpointSlice.discovery.k8s.io": only("addressType"),
  "CustomResourceDefinition.apiextensions.k8s.io": spec(only("group", "scope")),
  ...each(
    only("spec"),
    "VolumeAttachment.storage.k8s.io",
    "ResourceClaim.resource.k8s.io",
    "ResourceClaimTemplate.resource.k8s.io",
  ),
};

/**
 * What to store in place of `mutated`, if the handler has made a valid update one that the API server would refuse, as
 * when it adds a sidecar to a Pod from before the webhook. Half a mutation would mislead, so the handler's edits are
 * kept only where the request itself changes something, and then only if they are allowed.
 */
export function withinImmutable(
  request: AdmissionRequest,
  kind: Kind | undefined,
  sent: Fields,
  mutated: Fields,
): Fields | undefined {
  const { operation, subResource, oldObject: old } = request;
  if (operation !== "UPDATE" || subResource || !old) return undefined;
  const rule = builtIn[`${request.kind.kind}.${request.kind.group ?? ""}`];
  const allowed = (next: Fields): boolean =>
    rule ? rule(old, next) : !kind || !changesImmutableField(kind, old, next);
  if (allowed(mutated) || !allowed(sent)) return undefined;
  const confined = whereChanged(old, sent, mutated) as Fields;
  return allowed(confined) ? confined : sent;
}

/** `mutated` wherever `sent` differs from `old`, and `sent` elsewhere. */
function whereChanged(old: unknown, sent: unknown, mutated: unknown): unknown {
  if (deepEqual(old, sent)) return sent;
  if (Array.isArray(old) && Array.isArray(sent) && Array.isArray(mutated) && sent.every(isNamed)) {
    const sameName = (list: unknown[], { name }: Fields): unknown => list.find((item) => fieldsOf(item).name === name);
    return sent.map((item) => whereChanged(sameName(old, item), item, sameName(mutated, item) ?? item));
  }
  if (!isFields(mutated) || !isFields(sent ?? old)) return mutated;
  const [before, after] = [fieldsOf(old), fieldsOf(sent)];
  const keys = Object.keys({ ...after, ...mutated });
  return Object.fromEntries(keys.map((key) => [key, whereChanged(before[key], after[key], mutated[key])]));
}

function isNamed(item: unknown): item is Fields {
  return isFields(item) && typeof item.name === "string";
}

function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

function itemsOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}
