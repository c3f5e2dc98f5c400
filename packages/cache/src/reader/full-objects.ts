import { LRUCache } from "lru-cache";
import type { KubeObject } from "@keelson/api";
import { isAtLeast } from "../store/versions.ts";

/** In characters of JSON. */
const budget = 8 * 2 ** 20;
const entryCost = 256;

interface FullObject {
  readonly uid: string;
  readonly version: string;
  readonly object: Promise<KubeObject | undefined>;
}

/** The whole objects most recently fetched for kinds of which only metadata is cached. */
export class FullObjectCache {
  readonly #entries = new LRUCache<string, FullObject>({ maxSize: budget });

  /** The object that `known` is the metadata of, or a later version. Concurrent callers share one fetch. */
  get(id: string, known: KubeObject, fetch: () => Promise<KubeObject | undefined>): Promise<KubeObject | undefined> {
    const { uid, resourceVersion: version } = known.metadata;
    const kept = this.#entries.get(id);
    if (kept?.uid === uid && isAtLeast(kept.version, version)) return kept.object;
    const entry = { uid, version, object: fetch() };
    this.#entries.set(id, entry, { size: entryCost });
    void this.#updateWhenFetched(id, entry);
    return entry.object;
  }

  /** Drops an object, unless it is at `version` or later. */
  invalidate(id: string, version: string | undefined): void {
    if (version === undefined || !isAtLeast(this.#entries.peek(id)?.version, version)) this.#entries.delete(id);
  }

  /** Drops the objects whose ids begin with `prefix`. */
  invalidateAll(prefix: string): void {
    for (const id of [...this.#entries.keys()].filter((each) => each.startsWith(prefix))) this.#entries.delete(id);
  }

  async #updateWhenFetched(id: string, entry: FullObject): Promise<void> {
    // The caller of `get` has the same promise, and sees its error.
    const object = await entry.object.catch(() => undefined);
    if (this.#entries.peek(id) !== entry) return;
    if (object?.metadata.uid !== entry.uid) return void this.#entries.delete(id);
    const size = entryCost + JSON.stringify(object).length;
    this.#entries.set(id, { ...entry, version: object.metadata.resourceVersion }, { size });
  }
}
