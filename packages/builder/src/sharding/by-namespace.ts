// A controller under --watch-namespace-selector. Its informers follow the label by themselves. This says which keys are
// ours, and namespace-views.ts what a reconcile sees.
//
// A key in a namespace that has left is forgotten, as a restart would forget it. Nothing is finalized or pruned.
import { namespacesFor } from "@keelson/api";
import type { ObjectKey } from "@keelson/api";
import type { SelectedNamespaces } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { ObjectAccess } from "../objects/access.ts";
import { needsFinalizer } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import type { Watches } from "../triggers/watches.ts";
import { decodeKey } from "../types/keys.ts";
import type { Enqueue } from "../types/triggers.ts";
import type { KeyAssignment } from "./assignment.ts";
import { FormerNamespaces } from "./former-namespaces.ts";
import { NamespaceViews } from "./namespace-views.ts";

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
  /** The namespaces that have joined, and whose keys have yet to be looked for. */
  #joined = new Set<string | undefined>();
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
  start(watches: Watches): void {
    const former = this.#former;
    if (this.#context.signal.aborted) return;
    const unsubscribe = this.#namespaces.subscribe((name, selected) => {
      if (!selected) return void this.#dropLost();
      former?.unwatch(name);
      if (!this.#spec.primary && !this.#pinned.has(name)) void this.#enqueueKeysIn(name, watches);
    });
    this.#context.signal.addEventListener("abort", unsubscribe);
    this.#context.expose({
      inspect: () => undefined,
      busy: () => this.#dropping !== "idle" || this.#joined.size > 0 || !!former?.busy,
    });
    if (!former) return;
    watches.primary!.subscribe(({ old, object }) => object ?? former.watch(old!.metadata.namespace!));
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
  access(inner: ObjectAccess, uidLabel: string): ObjectAccess {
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
    const views = new NamespaceViews(this.#spec, this.#context, uidLabel);
    const forReconcile = (state: ReconcileState): ObjectAccess => {
      const { key } = state;
      const uid = (inner.primary?.get(key) ?? this.#former?.get(key))?.metadata.uid;
      // A declaration brings its keys whatever the labels, and with them no right to read what else is there.
      const home = this.#pinned.has(key.namespace) ? undefined : key.namespace;
      return views.accessFrom({ state, home, uid }, shared);
    };
    return { ...shared, forReconcile };
  }

  /** A key may come from a source, or from an object elsewhere, and then the namespace's own events do not bring it. */
  async #enqueueKeysIn(namespace: string, watches: Watches): Promise<void> {
    const isFirst = this.#joined.size === 0;
    const joined = this.#joined.add(namespace);
    if (!isFirst) return;
    await new Promise(setImmediate);
    this.#joined = new Set();
    const keys = watches.eachKey().map((key) => (joined.has(decodeKey(key).namespace) ? key : undefined));
    await watches.enqueueEach(keys, { cause: "its namespace joined", priority: "low" });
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
