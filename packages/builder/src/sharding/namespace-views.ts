// What one reconcile sees under --watch-namespace-selector, and what it may do about what it cannot see.
//
// - It can read the namespace of its key, so one that is under way when that leaves ends on true answers.
// - A list of all namespaces does without one that is forbidden. Nothing is deleted or overwritten on its word, no
//   step is taken, and the reconcile ends as waiting.
// - No child is created where its siblings are out of sight, since it may be there already.
import { developerError, Listeners, namespacesFor } from "@keelson/api";
import type { Kind, KubeInput, KubeObject, ObjectKey } from "@keelson/api";
import type { Query, SelectedNamespaces } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { ObjectAccess, ReconcileReader } from "../objects/access.ts";
import { watchesOf } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import { keyLabel } from "../types/marks.ts";
import { WaitingError } from "../types/outcome.ts";

/** A namespace that is granted may hold nothing, and then no event tells of it. */
const askAgainAfter = 10_000;

/** Where a reconcile stands. */
interface Standpoint {
  readonly state: ReconcileState;
  /** The namespace of its key, if it was the label that brought the key. */
  readonly home: string | undefined;
  /** That of its object. */
  readonly uid: string | undefined;
}

type Reads = ReconcileReader["live"];

/** Gives each reconcile of one controller its access. */
export class NamespaceViews {
  readonly #spec: ControllerSpec;
  readonly #operator: RunContext["operator"];
  readonly #namespaces: SelectedNamespaces;
  readonly #childLabels: readonly string[];
  /** By namespace, the reconciles that turned to it before it joined. */
  readonly #awaited = new Map<string, Listeners>();

  /** `uidLabel` is that by which children name their owner. */
  constructor(spec: ControllerSpec, { operator, cache, signal }: RunContext, uidLabel: string) {
    this.#spec = spec;
    this.#operator = operator;
    this.#namespaces = cache.namespaces!;
    this.#childLabels = [keyLabel, uidLabel];
    if (signal.aborted) return;
    const unsubscribe = this.#namespaces.subscribe((name, selected) => selected && this.#awaited.get(name)?.emit());
    signal.addEventListener("abort", unsubscribe);
  }

  accessFrom(standpoint: Standpoint, shared: ObjectAccess): ObjectAccess {
    const forbidden = new Set<string>();
    return {
      ...shared,
      reader: this.#readerFrom(standpoint, shared.reader, forbidden),
      dynamic: {
        discover: (...args) => shared.dynamic.discover(...args),
        acquire: (...args) => {
          const { reader, unsubscribe } = shared.dynamic.acquire(...args);
          return { reader: this.#readerFrom(standpoint, reader, forbidden), unsubscribe };
        },
      },
      create: async (kind, object, options) => {
        this.#checkCreate(standpoint, kind, object, forbidden);
        return shared.create(kind, object, options);
      },
    };
  }

  /** `forbidden` is given the namespaces that lists leave out. */
  #readerFrom({ state, home, uid }: Standpoint, shared: ReconcileReader, forbidden: Set<string>): ReconcileReader {
    if (!shared.from) return shared;
    // What refers to a namespaced owner is beside it, so the other namespaces need not be asked.
    const narrowed = (kind: Kind, query: Query): Query =>
      uid && query.owner === uid && watchesOf(this.#spec, kind).some(({ read }) => !read.namespace)
        ? { ...query, namespace: query.namespace ?? home }
        : query;
    const through = (live: boolean, onForbidden?: (namespace: string) => void): Reads => {
      const view = shared.from!({ home, waits: true, onForbidden });
      return live ? view.live : view;
    };
    const reads = (live: boolean): Reads =>
      ({
        get: (kind: Kind, key: ObjectKey, signal?: AbortSignal): Promise<KubeObject | undefined> => {
          this.#runAgainOnJoin(state, key.namespace);
          return through(live).get(kind, key, signal);
        },
        list: (kind: Kind, query: Query = {}, signal?: AbortSignal): Promise<KubeObject[]> => {
          this.#runAgainOnJoin(state, query.namespace);
          const onForbidden = (namespace: string): void => {
            forbidden.add(namespace);
            // A child that is not seen is not pruned, so that needs no check.
            if (this.#asksForChildren(query)) return;
            const wait = (): never => waitForRights(state, kind, namespace);
            state.readSet.recordOther(kind.plural, wait);
            state.readSet.waitForRest ??= wait;
          };
          return through(live, onForbidden).list(kind, narrowed(kind, query), signal);
        },
      }) as Reads;
    return { ...reads(false), live: reads(true) };
  }

  #asksForChildren({ owner, labelSelector }: Query): boolean {
    const labels = typeof labelSelector === "object" ? labelSelector.matchLabels : undefined;
    return owner !== undefined || this.#childLabels.some((label) => labels?.[label] !== undefined);
  }

  #checkCreate({ state, home }: Standpoint, kind: Kind, { metadata }: KubeInput, forbidden: Set<string>): void {
    const namespace = metadata?.namespace;
    const owns = watchesOf(this.#spec, kind).filter(({ role }) => role === "owns");
    if (!namespace || namespace === home || owns.length === 0) return;
    if (owns.some(({ read }) => namespacesFor(read, this.#operator).includes(namespace))) return;
    if (forbidden.has(namespace)) waitForRights(state, kind, namespace);
    if (!this.#namespaces.excludes(namespace)) return;
    this.#runAgainOnJoin(state, namespace);
    throw developerError(
      new Error(
        `Cannot create a ${kind.kind} in ${namespace}: the namespace does not match --watch-namespace-selector ` +
          `${this.#operator.watchNamespaceSelector}. Label it, or add .owns(${kind.kind}, { namespace: "${namespace}" }).`,
      ),
      `The operator may not make a ${kind.kind} in ${namespace}, since it does not serve that namespace`,
    );
  }

  /** No watch covers a read there, so only the label can tell that its answer has changed. */
  #runAgainOnJoin(state: ReconcileState, namespace: string | undefined): void {
    if (!namespace || this.#namespaces.has(namespace)) return;
    const waiting = this.#awaited.get(namespace) ?? new Listeners();
    this.#awaited.set(namespace, waiting);
    state.subscriptions.push(
      leaving(this.#awaited, namespace, waiting.add(state.enqueuer(`namespace ${namespace} joined`))),
    );
  }
}

function waitForRights(state: ReconcileState, kind: Kind, namespace: string): never {
  state.requeueWithin(askAgainAfter);
  throw new WaitingError(
    "NamespaceForbidden",
    `The operator needs to see the ${kind.plural} in ${namespace} first. That namespace is selected, and has not given it its rights`,
  );
}

/** Ends a wait. It is made out here, so that it holds nothing of the reconcile. */
function leaving(awaited: Map<string, Listeners>, namespace: string, remove: () => void): () => void {
  return () => {
    remove();
    if (awaited.get(namespace)?.size === 0) awaited.delete(namespace);
  };
}
