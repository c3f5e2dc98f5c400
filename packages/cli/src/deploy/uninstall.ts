// Removes an install, in an order that never leaves the API server calling something that has gone.
//
//   1. If asked, users' objects are deleted, while the operator can still finalize them.
//   2. The CRDs stop pointing at the operator, and its webhook configurations go.
//   3. The Deployments go, and once their Pods have stopped, the rights that those needed.
//
// The namespace stays unless asked for, and goes only if `keelson deploy` made it.
import { formatKey } from "@keelson/api";
import type { ObjectMeta } from "@keelson/api";
import { CustomResourceDefinition, Lease, Secret } from "@keelson/api/kinds";
import { isApiError, retryOnConflict, unlessForbidden } from "@keelson/client";
import { leaveCrd, seatLabel, seatLabelValue, storedKind } from "@keelson/manager";
import type { Manifest } from "@keelson/manifests";
import { holdsData, isCrd } from "../project/objects.ts";
import { finalizedByAny } from "./finalized-by.ts";
import { existing, inventoryOf, readInventory, unrecorded } from "./inventory.ts";
import type { Install } from "./inventory.ts";
import { otherInstalls, refuseForeign, scopesOf, withoutNamesake } from "./other-installs.ts";
import type { Scope } from "./other-installs.ts";
import { podsGone } from "./rollout.ts";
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
  const own = scopesOf(manifests)[0]!;
  const recorded = await readInventory(target, own);
  // Installs in several namespaces may have one name, so elsewhere a label proves less than the record does. A webhook
  // configuration says whom it calls.
  const mayBeOurs = (each: Manifest): boolean =>
    !recorded || each.metadata.namespace === own.namespace || isConfiguration(each);
  const candidates = [...manifests.filter(mayBeOurs), ...(recorded?.objects ?? (await unrecorded(target, own)))];
  const named = await existing(
    target,
    own,
    candidates.filter((each) => !holdsData(each)),
    recorded,
  );
  const found = withoutNamesake(target, own, named);
  for (const { object, live } of found) refuseForeign(own, object, live);
  if (found.length === 0) target.say(`${own.name} is not installed in ${own.namespace}.`);
  const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: own.namespace } };
  const namespace = await unlessForbidden(target.get(home));
  if (options.deleteNamespace && namespace && namespace.metadata.uid !== recorded?.namespaceUid) {
    throw new Error(`keelson deploy did not make the namespace ${own.namespace}, so it is not ours to delete.`);
  }
  const { others, complete } = await otherInstalls(target, own);
  const crds: CustomResourceDefinition[] = [];
  for (const { metadata } of manifests.filter(isCrd)) {
    const reading = target.client.get(CustomResourceDefinition, metadata);
    const crd = await (options.deleteCrds ? reading : unlessForbidden(reading));
    if (crd) crds.push(crd);
  }

  const neighbour = options.deleteNamespace && others.find((other) => other.namespace === own.namespace);
  if (neighbour) throw new Error(`The install ${neighbour.name} is in ${own.namespace} too. Uninstall it first.`);

  if (options.deleteCrds) {
    if (!complete) {
      throw new Error(
        "You may not list Deployments in all namespaces, so other installs may use the CRDs. Leave out --delete-crds.",
      );
    }
    const [other] = others;
    if (other)
      throw new Error(`The install ${other.name} in ${other.namespace} uses the CRDs too. Uninstall it first.`);
    await deleteCrds(target, crds, options.removeFinalizers ? own : undefined);
  } else {
    for (const crd of crds) target.report(crd, await leaveCrd(target.client, own, crd));
  }
  const configurations = found.filter(({ object }) => isConfiguration(object));
  await deleteAll(target, configurations);
  if (configurations.length > 0) await target.settle();
  const deployments = found.filter(({ object }) => object.kind === "Deployment");
  await deleteAll(target, deployments);
  // A Pod that is stopping finishes its work and releases its Lease, and would restore its Secret.
  await podsGone(target, own);
  if (!options.deleteCrds) {
    // Where other installs are unknown, only the objects in this one's namespaces are known to be its own.
    const watched = [own, ...scopesOf(found.map(({ live }) => live as Manifest))].flatMap((each) => each.namespaces);
    const within = complete ? undefined : [...new Set(watched.length > 0 ? watched : [own.namespace])];
    for (const crd of manifests.filter(isCrd)) {
      const live = crds.find(({ metadata }) => metadata.name === crd.metadata.name);
      // A namespace's administrator may not read the CRD.
      const known = live ?? (complete ? undefined : (crd as unknown as CustomResourceDefinition));
      if (known) await leaveFinalizers(target, known, own, others, within, options);
    }
  }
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

function isOurs({ operator, finalizers = [] }: Scope, finalizer: string): boolean {
  return finalizer.startsWith(`${operator}.keelson.dev/`) || finalizers.includes(finalizer);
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
  within: readonly string[] | undefined,
  options: UninstallOptions,
): Promise<void> {
  if (within && crd.spec.scope === "Cluster") return;
  const served = await finalizedByAny(target, others);
  const lists = (within ?? [undefined]).map((namespace) => unlessForbidden(objectsOf(target, crd, namespace)));
  const all = (await Promise.all(lists)).flatMap((each) => each ?? []);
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

/** Whether the operator or cert-manager wrote a Secret. One that the user brought cannot be made again. */
function isIssued({ metadata, data }: Live): boolean {
  return Object.hasOwn(data ?? {}, "state.json") || "cert-manager.io/certificate-name" in (metadata.annotations ?? {});
}

/** The Leases and the certificates' Secrets, which no manifest holds. */
async function madeAtRunTime(target: Target, { name, namespace }: Install, found: Found): Promise<Found> {
  const leases = [name, ...scopesOf(found.map(({ live }) => live as Manifest)).flatMap(({ lease }) => lease ?? [])];
  const issued = found.filter(({ object }) => object.kind === "Certificate");
  const secrets = [
    `${name}-webhook-cert`,
    ...issued.map(({ live }) => (live.spec as { secretName: string }).secretName),
  ];
  // Those of active replicas that were killed.
  const labelSelector = `${seatLabel} in (${leases.map(seatLabelValue).join(",")})`;
  const seats = await unlessForbidden(target.client.list(Lease, { namespace, labelSelector }));
  leases.push(...(seats?.items ?? []).map(({ metadata }) => metadata.name));
  const made = [];
  for (const [{ apiVersion, kind }, names] of [
    [Lease, leases],
    [Secret, secrets],
  ] as const) {
    for (const each of new Set(names)) {
      const object = { apiVersion, kind, metadata: { name: each, namespace } };
      const live = await target.get(object);
      if (live && (kind === Lease.kind || isIssued(live))) made.push({ object, live });
    }
  }
  return made;
}
