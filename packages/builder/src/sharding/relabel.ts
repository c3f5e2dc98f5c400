// Children carry their owner's shard labels, and move with it.
import { findCondition } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { patch } from "../objects/patch.ts";
import type { Run } from "../state/state.ts";
import { conditionsOf, statusOf } from "../status/draft.ts";
import { liveChildren, unlessNotServed } from "../ownership/gc.ts";

/** In a shard, sends the cached children of a key whose object has left to wherever that now is. */
export async function sendAfterOwner(run: Run): Promise<void> {
  const { plan, watches, ownership, context } = run.services;
  if (ownership.shardLabels.length === 0 || !plan.primary || !watches.primary?.covers(run.key)) return;
  const left = watches.all.flatMap(({ informer, byOwner }) =>
    (byOwner ? informer.list({ index: [byOwner, run.id] }) : []).map((child) => ({ kind: informer.kind, child })),
  );
  if (left.length === 0) return;
  const owner = await context.client.get(plan.primary, run.key, { metadataOnly: true }).catch(unlessNotServed);
  if (owner) for (const { kind, child } of left) await follow(run, kind, child, owner);
}

/** In a shard, brings in the children of an object that may have come from another, before its first run here. */
export async function gather(run: Run, owner: KubeObject, atStart: boolean): Promise<void> {
  const { plan, watches, gathered } = run.services;
  const { uid } = owner.metadata;
  if (gathered.get(run.id) === uid) return;
  const type = plan.reports?.type;
  const neverRan = type !== undefined && !findCondition(conditionsOf(statusOf(owner)), type);
  const settled =
    atStart &&
    watches.all.some(({ informer, byOwner }) => byOwner && informer.list({ index: [byOwner, run.id] }).length > 0);
  if (!neverRan && !settled) {
    for (const watch of watches.all.filter(({ role }) => role === "owns")) {
      const children = await liveChildren(run, watch, owner);
      for (const child of children) await follow(run, watch.read.kind, child, owner);
      // One that the other shard relabelled a moment ago may still be on its way.
      if (children.some(({ metadata }) => !watch.informer.get(metadata))) await watch.informer.catchUp(run.signal);
    }
  }
  gathered.set(run.id, uid);
}

/** Gives a child its owner's shard labels. */
async function follow(run: Run, kind: Kind, child: KubeObject, owner: KubeObject): Promise<KubeObject | undefined> {
  const { ownership } = run.services;
  return patch(run, kind, child, (current) => {
    if (ownership.controllerUid(current) !== owner.metadata.uid) return undefined;
    const labels = ownership.shardLabels
      .filter((label) => current.metadata.labels?.[label] !== owner.metadata.labels?.[label])
      .map((label) => [label, owner.metadata.labels?.[label] ?? null]);
    return labels.length > 0 ? { metadata: { labels: Object.fromEntries(labels) } } : undefined;
  });
}
