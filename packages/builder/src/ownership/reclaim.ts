// Takes back children that a restore, an orphaning delete or another tool has cut off from their owner.
import { controllerOf, ownerReference } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import { appliedByAnnotation } from "./appliers.ts";
import { listLive, unlessNotServed } from "./gc.ts";
import { describe } from "../types/keys.ts";
import { keyLabel, madeAsAnnotation } from "./ownership.ts";
import type { Owner } from "./ownership.ts";
import { patch } from "../objects/patch.ts";
import { ensureWitness, liveOwner } from "./propagation.ts";
import { idOf } from "../state/read-set.ts";
import type { Run } from "../state/state.ts";

interface Child {
  readonly kind: Kind;
  readonly child: KubeObject;
}

/** Before the user's function: gives a live owner control of the children that name it, and mends their marks. */
export async function reclaimChildren(run: Run, owner: Owner): Promise<void> {
  const { ownership, watches } = run.services;
  const found = filedUnderKey(run);
  if (run.readSet.live) {
    for (const watch of watches.all.filter(({ role }) => role === "owns")) {
      const children = await listLive(run, watch, { [keyLabel]: ownership.keyDigest(owner) });
      found.push(...children.map((child) => ({ kind: watch.read.kind, child })));
    }
  }
  if (found.length === 0) return run.services.orphans.set(run.id, []);
  const left: Child[] = [];
  for (const { kind, child } of new Map(found.map((each) => [idOf(each.kind, each.child.metadata), each])).values()) {
    const controlled = ownership.controls(owner, child);
    if (controlled ? ownership.isMarked(child) || !ownership.hasSomeMark(child) : !ownership.wasMadeFor(owner, child))
      continue;
    if (await isProvenOurs(run, owner, { kind, child })) await takeBack(run, owner, kind, child);
    else if (!controlled) left.push({ kind, child });
  }
  report(run, left);
}

/** For a key that has no object in the cache: reports the children that name it, unless it is only out of sight. */
export async function reportOrphans(run: Run): Promise<void> {
  const { plan, watches, context, ownership } = run.services;
  const orphans = filedUnderKey(run).filter(
    ({ child }) => !controllerOf(child) && !child.metadata.deletionTimestamp && !ownership.isCopy(child),
  );
  if (orphans.length === 0 || !plan.primary || !watches.primary?.covers(run.key)) return report(run, []);
  // A version that is not served says nothing of its objects, which may live on in another.
  const absent = await context.client
    .get(plan.primary, run.key, { metadataOnly: true })
    .then((owner) => !owner, unlessNotServed);
  report(run, absent ? orphans : []);
}

/**
 * Whether a run that names this very object may take it without `adopt`. Naming it is evidence in itself, so this also
 * holds for a child whose marks tell only that its owner is gone, or only the name of a controller that is.
 */
export function canReclaimByName(run: Run, owner: Owner, child: KubeObject): boolean {
  const { ownership, watches, plan } = run.services;
  const { appliers, keys } = ownership;
  if (ownership.wasMadeFor(owner, child)) return true;
  const annotations = child.metadata.annotations ?? {};
  if (!plan.primary) {
    const renamed = appliers.formerNames(child).includes(annotations[keys.kindAnnotation] ?? "");
    return renamed && !ownership.isCopy(child) && ownership.canAdopt(owner, child);
  }
  const uid = ownership.formerUid(child);
  if (uid === undefined || uid === owner.uid) return uid !== undefined;
  const applier = annotations[appliedByAnnotation];
  if (applier !== undefined && appliers.digestOf(child) === undefined && !appliers.isRetired(applier)) return false;
  for (const other of watches.primary!.values()) if (other.metadata.uid === uid) return false;
  return true;
}

/** Takes back a child that the run named, and with it those that share its former owner's uid and tell no more. */
export async function reclaimByName(
  run: Run,
  owner: Owner,
  kind: Kind,
  child: KubeObject,
): Promise<KubeObject | undefined> {
  const { ownership, watches } = run.services;
  const uid = ownership.formerUid(child);
  const siblings: Child[] = [];
  for (const watch of uid === undefined || uid === owner.uid ? [] : watches.all.filter(({ role }) => role === "owns")) {
    for (const sibling of await listLive(run, watch, { [ownership.keys.uidLabel]: uid! })) {
      const near =
        sibling.metadata.namespace === child.metadata.namespace && sibling.metadata.uid !== child.metadata.uid;
      if (near && canReclaimByName(run, owner, sibling)) siblings.push({ kind: watch.read.kind, child: sibling });
    }
  }
  // The named child goes last, since it is all that ties the others to this owner.
  const taken = [];
  for (const each of [...siblings, { kind, child }]) taken.push(await takeBack(run, owner, each.kind, each.child));
  for (const [at, each] of siblings.entries())
    if (taken[at]) run.readSet.check(each.kind, each.child.metadata, taken[at]);
  return taken.at(-1);
}

/**
 * Throws unless the owner is still there and not being deleted. A reference to one that is would have the garbage
 * collector delete the child. It is asked after the child was read, whose version then guards the write.
 */
export async function confirmOwnerIsLive(run: Run, { object }: Owner): Promise<void> {
  if (object && (await liveOwner(run, object)).metadata.deletionTimestamp) {
    run.readSet.refute(`its ${object.kind} is being deleted`);
  }
}

/** Gives the child as it now is, or `undefined` if it is gone. */
async function takeBack(run: Run, owner: Owner, kind: Kind, child: KubeObject): Promise<KubeObject | undefined> {
  const { ownership } = run.services;
  const referenced = ownership.needsReference(owner, child);
  if (owner.object && !referenced) await ensureWitness(run, owner.object);
  const controlled = ownership.controls(owner, child);
  if (!controlled) await confirmOwnerIsLive(run, owner);
  const { labels, annotations } = ownership.provenance(owner, kind, child.metadata);
  const marksOf = ({ metadata }: KubeObject): string =>
    JSON.stringify([metadata.ownerReferences, metadata.labels, metadata.annotations?.[ownership.keys.keyAnnotation]]);
  const taken = await patch(run, kind, child, (current): Fields => {
    if (marksOf(current) !== marksOf(child)) run.readSet.refute(`${describe(kind, child.metadata)} has changed hands`);
    const others = (current.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid);
    const reference = referenced && !controlled && ownerReference(owner.object!, { controller: true });
    return {
      metadata: {
        labels: { ...labels, [ownership.keys.uidLabel]: owner.uid },
        annotations,
        ...(reference && { ownerReferences: [reference, ...others] }),
      },
    };
  });
  run.services.orphans.delete(ownership.ownerKeyOf(child) ?? run.id, describe(kind, child.metadata));
  if (taken && !controlled)
    run.log.info(`Took back ${describe(kind, child.metadata)}, which was made for an owner of this name`);
  return taken;
}

/** Whether a child that names this owner is known to be no copy of one. */
async function isProvenOurs(run: Run, owner: Owner, { kind, child }: Child): Promise<boolean> {
  const { ownership, context } = run.services;
  if (ownership.isOriginal(child)) return true;
  const { annotations = {}, name } = child.metadata;
  // One that was applied is taken back when it is applied again.
  if (annotations[madeAsAnnotation] ?? annotations[appliedByAnnotation]) return false;
  const live = await context.client.get(kind, child.metadata, { metadataOnly: true, signal: run.callSignal });
  if (live?.metadata.uid !== child.metadata.uid) return false;
  if (ownership.isOriginal(live)) return true;
  // A restore leaves no field manager of ours. What speaks for it then is another uid, and no namesake elsewhere.
  const namesakes = filedUnderKey(run).filter((each) => each.kind === kind && each.child.metadata.name === name);
  return ownership.controllerUid(child) !== owner.uid && namesakes.length === 1;
}

function filedUnderKey(run: Run): Child[] {
  return run.services.watches.all.flatMap(({ informer, byOwner }) =>
    (byOwner ? informer.list({ index: [byOwner, run.id] }) : []).map((child) => ({ kind: informer.kind, child })),
  );
}

function report(run: Run, orphans: readonly Child[]): void {
  const { plan, orphans: known } = run.services;
  const owner = plan.primary ? describe(plan.primary, run.key) : `key ${run.key.name}`;
  known.set(
    run.id,
    orphans.map(({ kind, child }) => ({ object: describe(kind, child.metadata), owner })),
  );
}
