import { formatSelector, matchesSelector, nameSelector, ownNamespace } from "../../api/src/index.ts";
import type { Kind, KubeObject, ObjectKey } from "../../api/src/index.ts";
import type { Reader } from "../../cache/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import type { ListQuery } from "./context.ts";
import { describe, encodeKey } from "./keys.ts";
import { Stale } from "./outcome.ts";
import { isSameKind } from "./plan.ts";
import type { Relation } from "./plan.ts";
import type { Run } from "./run.ts";
import { bySameName } from "./triggers.ts";
import type { Target } from "./triggers.ts";

export function relationsTo({ services }: Run, kind: Kind): Relation[] {
  return services.plan.relations.filter(({ read }) => isSameKind(read.kind, kind));
}

/** Where a kind is looked for when no namespace is given: where all its declarations point, else beside the key. */
export function defaultNamespace(run: Run, kind: Kind, relations: readonly Relation[]): string | undefined {
  if (kind.scope === "Cluster") return undefined;
  const named = relations[0]?.read.namespace;
  if (named === undefined || relations.some(({ read }) => read.namespace !== named)) return run.key.namespace;
  return named === ownNamespace ? run.services.context.operator.namespace : named;
}

/** Reads an object. The dependency comes first, so that no change can fall between the two. */
export async function get(run: Run, kind: Kind, target: Target): Promise<KubeObject | undefined> {
  const relations = relationsTo(run, kind);
  const reader = readerFor(run, kind, relations);
  const { namespace = defaultNamespace(run, kind, relations), name } =
    typeof target === "string" ? { name: target } : target;
  const key = kind.scope === "Cluster" ? { name } : { namespace, name };
  const undo = run.services.dependencies.onObject(run.id, kind, key);
  run.undos.push(undo);
  const object = await reader.get(kind, key, run.callSignal);
  // Where the mapper wakes the key anyway, a dependency would only keep every name that has ever existed in memory.
  const mapped = ({ map, on }: Relation): boolean => map === bySameName && !(on && object);
  if (relations.length > 0 && relations.every(mapped) && encodeKey(key) === run.id) {
    run.undos.splice(run.undos.lastIndexOf(undo), 1);
    undo();
  }
  run.note("reads", object ? describe(kind, key) : `${describe(kind, key)} (absent)`);
  if (!object) run.doubts.push(() => confirmAbsent(run, kind, key, relations));
  return object;
}

export async function list(run: Run, kind: Kind, { allNamespaces, ...terms }: ListQuery = {}): Promise<KubeObject[]> {
  const relations = relationsTo(run, kind);
  const reader = readerFor(run, kind, relations);
  const namespace = allNamespaces ? undefined : (terms.namespace ?? defaultNamespace(run, kind, relations));
  const query = { ...terms, namespace: kind.scope === "Cluster" ? undefined : namespace };
  run.undos.push(run.services.dependencies.onList(run.id, kind, query));
  const objects = await reader.list(kind, query, run.callSignal);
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

async function confirmAbsent(run: Run, kind: Kind, key: ObjectKey, relations: readonly Relation[]): Promise<void> {
  const live = await run.services.context.client.get(kind, key, { metadataOnly: true }).catch((error: unknown) => {
    if (!isApiError(error, "NotServed")) throw error;
  });
  if (!live) return;
  // What a declaration filters out is absent as far as this controller is concerned.
  const shard = run.services.context.operator.watchLabelSelector;
  const { labels } = live.metadata;
  const inScope = async ({ read }: Relation): Promise<boolean> => {
    if (!matchesSelector(read.labelSelector ?? {}, labels)) return false;
    if (read.sharded && !matchesSelector(shard ?? {}, labels)) return false;
    if (!read.fieldSelector) return true;
    // Only the server can judge a field selector. What is never cached has just been judged.
    if (read.cache === "none" || (read.names && !read.names.includes(key.name))) return false;
    const fieldSelector = `${nameSelector(key.name)},${read.fieldSelector}`;
    const options = { namespace: key.namespace, fieldSelector, metadataOnly: true };
    return (await run.services.context.client.list(kind, options)).items.length > 0;
  };
  if (relations.length === 0 || (await Promise.all(relations.map(inScope))).includes(true)) {
    throw new Stale(`${describe(kind, key)} exists, though the cache does not show it yet, so nothing was deleted`);
  }
}
