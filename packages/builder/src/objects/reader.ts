// Tracked reads. Each is recorded twice: as a dependency, so that a change enqueues the key, and in the read set, so
// that no delete or overwrite rests on it unchecked. The dependency comes first, so that no change falls between.
import { deepFreeze, developerError, formatSelector } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import { matchesQuery } from "@keelson/cache";
import { watchesOf } from "../spec/spec.ts";
import type { ControllerSpec, WatchSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import type { Dependencies } from "../triggers/dependencies.ts";
import type { OwnerLookup } from "../triggers/watches.ts";
import type { ListQuery } from "../types/context.ts";
import { describe, encodeKey } from "../types/keys.ts";
import type { Target } from "../types/triggers.ts";
import { ignoreNotServed } from "./access.ts";
import type { ReconcileReader, ObjectAccess } from "./access.ts";

/** What a tracked read takes. */
export interface ReadDeps {
  readonly state: ReconcileState;
  readonly spec: ControllerSpec;
  readonly access: ObjectAccess;
  readonly ownership: OwnerLookup;
  readonly dependencies: Dependencies;
}

/** `ctx.get`. */
export async function getTracked(deps: ReadDeps, kind: Kind, target: Target): Promise<KubeObject | undefined> {
  const { state, spec, dependencies } = deps;
  const watches = watchesOf(spec, kind);
  const reader = readerFor(deps, kind, watches);
  const given = typeof target === "string" ? { name: target } : target;
  const { namespace = state.defaultNamespace(kind, watches), name }: ObjectKey = given;
  const key = kind.scope === "Cluster" ? { name } : { namespace, name };
  const unsubscribe = dependencies.onObject(state.queueKey, kind, key);
  state.subscriptions.push(unsubscribe);
  const owned = watches.some(({ role }) => role === "owns");
  const getLive = (): Promise<KubeObject | undefined> =>
    owned ? getOwned(deps, kind, key, reader) : reader.live.get(kind, key, state.callSignal);
  let object = state.readSet.live ? undefined : await reader.get(kind, key, state.callSignal);
  if (state.readSet.live || (owned && !object)) object = await getLive();
  // Where the mapper enqueues the key anyway, a dependency would only keep every name that has ever existed in memory.
  const mapped = ({ map, on }: WatchSpec): boolean => map?.targets === "sameName" && !(on && object);
  if (watches.length > 0 && watches.every(mapped) && encodeKey(key) === state.queueKey) {
    state.subscriptions.splice(state.subscriptions.lastIndexOf(unsubscribe), 1);
    unsubscribe();
  }
  state.observer.read(object ? describe(kind, key) : `${describe(kind, key)} (absent)`);
  state.readSet.recordGet(kind, key, object, getLive);
  return object;
}

/** `ctx.list`. */
export async function listTracked(deps: ReadDeps, kind: Kind, given: ListQuery = {}): Promise<KubeObject[]> {
  const { state, spec, dependencies } = deps;
  const { allNamespaces, ...terms } = given;
  const watches = watchesOf(spec, kind);
  const reader = readerFor(deps, kind, watches);
  const namespace = allNamespaces ? undefined : (terms.namespace ?? state.defaultNamespace(kind, watches));
  const query = { ...terms, namespace: kind.scope === "Cluster" ? undefined : namespace };
  // A change to a kind of which only metadata is kept cannot be put to an index, so any within the other terms counts.
  const unindexed = query.index && watches.some(({ read }) => read.cache === "metadata");
  state.subscriptions.push(
    dependencies.onList(state.queueKey, kind, unindexed ? { ...query, index: undefined } : query),
  );
  const objects = await (state.readSet.live ? reader.live : reader).list(kind, query, state.callSignal);
  for (const key of state.readSet.revealed(kind)) {
    const hidden = !objects.some(({ metadata }) => encodeKey(metadata) === encodeKey(key));
    const object = hidden ? await getOwned(deps, kind, key, reader) : undefined;
    if (object && matchesQuery(query, object)) objects.push(object);
  }
  state.readSet.recordList(kind, objects, {
    matches: (object) => matchesQuery(query, object),
    live: () => reader.live.list(kind, query, state.callSignal),
  });
  const where = query.namespace === undefined ? "" : ` in ${query.namespace}`;
  const which = query.labelSelector === undefined ? "" : ` with ${formatSelector(query.labelSelector)}`;
  state.observer.read(`${kind.plural}${where}${which} (${objects.length})`);
  return objects;
}

function readerFor({ state, spec, access }: ReadDeps, kind: Kind, watches: readonly WatchSpec[]): ReconcileReader {
  if (watches.length > 0) return access.reader;
  if (spec.permits.length === 0 || !("dynamic" in kind)) {
    throw developerError(
      new Error(`Controller ${spec.name} may not read ${kind.kind}: add .reads(${kind.kind}) to it`),
      `The operator may not read ${kind.plural}`,
    );
  }
  const { reader, unsubscribe } = access.dynamic.acquire(kind, state.enqueuer(`the watch of ${kind.plural} began`));
  state.subscriptions.push(unsubscribe);
  return reader;
}

/**
 * Asks the server for an object of an owned kind. A reconcile that misses its child would make it anew, so neither a
 * lagging watch nor a selector may hide one.
 */
async function getOwned(
  { state, spec, access, ownership }: ReadDeps,
  kind: Kind,
  key: ObjectKey,
  reader: ReconcileReader,
): Promise<KubeObject | undefined> {
  const selective = watchesOf(spec, kind).some(
    ({ read }) => read.labelSelector || read.fieldSelector || (read.sharded && state.env.operator.watchLabelSelector),
  );
  if (!selective) return reader.live.get(kind, key, state.callSignal);
  const stored = await access.getLive(kind, key, state.callSignal).catch(ignoreNotServed);
  if (!stored) return undefined;
  const selected = await reader.live.get(kind, key, state.callSignal);
  const wanted = ownership.ownerKeyOf(stored) === state.queueKey || state.readSet.hasRevealed(kind, key);
  return selected ?? (wanted ? deepFreeze(stored) : undefined);
}
