// Takes back children that a restore, an orphaning delete or another tool has cut off from their owner.
import { controllerOf, ownerReference } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import { ignoreNotServed } from "../objects/access.ts";
import type { ObjectAccess } from "../objects/access.ts";
import { describe, objectId } from "../types/keys.ts";
import { appliedByAnnotation, keyLabel, madeAsAnnotation } from "../types/marks.ts";
import type { Owner, OwnerDeps } from "./ownership.ts";
import { ensureWitness, getLiveOwner } from "./propagation.ts";

/** An object, and the owned kind that it was read as. */
export interface Child {
  readonly kind: Kind;
  readonly child: KubeObject;
}

/** Before the user's function: gives a live owner control of the children that name it, and mends their marks. */
export async function reclaimChildren(deps: OwnerDeps, owner: Owner): Promise<void> {
  const { state, access, ownership } = deps;
  const found = unsettledChildren(access, state.queueKey);
  if (state.readSet.live) found.push(...(await listOwned(deps, { [keyLabel]: ownership.keyDigest(owner) })));
  if (found.length === 0) return state.observer.foundOrphans([]);
  const left: Child[] = [];
  const unique = new Map(found.map((each) => [objectId(each.kind, each.child.metadata), each]));
  for (const { kind, child } of unique.values()) {
    const controlled = ownership.controls(owner, child);
    if (controlled ? ownership.isMarked(child) || !ownership.hasSomeMark(child) : !ownership.wasMadeFor(owner, child))
      continue;
    if (await isProvenOurs(deps, owner, { kind, child })) await reclaim(deps, owner, { kind, child });
    else if (!controlled) left.push({ kind, child });
  }
  report(deps, left);
}

/** For a key that has no object in the cache: reports the children that name it, unless it is only out of sight. */
export async function reportOrphans(deps: OwnerDeps): Promise<void> {
  const { state, spec, access, ownership } = deps;
  const orphans = unsettledChildren(access, state.queueKey).filter(
    ({ child }) => !controllerOf(child) && !child.metadata.deletionTimestamp && !ownership.isCopy(child),
  );
  if (orphans.length === 0 || !spec.primary || !access.primary?.covers(state.key)) return report(deps, []);
  // A version that is not served says nothing of its objects, which may live on in another.
  const absent = await access.getMetadata(spec.primary, state.key).then((owner) => !owner, ignoreNotServed);
  report(deps, absent ? orphans : []);
}

/**
 * Whether a reconcile that names this very object may take it without `adopt`. Naming it is evidence in itself, so this
 * also holds for a child whose marks tell only that its owner is gone, or only the name of a controller that is.
 */
export function canReclaimByName({ spec, access, ownership }: OwnerDeps, owner: Owner, child: KubeObject): boolean {
  const { appliers, keys } = ownership;
  if (ownership.wasMadeFor(owner, child)) return true;
  const annotations = child.metadata.annotations ?? {};
  if (!spec.primary) {
    const renamed = appliers.formerNames(child).includes(annotations[keys.kindAnnotation] ?? "");
    return renamed && !ownership.isCopy(child) && ownership.canAdopt(owner, child);
  }
  const uid = ownership.formerUid(child);
  if (uid === undefined || uid === owner.uid) return uid !== undefined;
  const applier = annotations[appliedByAnnotation];
  if (applier !== undefined && appliers.digestOf(child) === undefined && !appliers.isRetired(applier)) return false;
  for (const other of access.primary!.values()) if (other.metadata.uid === uid) return false;
  return true;
}

/**
 * Takes back a child that the reconcile named, and with it those that share its former owner's uid and tell no more.
 */
export async function reclaimByName(deps: OwnerDeps, owner: Owner, named: Child): Promise<KubeObject | undefined> {
  const { child } = named;
  const { state, ownership } = deps;
  const uid = ownership.formerUid(child);
  const found = uid === undefined || uid === owner.uid ? [] : await listOwned(deps, { [ownership.keys.uidLabel]: uid });
  const isNear = ({ metadata }: KubeObject): boolean =>
    metadata.namespace === child.metadata.namespace && metadata.uid !== child.metadata.uid;
  const siblings = found.filter((each) => isNear(each.child) && canReclaimByName(deps, owner, each.child));
  // The named child goes last, since it is all that ties the others to this owner.
  const taken = [];
  for (const each of [...siblings, named]) taken.push(await reclaim(deps, owner, each));
  for (const [at, each] of siblings.entries())
    if (taken[at]) state.readSet.check(each.kind, each.child.metadata, taken[at]);
  return taken.at(-1);
}

/**
 * Throws unless the owner is still there and not being deleted. A reference to one that is would have the garbage
 * collector delete the child. It is asked after the child was read, whose version then guards the write.
 */
export async function confirmOwnerIsLive(deps: OwnerDeps, { object }: Owner): Promise<void> {
  if (object && (await getLiveOwner(deps, object)).metadata.deletionTimestamp) {
    deps.state.readSet.refute(`its ${object.kind} is being deleted`);
  }
}

/** Gives the child as it now is, or `undefined` if it is gone. */
async function reclaim(deps: OwnerDeps, owner: Owner, { kind, child }: Child): Promise<KubeObject | undefined> {
  const { state, writer, ownership } = deps;
  const referenced = ownership.needsReference(owner, child);
  if (owner.object && !referenced) await ensureWitness(deps, owner.object);
  const controlled = ownership.controls(owner, child);
  if (!controlled) await confirmOwnerIsLive(deps, owner);
  const { namespace, name } = child.metadata;
  const { labels, annotations } = ownership.withProvenance(owner, kind, { namespace, name });
  const marks = { labels: { ...labels, [ownership.keys.uidLabel]: owner.uid }, annotations };
  const marksOf = ({ metadata }: KubeObject): string =>
    JSON.stringify([metadata.ownerReferences, metadata.labels, metadata.annotations?.[ownership.keys.keyAnnotation]]);
  const taken = await writer.patch(kind, child, (current): Fields => {
    if (marksOf(current) !== marksOf(child))
      state.readSet.refute(`${describe(kind, child.metadata)} has changed hands`);
    const others = (current.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid);
    const reference = referenced && !controlled && ownerReference(owner.object!, { controller: true });
    return { metadata: { ...marks, ...(reference && { ownerReferences: [reference, ...others] }) } };
  });
  state.observer.reclaimed(ownership.ownerKeyOf(child) ?? state.queueKey, describe(kind, child.metadata));
  if (taken && !controlled)
    state.log.info(`Took back ${describe(kind, child.metadata)}, which was made for an owner of this name`);
  return taken;
}

/** Whether a child that names this owner is known to be no copy of one. */
async function isProvenOurs(deps: OwnerDeps, owner: Owner, { kind, child }: Child): Promise<boolean> {
  const { state, access, ownership } = deps;
  if (ownership.isOriginal(child)) return true;
  const { annotations = {}, name } = child.metadata;
  // One that was applied is taken back when it is applied again.
  if (annotations[madeAsAnnotation] ?? annotations[appliedByAnnotation]) return false;
  const live = await access.getMetadata(kind, child.metadata, state.callSignal);
  if (live?.metadata.uid !== child.metadata.uid) return false;
  if (ownership.isOriginal(live)) return true;
  // A restore leaves no field manager of ours. What speaks for it then is another uid, and none of its name elsewhere.
  const hasName = (each: Child): boolean => each.kind === kind && each.child.metadata.name === name;
  return (
    ownership.controllerUid(child) !== owner.uid &&
    unsettledChildren(access, state.queueKey).filter(hasName).length === 1
  );
}

/** The cached children that name an owner's key, and are not settled. */
export function unsettledChildren({ owned }: Pick<ObjectAccess, "owned">, ownerKey: string): Child[] {
  return owned.flatMap((cache) => cache.unsettled(ownerKey).map((child) => ({ kind: cache.read.kind, child })));
}

/** The objects of every owned kind that have these labels, from the server. */
async function listOwned({ state, access }: OwnerDeps, matchLabels: Record<string, string>): Promise<Child[]> {
  const found: Child[] = [];
  for (const watch of access.owned) {
    for (const child of await access.listChildren(watch, state.key, matchLabels))
      found.push({ kind: watch.read.kind, child });
  }
  return found;
}

function report({ state, spec: { primary } }: OwnerDeps, orphans: readonly Child[]): void {
  const owner = primary ? describe(primary, state.key) : `key ${state.key.name}`;
  state.observer.foundOrphans(orphans.map(({ kind, child }) => ({ object: describe(kind, child.metadata), owner })));
}
