// What `keelson deploy` has put into a cluster. It is the evidence on which an object is deleted later.
import { ConfigMap, Deployment } from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import type { Manifest } from "@keelson/manifests";
import { nameOf } from "./target.ts";
import type { Live, Reference, Target } from "./target.ts";

/** The label that names the install which an object belongs to. */
export const nameLabel = "app.kubernetes.io/name";

/** One install of an operator. */
export interface Install {
  readonly name: string;
  readonly namespace: string;
}

/** What is on record. It is written before the objects are, so a command that is interrupted loses track of none. */
export interface Inventory {
  readonly objects: readonly Reference[];
  /** The uid of the install's namespace, if `keelson deploy` made that. */
  readonly namespaceUid?: string;
}

/** The install that these manifests make. */
export function installOf(manifests: readonly Manifest[]): Install {
  const { name, namespace } = manifests.find(({ kind }) => kind === "ServiceAccount")!.metadata;
  return { name, namespace: namespace! };
}

/** Where an install's inventory is kept. */
export function inventoryOf({ name, namespace }: Install): Reference {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: `${name}-inventory`, namespace } };
}

export async function readInventory(target: Target, install: Install): Promise<Inventory | undefined> {
  const { data } = (await target.client.get(ConfigMap, inventoryOf(install).metadata)) ?? {};
  if (data?.objects === undefined) return undefined;
  const objects = data.objects.split("\n").flatMap((line) => {
    const [apiVersion, kind, name, namespace] = line.split(" ");
    return apiVersion && kind && name ? [{ apiVersion, kind, metadata: { name, namespace } }] : [];
  });
  return { objects, namespaceUid: data.namespaceUid };
}

export async function writeInventory(target: Target, install: Install, inventory: Inventory): Promise<void> {
  if (target.dryRun) return;
  const lines = inventory.objects.map(({ apiVersion, kind, metadata: { name, namespace = "" } }) =>
    `${apiVersion} ${kind} ${name} ${namespace}`.trim(),
  );
  const { metadata, ...type } = inventoryOf(install);
  await target.apply({
    ...type,
    metadata: { ...metadata, labels: { [nameLabel]: install.name } },
    data: { objects: [...new Set(lines)].join("\n"), namespaceUid: inventory.namespaceUid },
  });
}

/** What an install that kubectl applied may have, and what would do harm if it stayed: its Deployments and webhooks. */
export async function unrecorded(target: Target, { name, namespace }: Install): Promise<Reference[]> {
  const labelSelector = `${nameLabel}=${name},app.kubernetes.io/component=operator`;
  const { items } = await target.client.list(Deployment, { namespace, labelSelector });
  if (items.length === 0) return [];
  return [
    ...items.flatMap(({ metadata }) => [
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: metadata.name, namespace } },
      { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name: metadata.name, namespace } },
    ]),
    ...["Mutating", "Validating"].map((type) => ({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: `${type}WebhookConfiguration`,
      metadata: { name },
    })),
  ];
}

/** Those of `candidates` that exist and are labelled as the install's. */
export async function existing(
  target: Target,
  install: Install,
  candidates: readonly Reference[],
  recorded: Inventory | undefined,
): Promise<{ object: Reference; live: Live }[]> {
  const distinct = new Map(candidates.map((object) => [nameOf(object), object]));
  const found = await Promise.all(
    [...distinct.values()].map(async (object) => {
      const reading = target.get(object);
      // Where the user has no rights, there is nothing of theirs but what is on record.
      const known = recorded?.objects.some((each) => nameOf(each) === nameOf(object));
      const live = await (known || object.metadata.namespace === install.namespace
        ? reading
        : unlessForbidden(reading));
      return live?.metadata.labels?.[nameLabel] === install.name ? [{ object, live }] : [];
    }),
  );
  return found.flat();
}
