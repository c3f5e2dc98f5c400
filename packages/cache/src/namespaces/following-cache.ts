// A cache for the namespaces that a label selector picks. It gives each of them the scopes that a declaration with that
// namespace would have, in an ordinary cache, which knows nothing of this one.
//
// So a namespace that is not selected costs no objects and no traffic, and rights in one namespace are enough for it.
import { systemClock, ThrottledLog } from "@keelson/api";
import type { Kind, ObjectOf, ReadDeclaration } from "@keelson/api";
import { InformerCache, ownNamespaceOf } from "../cache.ts";
import type { CacheOptions, OwnedCache } from "../cache.ts";
import { scopesOf } from "../scope/scope.ts";
import type { Informer, InformerStatus, Reader } from "../types.ts";
import { FollowingHandle } from "./following-handle.ts";
import { FollowingReader } from "./following-reader.ts";
import { follows } from "./following.ts";
import type { Following } from "./following.ts";
import { NamespacePacer } from "./pacer.ts";
import { NamespaceSelection } from "./selection.ts";

/** This many watches that fail are reported by name. */
const mostFailing = 50;
/** An ordinary informer keeps a mebibyte of others' objects in case they are read, which a thousand of them must not. */
const unusedPerNamespace = 1024;

export class FollowingCache implements OwnedCache {
  readonly namespaces: NamespaceSelection;
  readonly #cache: InformerCache;
  readonly #following: Following;
  readonly #log: ThrottledLog;

  constructor(options: CacheOptions, selector: string) {
    const { log, clock = systemClock } = options;
    const pacer = new NamespacePacer(clock);
    const cache = (this.#cache = new InformerCache(options, { pacer, unusedPerNamespace }));
    const selection = (this.namespaces = new NamespaceSelection(cache, selector, log));
    selection.subscribe((name) => pacer.forget(name));
    this.#following = { cache, selection, placement: { namespace: ownNamespaceOf(options), watchNamespaces: [] } };
    this.#log = new ThrottledLog(log, clock);
  }

  watch<K extends Kind>(declaration: ReadDeclaration<K>): Informer<ObjectOf<K>> {
    if (!follows(declaration) || declaration.cache === "none") return this.#cache.watch(declaration);
    this.#check(declaration);
    return new FollowingHandle(declaration, this.#following, this.#log);
  }

  reader(declarations: readonly ReadDeclaration[]): Reader {
    if (!declarations.some(follows)) return this.#cache.reader(declarations);
    for (const each of declarations) this.#check(each);
    return new FollowingReader(declarations, this.#following);
  }

  /** The sound watches of one declaration are told as one, so that reports and metrics do not grow with namespaces. */
  status(): InformerStatus[] {
    let failing = 0;
    const groups = Map.groupBy(this.#cache.status(), ({ name, error, state }) => {
      const group = this.#groupOf(name);
      if (!error || group === name) return group;
      return ++failing > mostFailing ? `${group} (more that are ${state})` : name;
    });
    return [...groups].map(([name, all]) => ({
      ...(all.find(({ state }) => state !== "watching") ?? all[0]!),
      name,
      synced: all.every(({ synced }) => synced),
      objects: all.reduce((sum, { objects }) => sum + objects, 0),
      silentFor: all.reduce((longest, { silentFor }) => Math.max(longest, silentFor), 0),
    }));
  }

  sizes(): Map<string, number> {
    const sizes = new Map<string, number>();
    for (const [name, bytes] of this.#cache.sizes()) {
      const group = this.#groupOf(name);
      sizes.set(group, (sizes.get(group) ?? 0) + bytes);
    }
    return sizes;
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    await this.namespaces.handle.catchUp(signal);
    await this.#cache.catchUp(signal);
  }

  close(): void {
    this.#cache.close();
  }

  /** A bad selector must throw now, though no namespace may be selected yet. */
  #check(declaration: ReadDeclaration): void {
    scopesOf(declaration, this.#following.placement);
  }

  #groupOf(name: string): string {
    return name.replace(/(?<=^\S+(?: named \S+)? in )\S+/, (namespace) => {
      if (this.namespaces.has(namespace)) return "the selected namespaces";
      return name.endsWith("(metadata)") && this.namespaces.excludes(namespace) ? "other namespaces" : namespace;
    });
  }
}
