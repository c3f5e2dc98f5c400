import { deepFreeze, formatSelector, ownNamespace } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import { matchesQuery } from "@keelson/cache";
import type { Reader } from "@keelson/cache";
import type { ListQuery } from "../types/context.ts";
import { unlessNotServed } from "../ownership/gc.ts";
import { describe, encodeKey } from "../types/keys.ts";
import { isSameKind } from "../spec/spec.ts";
import type { Relation } from "../spec/spec.ts";
import type { Run } from "../state/state.ts";
import { bySameName } from "../triggers/mappers.ts";
import type { Target } from "../triggers/mappers.ts";

export function relationsTo({ services }: Run, kind: Kind): Relation[] {
  return services.plan.relations.filter(({ read }) => isSameKind(read.kind, kind));
}

/** Where a kind is looked for when no namespace is given: where all its declarations point, else beside the key. */
export function defaultNamespace(
  run: Run,
  kind: Kind,
  declarations: readonly { readonly namespace?: string }[],
): string | undefined {
  if (kind.scope === "Cluster") return undefined;
  const named = declarations[0]?.namespace;
  if (named === undefined || declarations.some(({ namespace }) => namespace !== named)) return run.key.namespace;
  return named === ownNamespace ? run.services.context.operator.namespace : named;
}

/** Reads an object. The dependency comes first, so that no change can fall between the two. */
export async function get(run: Run, kind: Kind, target: Target): Promise<KubeObject | undefined> {
  const relations = relationsTo(run, kind);
  const reader = readerFor(run, kind, relations);
  const {
    namespace = defaultNamespace(
      run,
      kind,
      relations.map(({ read }) => read),
    ),
    name,
  } = typeof target === "string" ? { name: target } : target;
  const key = kind.scope === "Cluster" ? { name } : { namespace, name };
  const undo = run.services.dependencies.onObject(run.id, kind, key);
  run.undos.push(undo);
  const owned = relations.some(({ role }) => role === "owns");
  const getLive = (): Promise<KubeObject | undefined> =>
    owned ? getOwned(run, kind, key, reader) : reader.live.get(kind, key, run.callSignal);
  let object = run.readSet.live ? undefined : await reader.get(kind, key, run.callSignal);
  if (run.readSet.live || (owned && !object)) object = await getLive();
  // Where the mapper wakes the key anyway, a dependency would only keep every name that has ever existed in memory.
  const mapped = ({ map, on }: Relation): boolean => map === bySameName && !(on && object);
  if (relations.length > 0 && relations.every(mapped) && encodeKey(key) === run.id) {
    run.undos.splice(run.undos.lastIndexOf(undo), 1);
    undo();
  }
  run.note("reads", object ? describe(kind, key) : `${describe(kind, key)} (absent)`);
  run.readSet.got(kind, key, object, getLive);
  return object;
}

export async function list(run: Run, kind: Kind, { allNamespaces, ...terms }: ListQuery = {}): Promise<KubeObject[]> {
  const relations = relationsTo(run, kind);
  const reader = readerFor(run, kind, relations);
  const namespace = allNamespaces
    ? undefined
    : (terms.namespace ??
      defaultNamespace(
        run,
        kind,
        relations.map(({ read }) => read),
      ));
  const query = { ...terms, namespace: kind.scope === "Cluster" ? undefined : namespace };
  // A change to a kind of which only metadata is kept cannot be put to an index, so any within the other terms counts.
  const blind = query.index && relations.some(({ read }) => read.cache === "metadata");
  run.undos.push(run.services.dependencies.onList(run.id, kind, blind ? { ...query, index: undefined } : query));
  const objects = await (run.readSet.live ? reader.live : reader).list(kind, query, run.callSignal);
  for (const key of run.readSet.revealed(kind)) {
    const hidden = !objects.some(({ metadata }) => encodeKey(metadata) === encodeKey(key));
    const object = hidden ? await getOwned(run, kind, key, reader) : undefined;
    if (object && matchesQuery(query, object)) objects.push(object);
  }
  run.readSet.listed(kind, objects, {
    matches: (object) => matchesQuery(query, object),
    live: () => reader.live.list(kind, query, run.callSignal),
  });
  const where = query.namespace === undefined ? "" : ` in ${query.namespace}`;
  const which = query.labelSelector === undefined ? "" : ` with ${formatSelector(query.labelSelector)}`;
  run.note("reads", `${kind.plural}${where}${which} (${objects.length})`);
  return objects;
}

function readerFor(run: Run, kind: Kind, relations: readonly Relation[]): Omit<Reader, "release"> {
  const { plan, context, foundKinds } = run.services;
  if (relations.length > 0) return context.reader;
  if (plan.permits.length === 0 || !("dynamic" in kind)) {
    throw new Error(`Controller ${plan.name} may not read ${kind.kind}: add .reads(${kind.kind}) to it`);
  }
  const { reader, undo } = foundKinds.hold(kind, run.waker(`the watch of ${kind.plural} began`));
  run.undos.push(undo);
  return reader;
}

/**
 * Asks the server for an object of an owned kind. A run that misses its child would make it anew, so neither a lagging
 * watch nor a selector may hide one.
 */
async function getOwned(
  run: Run,
  kind: Kind,
  key: ObjectKey,
  reader: Pick<Reader, "live">,
): Promise<KubeObject | undefined> {
  const { context, ownership } = run.services;
  const selective = relationsTo(run, kind).some(
    ({ read }) => read.labelSelector || read.fieldSelector || (read.sharded && context.operator.watchLabelSelector),
  );
  if (!selective) return reader.live.get(kind, key, run.callSignal);
  const stored = await context.client.get(kind, key, { signal: run.callSignal }).catch(unlessNotServed);
  if (!stored) return undefined;
  const selected = await reader.live.get(kind, key, run.callSignal);
  const wanted = ownership.ownerKeyOf(stored) === run.id || run.readSet.hasRevealed(kind, key);
  return selected ?? (wanted ? deepFreeze(stored) : undefined);
}
