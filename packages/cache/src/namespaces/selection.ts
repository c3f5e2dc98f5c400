import { Listeners, matchesSelector, parseSelector } from "@keelson/api";
import type { KubeObject, LabelRequirement, Logger } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import type { InformerCache } from "../cache.ts";
import type { InformerHandle } from "../informer/handle.ts";
import type { SelectedNamespaces } from "../types.ts";
import { mapBounded } from "./semaphore.ts";

/** It watches the metadata of all namespaces, since a watch by label cannot tell one that left from one that is gone. */
export class NamespaceSelection implements SelectedNamespaces {
  readonly selector: string;
  readonly handle: InformerHandle;
  readonly #cache: InformerCache;
  readonly #terms: readonly LabelRequirement[];
  readonly #selected = new Set<string>();
  readonly #listeners: Listeners<[string, boolean]>;

  constructor(cache: InformerCache, selector: string, log: Logger | undefined) {
    this.selector = selector;
    this.#cache = cache;
    this.#terms = parseSelector(selector);
    this.#listeners = new Listeners((err) => log?.error({ err }, "A listener to the selected namespaces threw"));
    this.handle = cache.handle({ kind: Namespace, cache: "metadata" });
    this.handle.subscribe(({ old, object, via }) => {
      const { name } = (object ?? old)!.metadata;
      const selected = object !== undefined && this.#selects(object);
      if (selected === this.#selected.has(name)) return;
      if (selected) this.#selected.add(name);
      else this.#selected.delete(name);
      const what = selected ? "joined" : object ? "left, and its objects stay as they are" : "been deleted";
      log?.[via === "initial" ? "debug" : "info"]({ namespace: name }, `A selected namespace has ${what}`);
      this.#listeners.emit(name, selected);
    });
  }

  has(name: string): boolean {
    return this.#selected.has(name);
  }

  names(): string[] {
    return [...this.#selected].sort();
  }

  forbidden(): string[] {
    const refused = this.#cache.informers().filter(({ state }) => state === "forbidden");
    const names = new Set(refused.map(({ scope }) => scope.namespace));
    return this.names().filter((name) => names.has(name));
  }

  excludes(name: string): boolean {
    // This process's own write of the label counts at once.
    const namespace = this.#selected.has(name) ? undefined : this.handle.get({ name });
    return namespace !== undefined && !this.#selects(namespace);
  }

  excluded(): KubeObject[] {
    return [...this.handle.values()].filter(({ metadata }) => this.excludes(metadata.name));
  }

  subscribe(listener: (name: string, selected: boolean) => void): () => void {
    return this.#listeners.add(listener);
  }

  whenSynced(signal: AbortSignal): Promise<void> {
    return this.handle.whenSynced(signal);
  }

  async wherePermitted<T>(names: readonly string[], work: (namespace?: string) => Promise<T>): Promise<T[]> {
    const attempt = async (namespace?: string): Promise<T[]> =>
      (await unlessForbidden(work(namespace).then((result) => [result]))) ?? [];
    const everywhere = await attempt();
    return everywhere.length > 0 ? everywhere : (await mapBounded(names, attempt)).flat(1);
  }

  #selects({ metadata }: KubeObject): boolean {
    return matchesSelector(this.#terms, metadata.labels);
  }
}
