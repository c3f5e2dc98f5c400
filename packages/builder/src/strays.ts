import { nameSelector, ownNamespace } from "../../api/src/index.ts";
import type { KubeObject } from "../../api/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import { describe } from "./keys.ts";
import { waiting } from "./outcome.ts";
import type { Outcome } from "./outcome.ts";
import { ownsByLabel } from "./plan.ts";
import type { Relation } from "./plan.ts";
import type { Run } from "./run.ts";
import { removeChild } from "./writes.ts";

// Children that the garbage collector cannot be left with: those without an owner reference.

/** How often a lingering child is looked for when the cache does not show it, so that no change will tell of its end. */
const unwatchedMs = 10_000;

/** Deletes the children of a terminating owner that have no reference to it. Waits while some linger. */
export async function cleanUp(run: Run, owner: KubeObject): Promise<Outcome | undefined> {
  const { plan, ownership, watches } = run.services;
  const doomed = (child: KubeObject): boolean =>
    ownership.mustCleanUp(child) && ownership.controllerUid(child) === owner.metadata.uid;
  const lingering: string[] = [];
  for (const relation of plan.relations.filter((each) => ownsByLabel(plan, each))) {
    const { kind } = relation.read;
    for (const child of (await liveChildren(run, relation, owner)).filter(doomed)) {
      if (await removeChild(run, kind, child, doomed)) continue;
      lingering.push(describe(kind, child.metadata));
      const watch = watches.all.find(({ read }) => read === relation.read);
      if (!watch?.informer.get(child.metadata)) run.requeueWithin(unwatchedMs);
    }
  }
  if (lingering.length === 0) return undefined;
  const more = lingering.length > 1 ? ` and ${lingering.length - 1} more` : "";
  return waiting("Deleting", `Waiting for ${lingering[0]}${more} to go`);
}

/**
 * Deals with cached children that name this key but not the object that it now has, if it has one. A live read tells
 * whether their owner is gone, or only out of sight.
 */
export async function sweep(run: Run, uid: string | undefined): Promise<void> {
  const { plan, watches, ownership, context } = run.services;
  const strays = watches.all.flatMap(({ informer, byOwner }) =>
    (byOwner ? informer.list({ index: [byOwner, run.id] }) : [])
      .filter((child) => ownership.controllerUid(child) !== uid)
      .filter((child) => ownership.mustCleanUp(child))
      .map((child) => ({ kind: informer.kind, child })),
  );
  if (strays.length === 0 || !plan.primary || !watches.primary?.covers(run.key)) return;
  let owner: KubeObject | undefined;
  try {
    owner = await context.client.get(plan.primary, run.key, { metadataOnly: true });
  } catch (error) {
    // A version that is not served says nothing of its objects, which may live on in another.
    return unlessNotServed(error);
  }
  const orphaned = (child: KubeObject): boolean =>
    ownership.mustCleanUp(child) &&
    ownership.ownerKeyOf(child) === run.id &&
    ownership.controllerUid(child) !== owner?.metadata.uid;
  for (const { kind, child } of strays) {
    // The run may have wanted that name, so it must hear when the child has gone.
    if (orphaned(child)) await removeChild(run, kind, child, orphaned, { echo: true });
  }
}

/** Asks the server, in every shard, since a cache's silence is no proof that a child does not exist. */
export async function liveChildren(run: Run, relation: Relation, owner: KubeObject): Promise<KubeObject[]> {
  const { plan, context, ownership } = run.services;
  const { kind, namespace, names } = relation.read;
  const { watchNamespaces } = context.operator;
  let namespaces: readonly (string | undefined)[] = watchNamespaces.length > 0 ? watchNamespaces : [undefined];
  if (kind.scope === "Cluster") namespaces = [undefined];
  else if (namespace !== undefined) namespaces = [namespace === ownNamespace ? context.operator.namespace : namespace];
  else if (run.key.namespace !== undefined && !ownsByLabel(plan, relation)) namespaces = [run.key.namespace];
  const labelSelector = { matchLabels: { [ownership.keys.uidLabel]: owner.metadata.uid } };
  const lists = namespaces.flatMap((each) =>
    (names ?? [undefined]).map(async (name) => {
      const fieldSelector = name && nameSelector(name);
      const options = { namespace: each, labelSelector, fieldSelector };
      return (await context.client.list(kind, options).catch(unlessNotServed))?.items ?? [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

export function unlessNotServed(error: unknown): undefined {
  if (!isApiError(error, "NotServed")) throw error;
}
