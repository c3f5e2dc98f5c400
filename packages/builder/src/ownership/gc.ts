// Children that the garbage collector cannot be left with, since they have no owner reference.
import { controllerOf, nameSelector, ownNamespace } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { isAbsentNamespace } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import { madeAsAnnotation } from "./ownership.ts";
import { describe } from "../types/keys.ts";
import { waiting } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { ownsByLabel } from "../spec/spec.ts";
import type { Relation } from "../spec/spec.ts";
import { liveOwner, propagationOf } from "./propagation.ts";
import type { Run } from "../state/state.ts";
import { removeChild } from "../objects/writer.ts";

/** How often a lingering child is looked for when the cache does not show it, so that no change will tell of its end. */
const unwatchedMs = 10_000;

/** Deletes the children of a terminating owner that have no reference to it, unless it was deleted with `orphan`. */
export async function deleteDependents(run: Run, object: KubeObject): Promise<Outcome | undefined> {
  const { plan, ownership, watches } = run.services;
  const relations = plan.relations.filter((each) => ownsByLabel(plan, each));
  if (relations.length === 0) return undefined;
  const propagation = propagationOf(await liveOwner(run, object));
  if (propagation === "orphan") return undefined;
  const { appliers, keys } = ownership;
  const doomed = (child: KubeObject): boolean => {
    const { labels, annotations } = child.metadata;
    if (controllerOf(child) || !ownership.isOriginal(child)) return false;
    const named = ownership.wasMadeFor(ownership.owner(run.key, object), child);
    if ((labels?.[keys.uidLabel] ?? (named && object.metadata.uid)) !== object.metadata.uid) return false;
    // That mark is made only after the witness, which someone has therefore erased.
    if (propagation === "unknown" && annotations?.[madeAsAnnotation] !== undefined) return false;
    // Another controller's child is its own to delete, after its own clean-up.
    return appliers.digestOf(child) !== undefined || !appliers.peersOf(child).some((peer) => appliers.isSibling(peer));
  };
  const lingering: string[] = [];
  for (const relation of relations) {
    const { kind } = relation.read;
    const watch = watches.all.find(({ read }) => read === relation.read);
    const unlabelled = (watch?.informer.list({ index: [watch.byOwner!, run.id] }) ?? []).filter(
      ({ metadata }) => metadata.labels?.[keys.uidLabel] === undefined,
    );
    for (const child of [...(await liveChildren(run, relation, object)), ...unlabelled].filter(doomed)) {
      if (await removeChild(run, kind, child, doomed)) continue;
      lingering.push(describe(kind, child.metadata));
      if (!watch?.informer.get(child.metadata)) run.requeueWithin(unwatchedMs);
    }
  }
  if (lingering.length === 0) return undefined;
  const more = lingering.length > 1 ? ` and ${lingering.length - 1} more` : "";
  return waiting("Deleting", `Waiting for ${lingering[0]}${more} to go`);
}

/** The objects that carry an owner's uid. */
export function liveChildren(run: Run, relation: Relation, owner: KubeObject): Promise<KubeObject[]> {
  return listLive(run, relation, { [run.services.ownership.keys.uidLabel]: owner.metadata.uid });
}

/** Asks the server, in every shard, since a cache's silence is no proof that a child does not exist. */
export async function listLive(
  run: Run,
  relation: Relation,
  matchLabels: Record<string, string>,
): Promise<KubeObject[]> {
  const { plan, context } = run.services;
  const { kind, namespace, names } = relation.read;
  const { watchNamespaces } = context.operator;
  let namespaces: readonly (string | undefined)[] = watchNamespaces.length > 0 ? watchNamespaces : [undefined];
  if (kind.scope === "Cluster") namespaces = [undefined];
  else if (namespace !== undefined) namespaces = [namespace === ownNamespace ? context.operator.namespace : namespace];
  else if (run.key.namespace !== undefined && !ownsByLabel(plan, relation)) namespaces = [run.key.namespace];
  const lists = namespaces.flatMap((each) =>
    (names ?? [undefined]).map(async (name) => {
      const options = { namespace: each, labelSelector: { matchLabels }, fieldSelector: name && nameSelector(name) };
      const list = await context.client.list(kind, options).catch(async (error: unknown) => {
        if (!(await isAbsentNamespace(context.client, each, error))) unlessNotServed(error);
      });
      return list?.items ?? [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

export function unlessNotServed(error: unknown): undefined {
  if (!isApiError(error, "NotServed")) throw error;
}
