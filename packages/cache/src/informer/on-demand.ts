import { formatKey, paced } from "@keelson/api";
import type { KubeObject, ObjectKey } from "@keelson/api";
import type { InformerDeps } from "../reflector/deps.ts";
import { pagesOf } from "../reflector/list.ts";
import { wants, type IsOwner, type Rule } from "../retention/retention.ts";
import { termsOf } from "../scope/query.ts";
import type { Query } from "../types.ts";

/** Fetches the objects that a store has left out, once reads ask for them. */
export class OnDemandLoader {
  readonly #deps: InformerDeps;
  readonly #isOwner: IsOwner;
  readonly #fetching = new Map<string, Promise<KubeObject | undefined>>();

  constructor(deps: InformerDeps, isOwner: IsOwner) {
    this.#deps = deps;
    this.#isOwner = isOwner;
  }

  /**
   * An object that is left out, as of its observed version or later, which is then kept if it can be. Otherwise it goes
   * through `ifNotKept`. Concurrent callers share one request. Gives `undefined` at once if it is not left out.
   */
  get(
    key: ObjectKey,
    ifNotKept: (object: KubeObject) => KubeObject | undefined,
  ): Promise<KubeObject | undefined> | undefined {
    const { client, scope, store, overlay, stopped } = this.#deps;
    const version = store.leftOut.get(key);
    if (version === undefined) return undefined;
    const id = `${formatKey(key)} ${version}`;
    const fetch = async (): Promise<KubeObject | undefined> => {
      const object = await client.get(scope.kind, key, { signal: stopped });
      return object && (store.addFetched(object) ? overlay.get(formatKey(key)) : ifNotKept(object));
    };
    const fetching = this.#fetching.get(id) ?? fetch().finally(() => this.#fetching.delete(id));
    this.#fetching.set(id, fetching);
    return fetching;
  }

  /** Has the store keep all that a query may match. Gives `undefined` if there is nothing to wait for. */
  load(query: Query): Promise<void> | undefined {
    const { scope, store, retention } = this.#deps;
    if (retention.declaredForAll?.loaded) return undefined;
    const namespace = (scope.kind.scope === "Namespaced" && !scope.namespace && query.namespace) || undefined;
    const selection = { namespace, terms: termsOf(query), owner: query.owner };
    // A query sees what a transform made of the labels, and a rule what the server sent.
    const rule = retention.ensureRule(selection, this.#isOwner, scope.transform !== undefined);
    rule.loaded ||= !store.pendingList && !store.leftOut.hasAny(rule.namespace);
    if (rule.loaded) return undefined;
    if (store.synced) return (rule.loading ??= this.#loadRule(rule).finally(() => (rule.loading = undefined)));
    // Reads are live until the first list is in.
    retention.loadWithNextList(rule);
    return undefined;
  }

  /** The watch keeps what changes from now on, so one list of the rest is enough, unless a relist comes between. */
  async #loadRule(rule: Rule): Promise<void> {
    const { client, scope, store, notifier, stopped: signal } = this.#deps;
    while (!rule.loaded) {
      await notifier.until(() => !store.pendingList, signal);
      if (rule.loaded) return;
      const { listsBegun } = store;
      const undisturbed = !store.pendingList;
      for await (const { items } of pagesOf({ client, scope, signal }, rule)) {
        await paced(items, signal, (item) => wants(rule, item.metadata) && store.addFetched(item));
      }
      rule.loaded ||= undisturbed && store.listsBegun === listsBegun;
    }
  }
}
