import { formatKey } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import { checkIndex } from "../informer/handle.ts";
import { byKey } from "../scope/query.ts";
import { covers, describeScope, isSelective } from "../scope/scope.ts";
import type { Source } from "./scope-reader.ts";
import type { Query, Reader } from "../types.ts";

/** Reads what any of its declarations covers, and refuses the rest. */
export class DeclaredReader implements Reader {
  readonly #sources: ReadonlyMap<string, readonly Source[]>;
  readonly #onRelease: () => void;
  #released = false;

  constructor(sources: readonly Source[], onRelease: () => void) {
    this.#sources = Map.groupBy(
      sources.toSorted((a, b) => rank(a) - rank(b)),
      ({ scope }) => idOf(scope.kind),
    );
    this.#onRelease = onRelease;
  }

  readonly live: Reader["live"] = {
    get: (kind, key, signal) => this.#get(kind, key, true, signal),
    list: (kind, query = {}, signal) => this.#list(kind, query, true, signal),
  };

  get<K extends Kind>(kind: K, key: ObjectKey, signal?: AbortSignal): Promise<ObjectOf<K> | undefined> {
    return this.#get(kind, key, false, signal);
  }

  list<K extends Kind>(kind: K, query: Query<ObjectOf<K>> = {}, signal?: AbortSignal): Promise<ObjectOf<K>[]> {
    return this.#list(kind, query, false, signal);
  }

  async #get<K extends Kind>(
    kind: K,
    key: ObjectKey,
    live: boolean,
    signal?: AbortSignal,
  ): Promise<ObjectOf<K> | undefined> {
    signal?.throwIfAborted();
    const declared = this.#declared(kind);
    if (kind.scope === "Namespaced" && !key.namespace) {
      throw new TypeError(`Cannot read ${kind.kind} ${key.name}: the kind is namespaced, so give a namespace.`);
    }
    let covered = false;
    for (const source of declared) {
      if (!covers(source.scope, key)) continue;
      covered = true;
      const object = await source.get(key, live, signal);
      if (object || !isSelective(source.scope)) return object;
    }
    if (covered) return undefined;
    throw outside(kind, declared, `${kind.kind} ${formatKey(key)}`, key);
  }

  async #list<K extends Kind>(
    kind: K,
    given: Query<ObjectOf<K>>,
    live: boolean,
    signal?: AbortSignal,
  ): Promise<ObjectOf<K>[]> {
    signal?.throwIfAborted();
    const declared = this.#declared(kind);
    const namespace = kind.scope === "Cluster" ? undefined : given.namespace || undefined;
    const query: Query = { ...given, namespace };
    checkIndex(kind, query);
    const near = declared.filter(({ scope }) => !namespace || !scope.namespace || scope.namespace === namespace);
    if (near.length === 0) throw outside(kind, declared, `${kind.kind} in ${namespace}`, { namespace });
    const listable = near.filter(
      ({ declaration, scope }) =>
        declaration.cache !== "none" ||
        (scope.name !== undefined && (kind.scope === "Cluster" || (scope.namespace ?? namespace) !== undefined)),
    );
    if (listable.length === 0) {
      throw new Error(
        `Cannot list ${kind.kind}: it is declared with cache: "none", which permits only get. ` +
          `Add .reads(${kind.kind}, { cache: "metadata" }).`,
      );
    }
    const whole = listable.find(
      ({ scope }) => !isSelective(scope) && scope.name === undefined && (scope.namespace ?? namespace) === namespace,
    );
    const lists = await Promise.all((whole ? [whole] : listable).map((source) => source.list(query, live, signal)));
    // A hold that was released meanwhile has answered with nothing.
    this.#declared(kind);
    // The sort is stable, so of two copies of an object the better source's comes first.
    const objects: KubeObject[] = (lists.length === 1 ? lists[0]! : lists.flat()).sort(byKey);
    return lists.length === 1 ? objects : objects.filter((object, at) => !at || byKey(objects[at - 1]!, object) !== 0);
  }

  release(): void {
    if (!this.#released) this.#onRelease();
    this.#released = true;
  }

  #declared(kind: Kind): readonly Source[] {
    if (this.#released) throw new Error(`Cannot read ${kind.kind}: this reader has been released.`);
    const sources = this.#sources.get(idOf(kind));
    if (sources) return sources;
    throw new Error(`Cannot read ${kind.kind} (${kind.apiVersion}): it is not declared. Add .reads(${kind.kind}).`);
  }
}

function idOf({ apiVersion, plural }: Kind): string {
  return `${apiVersion}/${plural}`;
}

/** Lower is better: whole objects before trimmed ones, and memory before requests. */
function rank({ declaration: { cache = "objects", transform } }: Source): number {
  return (transform ? 3 : 0) + ["objects", "metadata", "none"].indexOf(cache);
}

function outside(kind: Kind, declared: readonly Source[], what: string, key: Partial<ObjectKey>): Error {
  const scopes = [...new Set(declared.map(({ scope }) => describeScope(scope)))];
  const byName = key.name !== undefined && declared.every(({ scope }) => scope.name !== undefined);
  const options = [
    kind.scope === "Namespaced" && `namespace: ${JSON.stringify(key.namespace)}`,
    byName && `names: [${JSON.stringify(key.name)}]`,
  ].filter(Boolean);
  return new Error(
    `Cannot read ${what}: the declarations cover only ${scopes.join("; ")}. ` +
      `Add .reads(${kind.kind}, { ${options.join(", ")} }).`,
  );
}
