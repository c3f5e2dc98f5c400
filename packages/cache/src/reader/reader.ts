// Picks the declarations that cover a read, and leaves the read itself to their scope readers.
//
// - A read never starts a watch. What is not declared is an error that gives the line to add.
// - A read never waits for an informer to sync. It goes to the server while the informer is not synced or is failing,
//   and where memory may be older than one of this process's writes.
import { developerError, formatKey } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import type { InformerHandle } from "../informer/handle.ts";
import type { SharedInformer } from "../informer/informer.ts";
import { byKey, checkIndex } from "../scope/query.ts";
import { covers, describeScope, isSelective, overlaps } from "../scope/scope.ts";
import type { ScopeReader } from "./scope-reader.ts";
import type { Query, Reader } from "../types.ts";

/** Reads what any of its declarations covers, and refuses the rest. */
export class DeclaredReader implements Reader {
  readonly #readers: ReadonlyMap<string, readonly ScopeReader[]>;
  readonly #handles: readonly InformerHandle[];
  #released = false;

  constructor(readers: readonly ScopeReader[], handles: readonly InformerHandle[]) {
    this.#readers = Map.groupBy(
      readers.toSorted((a, b) => rank(a) - rank(b)),
      ({ scope }) => idOf(scope.kind),
    );
    this.#handles = handles;
  }

  readonly live: Pick<Reader, "get" | "list"> = {
    get: (kind, key, signal) => this.#get(kind, key, true, signal),
    list: (kind, query = {}, signal) => this.#list(kind, query, true, signal),
  };

  get<K extends Kind>(kind: K, key: ObjectKey, signal?: AbortSignal): Promise<ObjectOf<K> | undefined> {
    return this.#get(kind, key, false, signal);
  }

  list<K extends Kind>(kind: K, query: Query<ObjectOf<K>> = {}, signal?: AbortSignal): Promise<ObjectOf<K>[]> {
    return this.#list(kind, query, false, signal);
  }

  async #get(kind: Kind, key: ObjectKey, live: boolean, signal?: AbortSignal): Promise<KubeObject | undefined> {
    signal?.throwIfAborted();
    const declared = this.#declared(kind);
    if (kind.scope === "Namespaced" && !key.namespace) {
      throw developerError(
        new TypeError(`Cannot read ${kind.kind} ${key.name}: the kind is namespaced, so give a namespace.`),
        `The operator looked for ${kind.kind} ${key.name} without a namespace`,
      );
    }
    let covered = false;
    for (const reader of declared) {
      if (!covers(reader.scope, key)) continue;
      covered = true;
      const object = await reader.get(key, live, signal);
      if (object || !isSelective(reader.scope)) return object;
    }
    if (covered) return undefined;
    throw outOfScopeError(kind, declared, `${kind.kind} ${formatKey(key)}`, key);
  }

  async #list(kind: Kind, given: Query, live: boolean, signal?: AbortSignal): Promise<KubeObject[]> {
    signal?.throwIfAborted();
    const declared = this.#declared(kind);
    const namespace = kind.scope === "Cluster" ? undefined : given.namespace || undefined;
    const query: Query = { ...given, namespace };
    checkIndex(kind, query);
    const overlapping = declared.filter(({ scope }) => overlaps(scope, namespace));
    if (overlapping.length === 0) throw outOfScopeError(kind, declared, `${kind.kind} in ${namespace}`, { namespace });
    const listable = overlapping.filter(
      ({ declaration, scope }) =>
        declaration.cache !== "none" ||
        (scope.name !== undefined && (kind.scope === "Cluster" || (scope.namespace ?? namespace) !== undefined)),
    );
    if (listable.length === 0) {
      throw developerError(
        new Error(
          `Cannot list ${kind.kind}: it is declared with cache: "none", which permits only get. ` +
            `Add .reads(${kind.kind}, { cache: "metadata" }).`,
        ),
        `The operator may not list ${kind.plural}`,
      );
    }
    const whole = listable.find(
      ({ scope }) => !isSelective(scope) && scope.name === undefined && (scope.namespace ?? namespace) === namespace,
    );
    const lists = await Promise.all((whole ? [whole] : listable).map((reader) => reader.list(query, live, signal)));
    // A handle that was released meanwhile has answered with nothing.
    this.#declared(kind);
    // The sort is stable, so of two copies of an object the better reader's comes first.
    const objects: KubeObject[] = (lists.length === 1 ? lists[0]! : lists.flat()).sort(byKey);
    return lists.length === 1 ? objects : objects.filter((object, at) => !at || byKey(objects[at - 1]!, object) !== 0);
  }

  get informers(): SharedInformer[] {
    return this.#handles.flatMap(({ informers }) => informers);
  }

  release(): void {
    for (const handle of this.#handles) handle.release();
    this.#released = true;
  }

  #declared(kind: Kind): readonly ScopeReader[] {
    if (this.#released) throw new Error(`Cannot read ${kind.kind}: this reader has been released.`);
    const readers = this.#readers.get(idOf(kind));
    if (readers) return readers;
    throw developerError(
      new Error(`Cannot read ${kind.kind} (${kind.apiVersion}): it is not declared. Add .reads(${kind.kind}).`),
      `The operator may not read ${kind.plural}`,
    );
  }
}

function idOf({ apiVersion, plural }: Kind): string {
  return `${apiVersion}/${plural}`;
}

/** Lower is better: whole objects before trimmed ones, and memory before requests. */
function rank({ declaration: { cache = "objects", transform } }: ScopeReader): number {
  return (transform ? 3 : 0) + ["objects", "metadata", "none"].indexOf(cache);
}

function outOfScopeError(kind: Kind, declared: readonly ScopeReader[], what: string, key: Partial<ObjectKey>): Error {
  const scopes = [...new Set(declared.map(({ scope }) => describeScope(scope)))];
  // Only the operator's flags give a namespace to the scope of a declaration that names none.
  const confined = declared.some(
    ({ declaration, scope }) =>
      declaration.namespace === undefined &&
      scope.namespace !== undefined &&
      covers(scope, { namespace: scope.namespace, name: key.name ?? scope.name ?? "" }),
  );
  const byName = key.name !== undefined && declared.every(({ scope }) => scope.name !== undefined);
  const options = [
    kind.scope === "Namespaced" && `namespace: ${JSON.stringify(key.namespace)}`,
    byName && `names: [${JSON.stringify(key.name)}]`,
  ].filter(Boolean);
  const widen = " Or watch that namespace: add it to --watch-namespace, or give a test the option clusterWide: true.";
  return developerError(
    new Error(
      `Cannot read ${what}: the declarations cover only ${scopes.join("; ")}. ` +
        `Add .reads(${kind.kind}, { ${options.join(", ")} }).${confined ? widen : ""}`,
    ),
    `The operator may not read ${what}${confined ? ", since it does not watch that namespace" : ""}`,
  );
}
