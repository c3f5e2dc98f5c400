import type { KubeObject } from "@keelson/api";
import { reached } from "../waiting.ts";

/** In characters of JSON. */
const defaultBudget = 8 * 2 ** 20;
const entryCost = 256;

interface Entry {
  readonly uid: string;
  version: string;
  readonly object: Promise<KubeObject | undefined>;
  cost: number;
}

/** The whole objects most recently fetched for kinds of which only metadata is cached. */
export class Fetched {
  readonly #entries = new Map<string, Entry>();
  readonly #budget: number;
  #spent = 0;

  constructor(budget: number = defaultBudget) {
    this.#budget = budget;
  }

  /** The object that `known` is the metadata of, or a later version. Concurrent callers share one fetch. */
  get(id: string, known: KubeObject, fetch: () => Promise<KubeObject | undefined>): Promise<KubeObject | undefined> {
    const { uid, resourceVersion: version } = known.metadata;
    const kept = this.#entries.get(id);
    this.forget(id);
    const current = kept?.uid === uid && reached(kept.version, version);
    const entry = current ? kept : { uid, version, object: fetch(), cost: entryCost };
    this.#keep(id, entry);
    if (!current) void this.#weigh(id, entry);
    return entry.object;
  }

  /** Drops an object, unless `unless` finds its version still of use. */
  forget(id: string, unless?: (version: string) => boolean): void {
    const entry = this.#entries.get(id);
    if (!entry || unless?.(entry.version)) return;
    this.#entries.delete(id);
    this.#spent -= entry.cost;
  }

  /** Drops the objects whose ids begin with `prefix`. */
  forgetAll(prefix: string): void {
    for (const id of this.#entries.keys()) if (id.startsWith(prefix)) this.forget(id);
  }

  async #weigh(id: string, entry: Entry): Promise<void> {
    const object = await entry.object.catch(() => undefined);
    if (this.#entries.get(id) !== entry) return;
    this.forget(id);
    if (object?.metadata.uid !== entry.uid) return;
    entry.version = object.metadata.resourceVersion;
    entry.cost += JSON.stringify(object).length;
    this.#keep(id, entry);
  }

  #keep(id: string, entry: Entry): void {
    this.#entries.set(id, entry);
    this.#spent += entry.cost;
    if (this.#spent <= this.#budget) return;
    for (const oldest of this.#entries.keys()) {
      this.forget(oldest);
      if (this.#spent <= this.#budget) return;
    }
  }
}
