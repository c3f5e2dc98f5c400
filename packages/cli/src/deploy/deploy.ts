// Installs or upgrades an operator, so that no request fails that worked before.
//
//   1. Everything is checked, and tried as a dry run. A refusal leaves the cluster as it was.
//   2. Webhooks that the release lacks are taken out, and rights that it gains are granted.
//   3. The Deployments roll out. Meanwhile the CRDs have only the versions that the old Pods know.
//   4. The CRDs, the roles and the webhooks become the release's, and what it no longer has is deleted.
//
// Every step can be repeated, so running it again finishes a run that was interrupted.
import { deepEqual } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import { isApiError, unlessForbidden } from "@keelson/client";
import { breakingChanges, install, prepareCrd } from "@keelson/manifests";
import type { Crd, Manifest } from "@keelson/manifests";
import { holdsData } from "../project/objects.ts";
import { keepConverter } from "./conversion.ts";
import { existing, readInventory, unrecorded, writeInventory } from "./inventory.ts";
import type { Install } from "./inventory.ts";
import { otherInstalls, refuseForeign, refuseOverlap, scopesOf } from "./other-installs.ts";
import type { Scope } from "./other-installs.ts";
import { mendOwnerReferences, versionsLeft } from "./owner-references.ts";
import { podsGone, rolloutObstacle } from "./rollout.ts";
import { nameOf } from "./target.ts";
import type { Live, Reference, Target } from "./target.ts";
import { disownRules, duringRollout, enforce, entriesOf, isConfiguration, refuseMove, setEntries } from "./webhooks.ts";
import type { Entry } from "./webhooks.ts";

/** One object of the release, with what the cluster has of it. */
interface Change {
  readonly object: Manifest;
  readonly live: Live | undefined;
  readonly differs: boolean;
}

/** Brings the cluster to `manifests`, which are in the order that `operatorManifests` gives. */
export async function deploy(target: Target, manifests: readonly Manifest[]): Promise<void> {
  const scopes = scopesOf(manifests);
  const own = scopes[0]!;
  const found = await otherInstalls(target, own);
  refuseOverlap(target, scopes, found);
  const makesNamespace = await checkNamespaces(target, own, manifests);
  // The binding tells whose the install is, before the cluster's policy refuses the dry run of its role.
  for (const object of manifests.filter(({ kind }) => kind === "ClusterRoleBinding")) {
    const live = await target.get(object);
    if (live) refuseForeign(own, object, live);
  }
  const changes: Change[] = [];
  for (const object of manifests.filter(({ kind }) => kind !== "Namespace")) {
    changes.push(await check(target, own, await keepConverter(target, object, found.others)));
  }
  if (found.others.length > 0) for (const change of changes) refusePruning(change, found.others[0]!);
  const interim = changes
    .filter(({ object }) => isConfiguration(object))
    .map((change) => ({ ...change, entries: duringRollout(entriesOf(change.live), entriesOf(change.object)) }));
  for (const { object, live } of interim) refuseMove(entriesOf(live), object);
  const recorded = await readInventory(target, own);
  const objects = manifests.filter((each) => !holdsData(each));
  const earlier = recorded?.objects ?? (await unrecorded(target, own));
  const dropped = earlier.filter((each) => !objects.some((kept) => nameOf(kept) === nameOf(each)));
  const obsolete = await existing(target, own, dropped, recorded);
  for (const { object, live } of obsolete) refuseForeign(own, object, live);

  const namespaceUid = makesNamespace ? await makeNamespace(target, own, manifests) : recorded?.namespaceUid;
  await writeInventory(target, own, { namespaceUid, objects: [...obsolete.map(({ object }) => object), ...objects] });
  await mendReferences(target, changes);
  const staged = await stage(target, changes);
  await withdrawWebhooks(target, interim, obsolete);
  await rollOut(target, changes, staged);
  // The Pods of a shard that has gone are behind the Service too, and know nothing of this release.
  const shards = obsolete.filter(({ object }) => object.kind === "Deployment");
  for (const { object, live } of shards) await target.delete(object, live);
  for (const { object } of shards) await podsGone(target, own, object.metadata.name);

  const held = [...staged].filter(([object, meanwhile]) => !deepEqual(object, meanwhile)).map(([object]) => object);
  await applyAll(target, held);
  if (manifests.some(({ kind, spec }) => kind === "Deployment" && (spec as { replicas: number }).replicas === 0)) {
    if (manifests.some(isConfiguration)) target.say("No webhook is added, since no replica would serve it.");
  } else {
    await enforce(target, manifests.filter(isConfiguration));
  }
  for (const configuration of manifests.filter(isConfiguration)) await disownRules(target, configuration);
  const rest = obsolete.filter((each) => !isConfiguration(each.object) && !shards.includes(each));
  for (const { object, live } of rest.toReversed()) await target.delete(object, live);
  await writeInventory(target, own, { namespaceUid, objects });
}

/** Throws for a namespace that is missing and not ours to make. Says whether the install's own must be made. */
async function checkNamespaces(target: Target, own: Install, manifests: readonly Manifest[]): Promise<boolean> {
  let missing = false;
  for (const name of new Set(manifests.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    const phase = await unlessForbidden(
      target.client.get(Namespace, { name }).then((live) => live?.status?.phase ?? "Absent"),
    );
    if (phase === "Terminating") throw new Error(`The namespace ${name} is being deleted. Wait until it has gone.`);
    if (phase !== "Absent") continue;
    if (name !== own.namespace) throw new Error(`The operator needs a Role in the namespace ${name}. Create it first.`);
    missing = true;
  }
  return missing;
}

async function makeNamespace(
  target: Target,
  own: Install,
  manifests: readonly Manifest[],
): Promise<string | undefined> {
  const object = manifests.find(({ kind }) => kind === "Namespace") ?? {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: own.namespace },
  };
  const { metadata } = await target.client.create(Namespace, { metadata: object.metadata });
  target.report(object, "created");
  return metadata.uid;
}

/** Throws for an object that is someone else's, or that the API server would refuse. */
async function check(target: Target, own: Scope, object: Manifest): Promise<Change> {
  if (!(await target.client.discover(object))) {
    throw new Error(
      `The cluster does not serve ${object.kind} in ${object.apiVersion}. Install that first, or leave out the flag that asks for it.`,
    );
  }
  const live = await target.get(object);
  if (live && !holdsData(object)) refuseForeign(own, object, live);
  try {
    const tried = await target.apply(object, { dryRun: true });
    return { object, live, differs: !live || !deepEqual(contentOf(live), contentOf(tried)) };
  } catch (error) {
    // Its namespace or its role is yet to be made; or, for a CRD, versions must be retired first.
    const early = isApiError(error, "NamespaceNotFound") || isApiError(error, "NotFound");
    const staged =
      live && holdsData(object) && isApiError(error, "Invalid") && /storedVersions|conversion/.test(error.message);
    if (early || staged) return { object, live, differs: true };
    throw error;
  }
}

/** Installs share a CRD, so an older release must not take away the fields that a newer one uses. */
function refusePruning({ object, live }: Change, other: Scope): void {
  if (!live || object.kind !== "CustomResourceDefinition") return;
  const lost = breakingChanges([live as unknown as Crd], [object as unknown as Crd]).find(
    ({ rule }) => rule === "field-removed" || rule === "unknown-fields-pruned",
  );
  if (!lost) return;
  throw new Error(
    `The CRD ${lost.crd} is shared with the install ${other.name} in ${other.namespace}, and this release's would ` +
      `erase ${lost.path} from its objects. Deploy with --no-crds, to leave the CRD as it is.`,
  );
}

function contentOf({ metadata: { labels, annotations }, status, ...rest }: Live): object {
  return { labels, annotations, ...rest };
}

/** For each object but the webhook configurations, what suits both the old Pods and the new. */
async function stage(target: Target, changes: readonly Change[]): Promise<Map<Manifest, Manifest>> {
  const staged = new Map<Manifest, Manifest>();
  const onWait = (reason: string): void => target.say(`Waiting: ${reason}`);
  for (const { object, live } of changes.filter(({ object }) => !isConfiguration(object))) {
    let meanwhile = object;
    if (object.kind === "CustomResourceDefinition" && !target.dryRun) {
      meanwhile = await prepareCrd(target.client, object, { timeout: target.timeout, onWait });
    } else if (object.kind.endsWith("Role") && live) {
      const rules = object.rules as object[];
      const lost = ((live.rules ?? []) as object[]).filter((rule) => !rules.some((each) => deepEqual(each, rule)));
      meanwhile = { ...object, rules: [...rules, ...lost] };
    }
    staged.set(object, meanwhile);
  }
  return staged;
}

/** This comes first, since for a while the garbage collector takes an owner in a version that has gone to be deleted. */
async function mendReferences(target: Target, changes: readonly Change[]): Promise<void> {
  for (const { object, live } of changes.filter(({ object }) => object.kind === "CustomResourceDefinition")) {
    const [before, next] = [live?.spec as Crd["spec"] | undefined, object.spec as Crd["spec"]];
    const left = before && versionsLeft(before, next);
    // With none left, `prepareCrd` refuses the release.
    if (!before || !left?.length) continue;
    const unsearched = await mendOwnerReferences(target, before, left);
    if (unsearched.length === 0) continue;
    target.say(`Warning: run keelson migrate ${object.metadata.name} once these kinds can be listed:`);
    for (const line of unsearched) target.say(`  ${line}`);
  }
}

async function withdrawWebhooks(
  target: Target,
  interim: readonly (Change & { entries: readonly Entry[] })[],
  obsolete: readonly { object: Reference; live: Live }[],
): Promise<void> {
  const gone = obsolete.filter(({ object }) => isConfiguration(object));
  for (const { object, live } of gone) await target.delete(object, live);
  let changed = gone.length > 0;
  for (const { object, live, entries } of interim) {
    if (deepEqual(entries, entriesOf(live))) continue;
    await setEntries(target, object, entries);
    target.report(object, "left with the webhooks that both releases serve");
    changed = true;
  }
  if (changed) await target.settle();
}

async function rollOut(target: Target, changes: readonly Change[], staged: Map<Manifest, Manifest>): Promise<void> {
  const isDeployment = ({ kind }: Manifest): boolean => kind === "Deployment";
  for (const deployments of [false, true]) {
    const group = changes.filter(({ object }) => staged.has(object) && isDeployment(object) === deployments);
    await applyAll(
      target,
      group.map(({ object }) => staged.get(object)!),
    );
    for (const { object, live, differs } of group) if (differs) target.report(object, live ? "updated" : "created");
  }
  for (const { metadata } of [...staged.keys()].filter(isDeployment)) {
    await target.wait(
      () => rolloutObstacle(target.client, metadata),
      "Pods that were running go on serving. Mend the cause and run this again, or deploy the earlier release.",
    );
  }
}

async function applyAll(target: Target, objects: readonly Manifest[]): Promise<void> {
  if (target.dryRun) return;
  const crds = objects.filter(holdsData);
  // This also waits until they are served.
  await install(target.client, crds, { timeout: target.timeout });
  for (const object of objects) await target.apply(object);
}
