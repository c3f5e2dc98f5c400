// An object keeps our finalizer when its namespace leaves, since removing it would leak what it guards. So the install
// that served it last still finalizes it. An annotation, written with the finalizer, says which install that is.
//
// Each such namespace has one watch of metadata, which keeps only the objects that are being deleted. A sweep finds the
// namespaces that left while this process was not running, and ends the watches of those that have nothing of ours.
import { backoffDelay, digest, matchesSelector, nameSelector, Notifier, parseSelector } from "@keelson/api";
import type { KubeObject, LabelRequirement, ObjectKey, ObjectMeta, ReadDeclaration } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import type { Informer, SelectedNamespaces } from "@keelson/cache";
import { unlessForbidden } from "@keelson/client";
import type { RunContext } from "@keelson/manager";
import { ignoreNotServed } from "../objects/access.ts";
import type { OwnerDeps } from "../ownership/ownership.ts";
import { defaultFinalizer, finalizerNames } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import { writeIdOf } from "../triggers/own-writes.ts";
import { encodeKey } from "../types/keys.ts";
import { StaleReadError, WaitingError } from "../types/outcome.ts";
import type { Enqueue } from "../types/triggers.ts";
import { claimKey, readClaim } from "./claim.ts";

const sweepEvery = 300_000;
/** Up to this many are asked one by one, since a list of the whole cluster may be long. */
const fewNamespaces = 16;
/** An object that does not say who served it is left for this long to any other process that may have. */
const unmarkedWait = 30_000;
/** Nothing else is watched there, so a finalizer that waits is asked again this often. */
const pollEvery = 5000;
const nameLabel = "kubernetes.io/metadata.name";

/** One controller's duty to finalize objects in namespaces that are not selected. */
export class FormerNamespaces {
  /** Whether a sweep is wanted at once. */
  busy = true;
  readonly #context: RunContext;
  readonly #namespaces: SelectedNamespaces;
  readonly #read: ReadDeclaration;
  readonly #finalizers: readonly string[];
  readonly #ownFinalizer: string;
  readonly #annotation: string;
  readonly #install: string;
  /** The selector's terms about a namespace's name. */
  readonly #byName: readonly LabelRequirement[];
  readonly #enqueue: Enqueue;
  readonly #onLoss: () => void;
  readonly #due = new Set<string>();
  readonly #wake = new Notifier();
  readonly #watches = new Map<string, Informer>();
  /** Keys that are taken from another install. If that selects them too and takes them back, it may keep them. */
  readonly #contested = new Map<string, "taking" | "taken">();

  constructor(spec: ControllerSpec, context: RunContext, enqueue: Enqueue, onLoss: () => void) {
    const { operator, cache } = context;
    this.#context = context;
    this.#namespaces = cache.namespaces!;
    this.#read = spec.watches.find(({ role }) => role === "for")!.read;
    this.#finalizers = finalizerNames(spec, operator);
    this.#ownFinalizer = defaultFinalizer(spec, operator);
    this.#annotation = `keelson.dev/install-${digest(this.#finalizers[0]!).slice(0, 10)}`;
    this.#install = `${operator.namespace}/${operator.installName ?? operator.name}`;
    this.#byName = parseSelector(operator.watchNamespaceSelector!).filter(({ key }) => key === nameLabel);
    this.#enqueue = enqueue;
    this.#onLoss = onLoss;
  }

  /** Sweeps until the controller stops. */
  async run(): Promise<void> {
    const { clock, signal, log, cache } = this.#context;
    cache.watch({ kind: Namespace, cache: "metadata" }).subscribe(({ old, object }) => {
      if (!object) this.unwatch(old!.metadata.name);
    });
    // Its objects announce a namespace that leaves, unless it leaves before they are listed.
    const unsubscribe = this.#namespaces.subscribe((name) => this.#watches.has(name) || this.#lookAt(name));
    let sweepAt = -Infinity;
    for (let failures = 0; !signal.aborted;) {
      const all = clock.monotonic() >= sweepAt;
      const names = all ? this.#namespaces.excluded().map(({ metadata }) => metadata.name) : [...this.#due];
      this.#due.clear();
      try {
        await this.#sweep(names);
        failures = 0;
        if (all) sweepAt = clock.monotonic() + sweepEvery;
      } catch (err) {
        if (signal.aborted) break;
        sweepAt = clock.monotonic() + backoffDelay({ initial: 1000, max: sweepEvery }, failures++);
        log.warn({ err }, "Cannot look for objects to finalize in namespaces that have left. This is tried again");
      }
      this.busy = this.#due.size > 0;
      await this.#wake.wait(signal, { clock, ms: Math.max(0, sweepAt - clock.monotonic()) });
    }
    unsubscribe();
  }

  /** Has one namespace swept now. */
  #lookAt(namespace: string): void {
    if (!this.#namespaces.excludes(namespace)) return;
    this.#due.add(namespace);
    this.busy = true;
    this.#wake.notify();
  }

  /** Begins to watch a namespace that is not selected. */
  watch(namespace: string): void {
    if (this.#watches.has(namespace) || !this.#namespaces.excludes(namespace) || this.#context.signal.aborted) return;
    const { kind, names, optional, sharded } = this.#read;
    const scope = { kind, namespace, names, optional, sharded, partial: true };
    const informer = this.#context.cache.watch({ ...scope, cache: "metadata", filter: this.#isDue });
    this.#watches.set(namespace, informer);
    informer.subscribe(({ object, via }) => {
      // Once the last object has gone the rights may go too, and a watch that stayed would complain for ever.
      if (!object && Iterator.from(informer.values()).next().done) this.#lookAt(namespace);
      if (!object) return this.#onLoss();
      const writeId = via === "watch" ? writeIdOf(kind, object) : undefined;
      const cause = "a deletion in a namespace that has left";
      this.#enqueue(encodeKey(object.metadata), { cause, priority: "normal", writeId });
    });
  }

  unwatch(namespace: string): void {
    this.#watches.get(namespace)?.release();
    this.#watches.delete(namespace);
  }

  /** The metadata of an object that waits to be finalized. */
  get(key: ObjectKey): KubeObject | undefined {
    return this.#watches.get(key.namespace!)?.get(key);
  }

  *keys(): Generator<string> {
    yield* this.#contested.keys();
    for (const informer of this.#watches.values()) for (const each of informer.values()) yield encodeKey(each.metadata);
  }

  forget(key: string): void {
    this.#contested.delete(key);
  }

  /** The annotations to write on an object that is about to be reconciled, if it does not name this install. */
  async mark({ state, access }: OwnerDeps, cached: KubeObject): Promise<Record<string, string> | undefined> {
    // A transform may have dropped it.
    const hidden = this.#read.transform && !cached.metadata.annotations?.[this.#annotation];
    const object = (hidden && (await access.getMetadata(this.#read.kind, state.key))) || cached;
    const holder = object.metadata.annotations?.[this.#annotation];
    if (holder === this.#install || this.#contested.get(state.queueKey) === "taken") return undefined;
    if (holder !== undefined) {
      // The other may have heard sooner that the namespace has passed from this install to it.
      const namespace = await access.getMetadata(Namespace, { name: state.key.namespace! });
      if (!matchesSelector(this.#context.operator.watchNamespaceSelector, namespace?.metadata.labels))
        throw new StaleReadError(`The namespace ${state.key.namespace} is no longer selected`);
      this.#contested.set(state.queueKey, "taking");
    }
    return { [this.#annotation]: this.#install };
  }

  /** Called once the mark has been written. */
  onAcquired(key: string): void {
    if (this.#contested.has(key)) this.#contested.set(key, "taken");
  }

  /** A key's whole object, if it is being deleted and is ours to finalize. */
  async findTerminating({ state }: OwnerDeps): Promise<KubeObject | undefined> {
    const known = this.get(state.key);
    if (!known) return undefined;
    const { kind, names, optional, transform } = this.#read;
    const { namespace, annotations, deletionTimestamp, resourceVersion } = known.metadata;
    const left = Date.parse(deletionTimestamp!) + unmarkedWait - this.#context.clock.now();
    if (left > 0 && annotations?.[this.#annotation] === undefined) {
      state.requeueWithin(left);
      const message = `This ${kind.kind} is outside the selected namespaces, and another install may be finalizing it`;
      throw new WaitingError("OutsideSelector", message);
    }
    const reader = this.#context.cache.reader([{ kind, namespace, names, optional, transform, cache: "none" }]);
    const object = await reader.get(kind, state.key).finally(() => reader.release());
    if (object && object.metadata.resourceVersion !== resourceVersion)
      throw new StaleReadError(`This ${kind.kind} has changed since it was found to be ours to finalize`);
    state.requeueWithin(pollEvery);
    return object;
  }

  async #sweep(namespaces: readonly string[]): Promise<void> {
    const { client, signal } = this.#context;
    const { kind, names } = this.#read;
    const before = [...this.#watches];
    const found = new Set<string>();
    const search = async (namespace?: string): Promise<string | undefined> => {
      for (const name of names ?? [undefined]) {
        const options = { namespace, fieldSelector: name && nameSelector(name), metadataOnly: true, signal };
        try {
          for await (const { items } of client.pages(kind, options)) {
            for (const { metadata } of items) if (this.#isOurs(metadata)) found.add(metadata.namespace!);
          }
        } catch (error) {
          ignoreNotServed(error);
        }
      }
      return namespace;
    };
    // `undefined` among these stands for the whole cluster.
    const seen =
      namespaces.length > fewNamespaces
        ? await this.#namespaces.wherePermitted(namespaces, search)
        : (await Promise.all(namespaces.map((each) => unlessForbidden(search(each))))).flatMap((each) => each ?? []);
    // One that is forbidden keeps its watch, which reports that, and goes on once it is granted.
    const listed = new Set(seen);
    const isEmpty = (name: string): boolean => !found.has(name) && (listed.has(undefined) || listed.has(name));
    for (const [name, informer] of before)
      if (isEmpty(name) && this.#watches.get(name) === informer) this.unwatch(name);
    for (const name of found) this.watch(name);
  }

  readonly #isDue = (metadata: ObjectMeta): boolean => !!metadata.deletionTimestamp && this.#isOurs(metadata);

  #isOurs(metadata: ObjectMeta): boolean {
    const { finalizers = [], annotations, namespace } = metadata;
    if (!finalizers.some((name) => this.#finalizers.includes(name))) return false;
    // Controllers with different selectors may share a finalizer.
    const { name } = this.#context;
    if ((readClaim(metadata, claimKey(this.#finalizers[0]!))?.controller ?? name) !== name) return false;
    // A namespace that the selector rules out by name may be another install's, which marks nothing.
    if (!matchesSelector(this.#byName, { [nameLabel]: namespace! })) return false;
    const holder = annotations?.[this.#annotation];
    // One with no mark was served before there was a selector, or by another operator that has the same finalizer.
    return holder === undefined ? finalizers.includes(this.#ownFinalizer) : holder === this.#install;
  }
}
