// Keeps a command from taking over what another install, or another tool, has in the cluster.
import { parseSelector, matchesSelector } from "@keelson/api";
import type { LabelRequirement } from "@keelson/api";
import { Deployment } from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import { scopeAnnotations } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { nameLabel } from "./inventory.ts";
import type { Install } from "./inventory.ts";
import { nameOf } from "./target.ts";
import type { Live, Reference, Target } from "./target.ts";

/** What one Deployment of an operator serves. An empty list stands for everything. */
export interface Scope extends Install {
  /** Absent for a Deployment that does not say what it serves. */
  readonly operator?: string;
  readonly namespaces: readonly string[];
  /** Set if it serves namespaces by label. */
  readonly namespaceSelector?: string;
  readonly selector: string;
  readonly controllers: readonly string[];
  readonly lease?: string;
  /** Those that its controllers name themselves. */
  readonly finalizers?: readonly string[];
}

function scopeOf({ metadata, spec }: Pick<Deployment, "metadata" | "spec">): Scope {
  const said = spec?.template?.metadata?.annotations ?? {};
  return {
    name: metadata.labels?.[nameLabel] ?? "",
    namespace: metadata.namespace,
    operator: said[scopeAnnotations.operator],
    namespaces: said[scopeAnnotations.namespaces]?.split(",") ?? [],
    namespaceSelector: said[scopeAnnotations.namespaceSelector],
    selector: said[scopeAnnotations.selector] ?? "",
    controllers: said[scopeAnnotations.controllers]?.split(",") ?? [],
    lease: said[scopeAnnotations.lease],
    finalizers: said[scopeAnnotations.finalizers]?.split(","),
  };
}

/** The scopes of the Deployments among `manifests`. */
export function scopesOf(manifests: readonly Manifest[]): Scope[] {
  return manifests.filter(({ kind }) => kind === "Deployment").map((each) => scopeOf(each as unknown as Deployment));
}

/** The operator's other installs, and whether all namespaces could be searched for them. */
export async function otherInstalls(target: Target, own: Scope): Promise<{ others: Scope[]; complete: boolean }> {
  const labelSelector = "app.kubernetes.io/component=operator";
  const all = await unlessForbidden(target.client.list(Deployment, { labelSelector }));
  const { items } = all ?? (await target.client.list(Deployment, { labelSelector, namespace: own.namespace }));
  const others = items
    .map(scopeOf)
    .filter(({ operator, name }) => (operator ?? name) === own.operator)
    .filter(({ name, namespace }) => name !== own.name || namespace !== own.namespace);
  return { others, complete: all !== undefined };
}

/** Whether one object could be reconciled by a controller of each. */
export function overlap(a: Omit<Scope, keyof Install>, b: Omit<Scope, keyof Install>): boolean {
  const runs = ({ controllers }: typeof a, name: string): boolean =>
    !controllers.includes(`-${name}`) &&
    (controllers.includes(name) || controllers.includes("*") || controllers.every((each) => each.startsWith("-")));
  // "*" stands for the controllers that neither names.
  const controllers = ["*", ...a.controllers, ...b.controllers].map((name) => name.replace(/^-/, ""));
  // Any namespace may be given any label later, so it is the selectors that must exclude each other.
  const where = ({ namespaces, namespaceSelector = "" }: typeof a): LabelRequirement[] =>
    namespaces.length > 0
      ? [{ key: "kubernetes.io/metadata.name", operator: "In", values: namespaces }]
      : parseSelector(namespaceSelector);
  return (
    canHold([...where(a), ...where(b)]) &&
    controllers.some((name) => runs(a, name) && runs(b, name)) &&
    canHold([...parseSelector(a.selector), ...parseSelector(b.selector)])
  );
}

/** Whether some labels satisfy all of these. */
function canHold(requirements: readonly LabelRequirement[]): boolean {
  return [...Map.groupBy(requirements, ({ key }) => key)].every(([key, terms]) => {
    const named = terms.flatMap(({ values = [] }) => values);
    // "\0" stands for the values that no term names.
    const values = ["\0", ...named, ...named.flatMap((value) => [`${Number(value) - 1}`, `${Number(value) + 1}`])];
    const candidates = [{}, ...values.map((value) => ({ [key]: value }))];
    return candidates.some((labels) => matchesSelector(terms, labels));
  });
}

/** Throws if another install serves objects that this one would, and warns where that cannot be known. */
export function refuseOverlap(
  { say }: Target,
  own: readonly Scope[],
  { others, complete }: { others: readonly Scope[]; complete: boolean },
): void {
  const rule = "Two installs must not serve the same objects";
  if (!complete)
    say(`Warning: you may not list Deployments in all namespaces, so other installs are unknown. ${rule}.`);
  for (const other of others) {
    const named = `install ${other.name} in ${other.namespace}`;
    if (other.operator === undefined) {
      say(`Warning: the ${named} does not say what it serves. ${rule}.`);
    } else if (own.some((each) => overlap(each, other))) {
      const labelled = other.namespaceSelector && `the namespaces with ${other.namespaceSelector}`;
      const remedy = [other, ...own].some(({ namespaceSelector }) => namespaceSelector)
        ? "namespaces that no label can bring together, as team=a and team=b, or kubernetes.io/metadata.name notin (NAME)"
        : "--watch-namespace";
      throw new Error(
        `The ${named} serves ${labelled || other.namespaces.join(", ") || "every namespace"}, so both would reconcile the same objects. ` +
          `Give each its own --name and ${remedy}, or uninstall that one first.`,
      );
    } else if (own.some(({ namespace, lease }) => namespace === other.namespace && lease === other.lease)) {
      throw new Error(
        `The ${named} has the Lease ${other.lease} too, so only one would work. Choose another --namespace.`,
      );
    }
  }
}

/** The namespaces in which a binding or a webhook configuration expects its install. Other objects name none. */
function homesOf(live: Live | undefined): (string | undefined)[] {
  const subjects = (live?.subjects ?? []) as { kind: string; namespace?: string }[];
  const webhooks = (live?.webhooks ?? []) as { clientConfig: { service?: { namespace: string } } }[];
  return [
    ...subjects.filter(({ kind }) => kind === "ServiceAccount"),
    ...webhooks.flatMap(({ clientConfig }) => clientConfig.service ?? []),
  ].map(({ namespace }) => namespace);
}

/**
 * An install that was refused, or has lost its place, shares its objects' names with the one that holds them. Of such
 * an install, this gives only what is provably its own. Of any other, it gives all that was found.
 */
export function withoutNamesake(
  { say }: Target,
  { name, namespace }: Install,
  found: readonly { object: Reference; live: Live }[],
): readonly { object: Reference; live: Live }[] {
  const find = (kind: string, metadata: Reference["metadata"]): Live | undefined =>
    found.find(({ object }) => nameOf(object) === nameOf({ apiVersion: "", kind, metadata }))?.live;
  const holders = homesOf(find("ClusterRoleBinding", { name }));
  // With no account here, the namespace was more likely given by mistake.
  if (holders.length === 0 || holders.includes(namespace) || !find("ServiceAccount", { name, namespace })) return found;
  say(`The install in ${holders[0]} has the name ${name} too. What both of them name stays.`);
  return found.filter(({ object: { kind, metadata }, live }) => {
    const homes = homesOf(kind.endsWith("Role") ? find(`${kind}Binding`, metadata) : live);
    return homes.length > 0 ? homes.includes(namespace) : metadata.namespace === namespace;
  });
}

/** Throws unless a live object of one of the install's names is the install's to change. */
export function refuseForeign(install: Scope, object: Reference, live: Live): void {
  const { labels = {}, annotations = {} } = live.metadata;
  const release = annotations["meta.helm.sh/release-name"];
  if (release) throw new Error(`${nameOf(object)} belongs to the Helm release ${release}. Use helm for it.`);
  if (labels["olm.owner"])
    throw new Error(`${nameOf(object)} belongs to OLM's ${labels["olm.owner"]}. Use OLM for it.`);
  const homes = homesOf(live);
  if (homes.length > 0 && !homes.includes(install.namespace)) {
    throw new Error(
      `${nameOf(object)} belongs to an install in ${homes[0]}. Give --namespace ${homes[0]} for that one, or --name for another.`,
    );
  }
  const isDeployment = object.kind === "Deployment";
  const { operator = install.operator } = isDeployment ? scopeOf(live as Deployment) : {};
  if (operator !== install.operator) {
    throw new Error(`${nameOf(object)} runs the operator ${operator}, not ${install.operator}. Choose another --name.`);
  }
  // Any application may have the name's label.
  if (labels[nameLabel] !== install.name || (isDeployment && labels["app.kubernetes.io/component"] !== "operator")) {
    throw new Error(
      `${nameOf(object)} exists, and is no part of ${install.name}. Delete it, or choose another --name.`,
    );
  }
}
