// Children carry their owner's shard labels, and move with it.
import { findCondition } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { ignoreNotServed } from "../objects/access.ts";
import type { OwnerDeps } from "../ownership/ownership.ts";
import { unsettledChildren } from "../ownership/reclaim.ts";
import type { Child } from "../ownership/reclaim.ts";
import { conditionsOf, statusOf } from "../status/draft.ts";

/** Sends the cached children of a key whose object has left to wherever that now is. */
export async function moveChildrenAway(deps: OwnerDeps): Promise<void> {
  const { state, spec, access } = deps;
  if (!spec.primary || !access.primary?.covers(state.key)) return;
  const left = unsettledChildren(access, state.queueKey);
  if (left.length === 0) return;
  const owner = await access.getMetadata(spec.primary, state.key).catch(ignoreNotServed);
  if (owner) for (const child of left) await copyShardLabels(deps, child, owner);
}

/** Brings in the children of an object that may have come from another shard, before its first reconcile here. */
export async function moveChildrenHere(deps: OwnerDeps, owner: KubeObject): Promise<void> {
  const { state, spec, access, ownership } = deps;
  const type = spec.reports?.type;
  const neverReconciled = type !== undefined && !findCondition(conditionsOf(statusOf(owner)), type);
  const alreadyHere = state.priority === "low" && unsettledChildren(access, state.queueKey).length > 0;
  if (neverReconciled || alreadyHere) return;
  for (const watch of access.owned) {
    const children = await access.listChildren(watch, state.key, {
      [ownership.keys.uidLabel]: owner.metadata.uid,
    });
    for (const child of children) await copyShardLabels(deps, { kind: watch.read.kind, child }, owner);
    // One that the other shard relabelled a moment ago may still be on its way.
    if (children.some(({ metadata }) => !watch.informer.get(metadata))) await watch.informer.catchUp(state.signal);
  }
}

async function copyShardLabels(deps: OwnerDeps, { kind, child }: Child, owner: KubeObject): Promise<void> {
  const { writer, ownership } = deps;
  await writer.patch(kind, child, (current) => {
    if (ownership.controllerUid(current) !== owner.metadata.uid) return undefined;
    const labels = ownership.shardLabels
      .filter((label) => current.metadata.labels?.[label] !== owner.metadata.labels?.[label])
      .map((label) => [label, owner.metadata.labels?.[label] ?? null]);
    return labels.length > 0 ? { metadata: { labels: Object.fromEntries(labels) } } : undefined;
  });
}
