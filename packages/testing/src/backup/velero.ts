// What Velero restores of an object, and in which order.
import { copy, resourceName } from "@keelson/api";
import type { Kind, KubeInput, KubeObject, Mutable } from "@keelson/api";
import { Job, Pod, Service } from "@keelson/api/kinds";
import { managedPart } from "./managed-fields.ts";

const priorities = [
  "namespaces",
  "storageclasses.storage.k8s.io",
  "persistentvolumes",
  "persistentvolumeclaims",
  "serviceaccounts",
  "secrets",
  "configmaps",
  "limitranges",
  "pods",
  "replicasets.apps",
  "endpoints",
  "services",
];

/** Sorts kinds: Velero's priorities, then the other built-in kinds, then the `custom` ones, each by name. */
export function inRestoreOrder(custom: (kind: Kind) => boolean): (a: Kind, b: Kind) => number {
  const rank = (kind: Kind): number => {
    const at = priorities.indexOf(resourceName(kind));
    return at >= 0 ? at : priorities.length + Number(custom(kind));
  };
  return (a, b) => rank(a) - rank(b) || resourceName(a).localeCompare(resourceName(b), "en");
}

/** Whether this is a Pod or Job that has run to its end, and so must not run again. */
export function isFinished(object: KubeObject): boolean {
  if (isA(Pod, object)) return ["Succeeded", "Failed"].includes((object as Pod).status?.phase ?? "");
  return isA(Job, object) && (object as Job).status?.completionTime !== undefined;
}

/** An object less its status, its owners, and the identity that its cluster gave it. */
export function withoutIdentity(object: KubeObject): KubeInput {
  const { status: _status, ...content } = copy(object as KubeObject & { status?: unknown });
  const { name, namespace, labels, annotations, finalizers } = content.metadata;
  if (isA(Pod, object)) {
    const { spec } = content as Mutable<Pod>;
    delete spec.nodeName;
    delete spec.priority;
  } else if (isA(Job, object)) {
    const { spec } = content as Mutable<Job>;
    for (const label of spec.manualSelector ? [] : ["controller-uid", "batch.kubernetes.io/controller-uid"]) {
      delete spec.selector?.matchLabels?.[label];
      delete spec.template.metadata?.labels?.[label];
    }
  }
  return { ...content, metadata: { name, namespace, labels, annotations, finalizers } };
}

/** An object less a Service's cluster IPs, and those of its node ports that nobody asked for. */
export function withoutAddresses(object: KubeObject): KubeObject {
  if (!isA(Service, object)) return object;
  const service = copy(object as Service);
  const { spec } = service;
  const asked = (managedPart(object, () => true) as Partial<Service>).spec;
  if (spec.clusterIP !== "None") {
    delete spec.clusterIP;
    delete spec.clusterIPs;
  }
  if (!asked?.healthCheckNodePort) delete spec.healthCheckNodePort;
  for (const port of spec.ports ?? []) {
    if (!asked?.ports?.some(({ nodePort }) => nodePort === port.nodePort)) delete port.nodePort;
  }
  return service;
}

function isA({ apiVersion, kind }: Kind, object: KubeObject): boolean {
  return object.apiVersion === apiVersion && object.kind === kind;
}
