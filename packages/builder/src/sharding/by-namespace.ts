// A controller under --watch-namespace-selector. Its informers follow the label by themselves. This says which keys are
// ours, and what a reconcile can read.
//
// - A key in a namespace that has left is forgotten, as a restart would forget it. Nothing is finalized or pruned.
// - A reconcile can always read its own namespace, so one that is under way when that leaves ends on true answers.
import { Listeners, namespacesFor } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import type { Informer, Query, SelectedNamespaces } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { ObjectAccess, ReconcileReader } from "../objects/access.ts";
import { needsFinalizer, watchesOf } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import { decodeKey } from "../types/keys.ts";
import type { Enqueue } from "../types/triggers.ts";
import type { KeyAssignment } from "./assignment.ts";
import { FormerNamespaces } from "./former-namespaces.ts";

/** What following the namespaces asks of a controller. */
interface Host {
  readonly enqueue: Enqueue;
  dropLost(): Promise<void>;
}

/** Confines one execution of a controller to the selected namespaces. */
export class NamespaceConfinement {
  readonly #spec: ControllerSpec;
  readonly #context: RunContext;
  readonly #namespaces: SelectedNamespaces;
  readonly #host: Host;
  readonly #former: FormerNamespaces | undefined;
  /** The namespaces that its declarations name, which it serves whatever their labels. */
  readonly #pinned: ReadonlySet<string | undefined>;
  /** By namespace, the reconciles that read there before it joined. */
  readonly #awaited = new Map<string, Listeners>();
  #dropping: "idle" | "running" | "again" = "idle";

  constructor(spec: ControllerSpec, context: RunContext, host: Host) {
    const { operator, cache } = context;
    this.#spec = spec;
    this.#context = context;
    this.#namespaces = cache.namespaces!;
    this.#host = host;
    const reads = spec.watches.flatMap(({ role, read }) => (spec.primary && role !== "for" ? [] : read));
    const declared = [...reads, ...(spec.primary ? [] : spec.writes)];
    this.#pinned = new Set([
      ...declared.flatMap((each) => namespacesFor(each, operator)),
      ...spec.keys.map(({ namespace }) => namespace),
    ]);
    const moves = spec.primary?.scope === "Namespaced" && !reads[0]!.namespace;
    if (moves && needsFinalizer(spec) && !operator.dryRun)
      this.#former = new FormerNamespaces(spec, context, host.enqueue, () => void this.#dropLost());
  }

  /** Follows the label until the controller stops. Call it once the informers have synced. */
  start(primary: Informer | undefined): void {
    const former = this.#former;
    if (this.#context.signal.aborted) return;
    const unsubscribe = this.#namespaces.subscribe((name, selected) => {
      if (!selected) return void this.#dropLost();
      former?.unwatch(name);
      this.#awaited.get(name)?.emit();
    });
    this.#context.signal.addEventListener("abort", unsubscribe);
    this.#context.expose({ inspect: () => undefined, busy: () => this.#dropping !== "idle" || !!former?.busy });
    if (!former) return;
    primary!.subscribe(({ old, object }) => object ?? former.watch(old!.metadata.namespace!));
    void former.run();
  }

  /** Narrows an assignment to the selected namespaces, and to what is left to finalize in others. */
  assignment(inner: KeyAssignment): KeyAssignment {
    const former = this.#former;
    const isServed = (key: ObjectKey): boolean =>
      !key.namespace || !this.#namespaces.excludes(key.namespace) || this.#pinned.has(key.namespace);
    const owns = (key: string): boolean =>
      inner.owns(key) && (isServed(decodeKey(key)) || former?.get(decodeKey(key)) !== undefined);
    if (!former) return { ...inner, owns };
    return {
      ...inner,
      owns,
      *keys() {
        yield* inner.keys();
        yield* former.keys();
      },
      forget(key) {
        inner.forget(key);
        former.forget(key);
      },
      async acquire(deps, object) {
        const takeClaim = await inner.acquire(deps, object);
        const mark = await former.mark(deps, object);
        if (!mark) return takeClaim;
        return (current) => {
          const claim = takeClaim?.(current);
          return { ...claim, annotations: { ...(claim?.annotations as object), ...mark } };
        };
      },
      async onAcquired(deps, object) {
        former.onAcquired(deps.state.queueKey);
        await inner.onAcquired(deps, object);
      },
      findTerminating: async (deps) => (await former.findTerminating(deps)) ?? inner.findTerminating(deps),
      release(deps) {
        former.forget(deps.state.queueKey);
        return inner.release(deps);
      },
    };
  }

  /** Has each reconcile read on behalf of its key, and look for children wherever it may. */
  access(inner: ObjectAccess): ObjectAccess {
    const namespaces = this.#namespaces;
    const shared: ObjectAccess = {
      ...inner,
      // Asking a thousand namespaces would take most of a reconcile's time, and these children are beside their owner.
      owned: inner.owned.map((each) =>
        each.noOwnerReference || each.read.namespace || !this.#spec.primary
          ? each
          : { ...each, unsettled: (key) => each.unsettled(key, decodeKey(key).namespace) },
      ),
      getPrimary: (key, live) =>
        inner
          .getPrimary(key, live)
          .catch((error: unknown) => (inner.primary!.covers(key) ? Promise.reject(error) : undefined)),
      async listChildren(watch, owner, matchLabels) {
        const { kind, namespace } = watch.read;
        if (namespace || kind.scope === "Cluster" || (owner.namespace && !watch.noOwnerReference))
          return inner.listChildren(watch, owner, matchLabels);
        // A child in a namespace that has left still goes with its owner.
        const all = [...namespaces.names(), ...namespaces.excluded().map(({ metadata }) => metadata.name)];
        const lists = await namespaces.wherePermitted(all, (each) =>
          inner.listChildren({ ...watch, read: { ...watch.read, namespace: each } }, owner, matchLabels),
        );
        return lists.flat();
      },
    };
    const forReconcile = (state: ReconcileState): ObjectAccess => ({
      ...shared,
      reader: this.#readerFor(state, inner, inner.reader),
      dynamic: {
        discover: (...args) => inner.dynamic.discover(...args),
        acquire: (...args) => {
          const { reader, unsubscribe } = inner.dynamic.acquire(...args);
          return { reader: this.#readerFor(state, inner, reader), unsubscribe };
        },
      },
    });
    return { ...shared, forReconcile };
  }

  #readerFor(state: ReconcileState, { primary }: ObjectAccess, shared: ReconcileReader): ReconcileReader {
    const home = state.key.namespace;
    const reader = shared.from?.({ home, waits: true });
    if (!reader) return shared;
    const uid = primary?.get(state.key)?.metadata.uid ?? this.#former?.get(state.key)?.metadata.uid;
    // What refers to a namespaced owner is beside it, so the other namespaces need not be asked.
    const narrowed = (kind: Kind, query: Query): Query =>
      uid && query.owner === uid && watchesOf(this.#spec, kind).some(({ read }) => !read.namespace)
        ? { ...query, namespace: query.namespace ?? home }
        : query;
    const noting = (reads: ReconcileReader["live"]): ReconcileReader["live"] =>
      ({
        get: (kind: Kind, key: ObjectKey, signal?: AbortSignal): Promise<KubeObject | undefined> => {
          this.#runAgainOnJoin(state, key.namespace);
          return reads.get(kind, key, signal);
        },
        list: (kind: Kind, query: Query = {}, signal?: AbortSignal): Promise<KubeObject[]> => {
          this.#runAgainOnJoin(state, query.namespace);
          return reads.list(kind, narrowed(kind, query), signal);
        },
      }) as ReconcileReader["live"];
    return { ...noting(reader), live: noting(reader.live) };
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

  /** One walk of the keys serves all the namespaces that leave during the walk before it. */
  async #dropLost(): Promise<void> {
    const wasIdle = this.#dropping === "idle";
    this.#dropping = "again";
    if (!wasIdle) return;
    while (this.#dropping === "again") {
      await new Promise(setImmediate);
      this.#dropping = "running" as "running" | "again";
      await this.#host.dropLost();
    }
    this.#dropping = "idle";
  }
}

/** Ends a wait. It is made out here, so that it holds nothing of the reconcile. */
function leaving(awaited: Map<string, Listeners>, namespace: string, remove: () => void): () => void {
  return () => {
    remove();
    if (awaited.get(namespace)?.size === 0) awaited.delete(namespace);
  };
}
