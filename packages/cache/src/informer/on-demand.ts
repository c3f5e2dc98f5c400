import { formatKey } from "@keelson/api";
import type { KubeObject, ObjectKey } from "@keelson/api";
import { pagesOf } from "../reflector/list.ts";
import { termsOf } from "../scope/query.ts";
import type { Reflector } from "../reflector/reflector.ts";
import { wants, type IsOwner, type Rule } from "../retention/retention.ts";
import type { Query } from "../types.ts";
import { paced } from "../waiting.ts";

/** Fetches the objects that a reflector's mirror has left out, once reads ask for them. */
export class OnDemand {
  readonly #reflector: Reflector;
  readonly #isOwner: IsOwner;
  readonly #stopped: AbortSignal;
  readonly #fetching = new Map<string, Promise<KubeObject | undefined>>();

  constructor(reflector: Reflector, isOwner: IsOwner, stopped: AbortSignal) {
    this.#reflector = reflector;
    this.#isOwner = isOwner;
    this.#stopped = stopped;
  }

  /**
   * An object that was left out at `version`, or a later state of it, which is then kept if it can be. Otherwise it goes
   * through `present`. Concurrent callers share one request.
   */
  get(
    key: ObjectKey,
    version: string,
    present: (object: KubeObject) => KubeObject | undefined,
  ): Promise<KubeObject | undefined> {
    const { client, scope, mirror } = this.#reflector;
    const id = `${formatKey(key)} ${version}`;
    const fetch = async (): Promise<KubeObject | undefined> => {
      const object = await client.get(scope.kind, key, { signal: this.#stopped });
      return object && (mirror.admit(object) ? mirror.store.get(formatKey(key)) : present(object));
    };
    const fetching = this.#fetching.get(id) ?? fetch().finally(() => this.#fetching.delete(id));
    this.#fetching.set(id, fetching);
    return fetching;
  }

  /** Has the mirror keep all that a query may match. Gives `undefined` if there is nothing to wait for. */
  load(query: Query): Promise<void> | undefined {
    const { scope, mirror, synced } = this.#reflector;
    if (mirror.retention.declaredWhole?.loaded) return undefined;
    const namespace = (scope.kind.scope === "Namespaced" && !scope.namespace && query.namespace) || undefined;
    const selection = { namespace, terms: termsOf(query), owner: query.owner };
    // A query sees what a transform made of the labels, and a rule what the server sent.
    const rule = mirror.retention.covering(selection, this.#isOwner, scope.transform !== undefined);
    rule.loaded ||= !mirror.draft && !mirror.leftOut.hasAny(rule.namespace);
    if (rule.loaded) return undefined;
    if (synced) return (rule.loading ??= this.#load(rule).finally(() => (rule.loading = undefined)));
    // Reads are live until the first list is in.
    mirror.retention.await(rule);
    return undefined;
  }

  /** The watch keeps what changes from now on, so one list of the rest is enough, unless a relist comes between. */
  async #load(rule: Rule): Promise<void> {
    const { client, scope, mirror, conditions } = this.#reflector;
    const signal = this.#stopped;
    while (!rule.loaded) {
      await conditions.until(() => !mirror.draft, signal);
      if (rule.loaded) return;
      const { lists } = mirror;
      const undisturbed = !mirror.draft;
      for await (const { items } of pagesOf({ client, scope, signal }, rule)) {
        await paced(items, signal, (item) => wants(rule, item.metadata) && mirror.admit(item));
      }
      rule.loaded ||= undisturbed && mirror.lists === lists;
    }
  }
}
