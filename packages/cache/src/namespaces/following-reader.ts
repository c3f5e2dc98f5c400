// Reads in namespaces that come and go. What is out of sight is never said to be absent:
//
// - A read that names a namespace which is not selected is an error, unless that is the reader's home, which is read live.
// - A list of all namespaces has those that are selected, and the home. It fails if one is forbidden, unless the caller
//   asks to hear of those. One that is forbidden for any of the reader's kinds is then left out for all, so that nobody
//   sees children without what they were made from.
// - A read during which its namespace joins or leaves is made again.
import { developerError, formatKey, formatSelector, isSameResource, namespacesFor, resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ReadDeclaration } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { SharedInformer } from "../informer/informer.ts";
import type { DeclaredReader } from "../reader/reader.ts";
import { byKey, checkIndex } from "../scope/query.ts";
import type { Query, Reader, ReaderView } from "../types.ts";
import { follows } from "./following.ts";
import type { Following } from "./following.ts";
import { mapBounded } from "./semaphore.ts";

/** How one call reads. */
interface Call extends ReaderView {
  readonly live: boolean;
  readonly signal: AbortSignal | undefined;
}

interface Listed {
  readonly kind: Kind;
  readonly labelSelector: string;
}

/** After this many selectors, a namespace that joins keeps every object of a listed kind. */
const mostListed = 32;

type Reads = Pick<Reader, "get" | "list">;

/** A reader of which some declarations follow the selected namespaces. */
export class FollowingReader implements Reader {
  readonly get: Reader["get"];
  readonly list: Reader["list"];
  readonly live: Reads;
  readonly #following: Following;
  readonly #moving: readonly ReadDeclaration[];
  /** Those of namespaced kinds that name their namespace, with its real name. */
  readonly #pinned: readonly ReadDeclaration[];
  /** Reads all that does not follow. */
  readonly #fixed: DeclaredReader;
  readonly #readers = new Map<string, DeclaredReader>();
  /** What has been listed in all namespaces. */
  readonly #listed = new Map<string, Listed>();
  readonly #unsubscribe: () => void;
  #released = false;

  constructor(declarations: readonly ReadDeclaration[], following: Following) {
    const { cache, selection, placement } = following;
    const fixed = declarations.filter((each) => !follows(each));
    this.#following = following;
    this.#moving = declarations.filter(follows);
    this.#pinned = fixed.flatMap((each) =>
      each.kind.scope === "Cluster" ? [] : { ...each, namespace: namespacesFor(each, placement)[0] },
    );
    this.#fixed = cache.reader(fixed);
    ({ get: this.get, list: this.list, live: this.live } = this.from({}));
    const follow = (namespace: string, selected: boolean): void => {
      this.#readers.get(namespace)?.release();
      if (!selected) return void this.#readers.delete(namespace);
      const reader = cache.reader(this.#declaredIn(namespace), "all");
      this.#readers.set(namespace, reader);
      for (const listed of this.#listed.values()) keepFromFirstList(reader, listed);
    };
    for (const name of selection.names()) follow(name, true);
    this.#unsubscribe = selection.subscribe(follow);
  }

  from(view: ReaderView): Pick<Reader, "get" | "list" | "live"> {
    const reads = (live: boolean): Reads => ({
      get: (kind: Kind, key: ObjectKey, signal?: AbortSignal) => this.#get(kind, key, { ...view, live, signal }),
      list: (kind: Kind, query: Query = {}, signal?: AbortSignal) => this.#list(kind, query, { ...view, live, signal }),
    });
    return { ...reads(false), live: reads(true) };
  }

  release(): void {
    this.#released = true;
    this.#unsubscribe();
    this.#fixed.release();
    for (const reader of this.#readers.values()) reader.release();
    this.#readers.clear();
  }

  async #get(kind: Kind, key: ObjectKey, call: Call): Promise<KubeObject | undefined> {
    const read = (reads: Reads): Promise<KubeObject | undefined> => reads.get(kind, key, call.signal);
    if (!this.#follows(kind)) return read(readsOf(this.#fixed, call));
    // Without a namespace this gives the usual error.
    if (!key.namespace) return read(this.#following.cache.liveReader(this.#moving));
    return this.#in(key.namespace, kind, call, read, () => this.#refuse(key.namespace!, kind, key));
  }

  async #list(kind: Kind, query: Query, call: Call): Promise<KubeObject[]> {
    if (!this.#follows(kind)) return readsOf(this.#fixed, call).list(kind, query, call.signal);
    const listIn = (namespace: string, otherwise: () => KubeObject[]): Promise<KubeObject[]> =>
      this.#in(namespace, kind, call, (reads) => reads.list(kind, { ...query, namespace }, call.signal), otherwise);
    const { namespace: named } = query;
    if (named) return listIn(named, () => this.#refuse(named, kind));

    checkIndex(kind, query);
    await this.#whenSelected(call);
    this.#noteList(kind, query);
    const pinned = this.#pinned.flatMap((each) => (isSameResource(each.kind, kind) ? each.namespace! : []));
    const needed = new Set([...pinned, ...(call.home ? [call.home] : [])]);
    const lists = await mapBounded([...new Set([...this.#readers.keys(), ...needed])], async (namespace) => {
      if (needed.has(namespace)) return listIn(namespace, () => []);
      if (!call.onForbidden) return this.#listOrFail(namespace, kind, query, call);
      try {
        if (!(await this.#isForbidden(namespace, kind, call))) return await listIn(namespace, () => []);
      } catch (error) {
        if (!isApiError(error, "Forbidden")) throw error;
      }
      call.onForbidden(namespace);
      return [];
    });
    return lists.flat().sort(byKey);
  }

  /** One namespace's part of a list that must be whole. */
  async #listOrFail(namespace: string, kind: Kind, query: Query, call: Call): Promise<KubeObject[]> {
    // Its rights may have come since the watch last tried.
    const informers = this.#readers.get(namespace)?.informers ?? [];
    const live = call.live || informers.some((each) => isOf(each, kind) && each.state === "forbidden");
    const read = (reads: Reads): Promise<KubeObject[]> => reads.list(kind, { ...query, namespace }, call.signal);
    try {
      return await this.#in(namespace, kind, { ...call, live }, read, () => []);
    } catch (cause) {
      if (!isApiError(cause, "Forbidden")) throw cause;
      throw developerError(
        new Error(
          `Cannot list ${kind.kind} in all namespaces: ${namespace} is selected, and has not given the operator its ` +
            "rights. Bind the operator's role there, or remove the namespace's label.",
          { cause },
        ),
        `The operator needs to see all ${kind.plural}, and a namespace that it serves has not given it its rights`,
      );
    }
  }

  /** A lister hears of a namespace that joins by its objects, and only those that are kept whole make an event. */
  #noteList(kind: Kind, { labelSelector = "", owner }: Query): void {
    // A declaration keeps an owner's children.
    if (owner !== undefined) return;
    const selector = this.#listed.size < mostListed ? formatSelector(labelSelector) : "";
    const id = `${resourceName(kind)} ${selector}`;
    if (this.#listed.has(id)) return;
    const listed = { kind, labelSelector: selector };
    this.#listed.set(id, listed);
    for (const reader of this.#readers.values()) keepFromFirstList(reader, listed);
  }

  /** Reads in one namespace. `otherwise` answers if that is out of sight. */
  async #in<T>(
    namespace: string,
    kind: Kind,
    call: Call,
    read: (reads: Reads) => Promise<T>,
    otherwise: () => T,
  ): Promise<T> {
    const { cache, selection } = this.#following;
    const isPinned = this.#pinned.some((each) => each.namespace === namespace && isSameResource(each.kind, kind));
    if (namespace !== call.home && !isPinned) await this.#whenSelected(call);
    for (;;) {
      if (this.#released) throw new Error(`Cannot read ${kind.kind}: this reader has been released.`);
      const reader = this.#readers.get(namespace);
      if (!reader) {
        if (namespace !== call.home && isPinned) return read(readsOf(this.#fixed, call));
        if (namespace !== call.home && selection.excludes(namespace)) return otherwise();
        return read(cache.liveReader(this.#declaredIn(namespace)));
      }
      try {
        // What is read live may change before the first list, and no event would tell of that.
        const unsynced = call.waits ? reader.informers.filter((each) => isOf(each, kind) && !each.synced) : [];
        if (unsynced.length > 0) await tryAgain(unsynced, call.signal);
        const answer = await read(readsOf(reader, call));
        if (this.#readers.get(namespace) === reader) return answer;
      } catch (error) {
        if (this.#readers.get(namespace) === reader) throw error;
      }
    }
  }

  async #isForbidden(namespace: string, kind: Kind, { waits, signal }: Call): Promise<boolean> {
    const informers = this.#readers.get(namespace)?.informers ?? [];
    const forbidden = informers.filter(({ state }) => state === "forbidden");
    // This kind's events are what has its listers run again, and they may have come before the other kinds' lists.
    if (waits && forbidden.length > 0 && !forbidden.some((each) => isOf(each, kind))) await tryAgain(forbidden, signal);
    return forbidden.some(({ state }) => state === "forbidden");
  }

  /** Throws if it cannot be known which namespaces are selected. */
  async #whenSelected({ signal }: Call): Promise<void> {
    const { handle } = this.#following.selection;
    if (handle.synced) return;
    await tryAgain(handle.informers, signal);
    if (!handle.synced) throw handle.informers[0]!.status().error ?? new Error("The cache is closed.");
  }

  #follows(kind: Kind): boolean {
    return this.#moving.some((each) => each.kind.plural === kind.plural && each.kind.apiVersion === kind.apiVersion);
  }

  #declaredIn(namespace: string): ReadDeclaration[] {
    const pinned = this.#pinned.filter((each) => each.namespace === namespace);
    return [...this.#moving.map((each) => ({ ...each, namespace })), ...pinned];
  }

  #refuse(namespace: string, kind: Kind, key?: ObjectKey): never {
    const what = key ? `${kind.kind} ${formatKey(key)}` : `${kind.kind} in ${namespace}`;
    throw developerError(
      new Error(
        `Cannot read ${what}: the namespace does not match --watch-namespace-selector ${this.#following.selection.selector}. ` +
          `Label it, or add .reads(${kind.kind}, { namespace: "${namespace}" }).`,
      ),
      `The operator may not read ${what}, since it does not serve that namespace`,
    );
  }
}

function keepFromFirstList({ informers }: DeclaredReader, { kind, labelSelector }: Listed): void {
  for (const each of informers) if (isOf(each, kind) && !each.synced) void each.load({ labelSelector });
}

function readsOf(reader: Reader, { live }: Call): Reads {
  return live ? reader.live : reader;
}

function isOf({ scope }: SharedInformer, kind: Kind): boolean {
  return isSameResource(scope.kind, kind);
}

/** Resolves once each informer has listed, or has failed anew. */
async function tryAgain(informers: readonly SharedInformer[], signal: AbortSignal | undefined): Promise<void> {
  await Promise.all(
    informers.map(async (informer) => {
      const over = new AbortController();
      const until = signal ? AbortSignal.any([signal, over.signal]) : over.signal;
      const { error } = informer.status();
      await Promise.race([
        informer.synced ? informer.catchUp(true, until) : informer.whenSynced(true, until),
        informer.until(() => ![error, undefined].includes(informer.status().error), until),
      ]).finally(() => over.abort());
    }),
  );
}
