// Removes an install, in an order that never leaves the API server calling something that has gone.
//
//   1. If asked, users' objects are deleted, while the operator can still finalize them.
//   2. The CRDs stop pointing at the operator, and its webhook configurations go.
//   3. The Deployments go, and once their Pods have stopped, the rights that those needed.
//
// The namespace stays unless asked for, and goes only if `keelson deploy` made it.
import { formatKey, matchesSelector } from "@keelson/api";
import type { ObjectMeta } from "@keelson/api";
import { CustomResourceDefinition, Lease, Pod, Secret } from "@keelson/api/kinds";
import { isApiError, retryOnConflict } from "@keelson/client";
import type { Manifest } from "@keelson/manifests";
import { asHeir, converts, endConversion, handOver, storedKind } from "./conversion.ts";
import { existing, holdsData, installOf, inventoryOf, nameLabel, readInventory, unrecorded } from "./inventory.ts";
import type { Install } from "./inventory.ts";
import { otherInstalls, refuseForeign, scopesOf } from "./other-installs.ts";
import type { Scope } from "./other-installs.ts";
import { unlessForbidden } from "./target.ts";
import type { Live, Reference, Target } from "./target.ts";
import { isConfiguration } from "./webhooks.ts";

/** What to do with users' objects. By default they stay as they are. */
export interface UninstallOptions {
  readonly deleteCrds?: boolean;
  readonly deleteNamespace?: boolean;
  readonly removeFinalizers?: boolean;
}

type Found = readonly { object: Reference; live: Live }[];

/** Removes what `keelson deploy` recorded, and what `manifests` hold. */
export async function uninstall(
  target: Target,
  manifests: readonly Manifest[],
  options: UninstallOptions,
): Promise<void> {
  const own = installOf(manifests);
  const scope = scopesOf(manifests)[0]!;
  const recorded = await readInventory(target, own);
  const candidates = [...manifests, ...(recorded?.objects ?? (await unrecorded(target, own)))];
  const found = await existing(
    target,
    own,
    candidates.filter((each) => !holdsData(each)),
    recorded,
  );
  for (const { object, live } of found) refuseForeign(own, object, live);
  if (found.length === 0) target.say(`${own.name} is not installed in ${own.namespace}.`);
  const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: own.namespace } };
  const namespace = await unlessForbidden(target.get(home));
  if (options.deleteNamespace && namespace && namespace.metadata.uid !== recorded?.namespaceUid) {
    throw new Error(`keelson deploy did not make the namespace ${own.namespace}, so it is not ours to delete.`);
  }
  const { others } = await otherInstalls(target, scope);
  const crds: CustomResourceDefinition[] = [];
  for (const { metadata } of manifests.filter(({ kind }) => kind === CustomResourceDefinition.kind)) {
    const reading = target.client.get(CustomResourceDefinition, metadata);
    const crd = await (options.deleteCrds ? reading : unlessForbidden(reading));
    if (crd) crds.push(crd);
  }

  const neighbour = options.deleteNamespace && others.find((other) => other.namespace === own.namespace);
  if (neighbour) throw new Error(`The install ${neighbour.name} is in ${own.namespace} too. Uninstall it first.`);

  if (options.deleteCrds) {
    const [other] = others;
    if (other)
      throw new Error(`The install ${other.name} in ${other.namespace} uses the CRDs too. Uninstall it first.`);
    await deleteCrds(target, crds, options.removeFinalizers ? scope : undefined);
  } else {
    for (const crd of crds) await keepCrd(target, crd, scope, others);
  }
  const configurations = found.filter(({ object }) => isConfiguration(object));
  await deleteAll(target, configurations);
  if (configurations.length > 0) await target.settle();
  const deployments = found.filter(({ object }) => object.kind === "Deployment");
  await deleteAll(target, deployments);
  await podsGone(target, own);
  if (!options.deleteCrds) for (const crd of crds) await leaveFinalizers(target, crd, scope, others, options);
  await deleteAll(
    target,
    found.filter((each) => !configurations.includes(each) && !deployments.includes(each)).toReversed(),
  );
  await deleteAll(target, await madeAtRunTime(target, own, found));
  await deleteAll(target, await existing(target, own, [inventoryOf(own)], recorded));
  if (namespace && options.deleteNamespace) await target.delete(home, namespace);
  else if (namespace) target.report(home, "kept, with whatever else is in it");
}

async function deleteAll(target: Target, found: Found): Promise<void> {
  for (const { object, live } of found) await target.delete(object, live);
}

async function keepCrd(
  target: Target,
  crd: CustomResourceDefinition,
  own: Scope,
  others: readonly Scope[],
): Promise<void> {
  if (!converts(own, crd)) return target.report(crd, "kept");
  for (const other of others) {
    const heir = await asHeir(target, other);
    if (heir) return handOver(target, crd, heir);
  }
  await endConversion(target, crd);
}

async function objectsOf({ client }: Target, crd: CustomResourceDefinition, namespace?: string): Promise<ObjectMeta[]> {
  try {
    return (await client.list(storedKind(crd), { namespace, metadataOnly: true })).items.map(
      ({ metadata }) => metadata,
    );
  } catch (error) {
    if (isApiError(error, "NotServed")) return [];
    throw error;
  }
}

/** The API server deletes a CRD's objects, and keeps the CRD until they have been finalized. */
async function deleteCrds(
  target: Target,
  crds: readonly CustomResourceDefinition[],
  unfinalized?: Scope,
): Promise<void> {
  for (const crd of crds) {
    const { length } = await objectsOf(target, crd);
    target.say(`${crd.metadata.name} has ${length} objects, which go with it.`);
    await target.delete(crd, crd);
  }
  for (const crd of crds) {
    await target.wait(async () => {
      if (!(await target.client.get(CustomResourceDefinition, crd.metadata))) return undefined;
      const left = await objectsOf(target, crd);
      if (unfinalized) await removeFinalizers(target, crd, left, unfinalized);
      const [first] = left;
      if (!first) return `the CRD ${crd.metadata.name} is being deleted.`;
      return `${left.length} ${crd.metadata.name} are left. ${formatKey(first)} waits for ${first.finalizers?.join(", ") ?? "its turn"}.`;
    }, "Nothing more was removed, so that the operator can finish. Run this again, with --remove-finalizers if it never will.");
  }
}

function isOurs({ operator }: Scope, finalizer: string): boolean {
  return finalizer.startsWith(`${operator}.keelson.dev/`);
}

async function removeFinalizers(
  target: Target,
  crd: CustomResourceDefinition,
  objects: readonly ObjectMeta[],
  own: Scope,
): Promise<void> {
  const kind = storedKind(crd);
  for (const key of objects.filter(({ finalizers }) => finalizers?.some((each) => isOurs(own, each)))) {
    await retryOnConflict(async () => {
      const { metadata } = (await target.client.get(kind, key, { metadataOnly: true })) ?? {};
      if (!metadata) return;
      const finalizers = metadata.finalizers?.filter((each) => !isOurs(own, each));
      const merge = { metadata: { resourceVersion: metadata.resourceVersion, finalizers } };
      await target.client.patch(kind, key, { merge });
    });
  }
}

/** A finalizer stands for clean-up that is owed, such as a database to drop, so it goes only on request. */
async function leaveFinalizers(
  target: Target,
  crd: CustomResourceDefinition,
  own: Scope,
  others: readonly Scope[],
  options: UninstallOptions,
): Promise<void> {
  const served = ({ namespace, labels }: ObjectMeta): boolean =>
    others.some(
      ({ namespaces, selector }) =>
        (!namespace || namespaces.length === 0 || namespaces.includes(namespace)) && matchesSelector(selector, labels),
    );
  const all = (await unlessForbidden(objectsOf(target, crd))) ?? [];
  const held = all.filter((each) => each.finalizers?.some((name) => isOurs(own, name)) && !served(each));
  if (held.length === 0) return;
  const these = `${held.length} ${crd.metadata.name}`;
  if (!options.removeFinalizers) {
    return target.say(
      `${these} keep the operator's finalizer, so deleting one waits until it is back to clean up. ` +
        "To do without that clean-up, run this again with --remove-finalizers.",
    );
  }
  await removeFinalizers(target, crd, held, own);
  target.say(`${these} ${target.dryRun ? "would lose" : "lost"} the operator's finalizer.`);
}

/** A Pod that is stopping finishes its work and releases its Lease, and would restore its Secret. */
async function podsGone(target: Target, { name, namespace }: Install): Promise<void> {
  const labelSelector = `${nameLabel}=${name},app.kubernetes.io/component=operator`;
  await target.wait(async () => {
    const { items } = await target.client.list(Pod, { namespace, labelSelector });
    const running = items.find(({ metadata }) => !(Date.parse(metadata.deletionTimestamp ?? "") < Date.now()));
    return running && `the Pod ${running.metadata.name} is stopping.`;
  }, "Run this again once it has gone.");
}

/** The Leases and the certificates' Secrets, which no manifest holds. */
async function madeAtRunTime(target: Target, { name, namespace }: Install, found: Found): Promise<Found> {
  const leases = [name, ...scopesOf(found.map(({ live }) => live as Manifest)).flatMap(({ lease }) => lease ?? [])];
  const issued = found.filter(({ object }) => object.kind === "Certificate");
  const secrets = [
    `${name}-webhook-cert`,
    ...issued.map(({ live }) => (live.spec as { secretName: string }).secretName),
  ];
  const made = [];
  for (const [{ apiVersion, kind }, names] of [
    [Lease, leases],
    [Secret, secrets],
  ] as const) {
    for (const each of new Set(names)) {
      const object = { apiVersion, kind, metadata: { name: each, namespace } };
      const live = await target.get(object);
      if (live) made.push({ object, live });
    }
  }
  return made;
}
