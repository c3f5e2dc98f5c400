// Children that the garbage collector cannot be left with, since they have no owner reference.
import { controllerOf } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { describe } from "../types/keys.ts";
import { madeAsAnnotation } from "../types/marks.ts";
import { waiting } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { OwnerDeps } from "./ownership.ts";
import { getLiveOwner, propagationOf } from "./propagation.ts";

/**
 * How often a terminating child is looked for when the cache does not show it, so that no change will tell of its end.
 */
const unwatchedMs = 10_000;

/** Deletes the children of a terminating owner that have no reference to it, unless it was deleted with `orphan`. */
export async function deleteUnreferencedChildren(deps: OwnerDeps, object: KubeObject): Promise<Outcome | undefined> {
  const { state, spec, access, writer, ownership } = deps;
  const watches = spec.watches.filter(({ noOwnerReference }) => noOwnerReference);
  if (watches.length === 0) return undefined;
  const propagation = propagationOf(await getLiveOwner(deps, object));
  if (propagation === "orphan") return undefined;
  const { appliers, keys } = ownership;
  const shouldDelete = (child: KubeObject): boolean => {
    const { labels, annotations } = child.metadata;
    if (controllerOf(child) || !ownership.isOriginal(child)) return false;
    const named = ownership.wasMadeFor(ownership.owner(state.key, object), child);
    if ((labels?.[keys.uidLabel] ?? (named && object.metadata.uid)) !== object.metadata.uid) return false;
    // That mark is made only after the witness, which someone has therefore erased.
    if (propagation === "unknown" && annotations?.[madeAsAnnotation] !== undefined) return false;
    // Another controller's child is its own to delete, after its own clean-up.
    return appliers.digestOf(child) !== undefined || !appliers.peersOf(child).some((peer) => appliers.isSibling(peer));
  };
  const terminating: string[] = [];
  for (const watch of watches) {
    const { kind } = watch.read;
    const cache = access.owned.find((each) => each.read === watch.read);
    const unlabelled = cache
      ?.unsettled(state.queueKey)
      .filter(({ metadata }) => metadata.labels?.[keys.uidLabel] === undefined);
    const labelled = await access.listChildren(watch, state.key, { [keys.uidLabel]: object.metadata.uid });
    for (const child of [...labelled, ...(unlabelled ?? [])].filter(shouldDelete)) {
      if (await writer.deleteChild(kind, child, shouldDelete)) continue;
      terminating.push(describe(kind, child.metadata));
      if (!cache?.informer.get(child.metadata)) state.requeueWithin(unwatchedMs);
    }
  }
  if (terminating.length === 0) return undefined;
  const more = terminating.length > 1 ? ` and ${terminating.length - 1} more` : "";
  return waiting("Deleting", `Waiting for ${terminating[0]}${more} to go`);
}
