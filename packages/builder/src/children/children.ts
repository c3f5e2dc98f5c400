// `ctx.children`, `apply`, `create`, `delete` and `prune`. They touch only what this owner controls, and delete only on
// reads that the server has confirmed. An owner that was deleted with `orphan` keeps every child.
import { developerError } from "@keelson/api";
import type { InputMeta, Kind, KubeInput, KubeObject, ObjectKey } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { DeleteOptions } from "@keelson/client";
import type { Owner } from "../ownership/ownership.ts";
import { ensureWitness, getLiveOwner, propagationOf } from "../ownership/propagation.ts";
import { canReclaimByName, reclaimByName, unsettledChildren } from "../ownership/reclaim.ts";
import { waitForRestore } from "../ownership/restore.ts";
import { isSameKind, watchesOf } from "../spec/spec.ts";
import type { WatchSpec } from "../spec/spec.ts";
import type { ApplyOptions } from "../types/context.ts";
import { describe, encodeKey, objectId } from "../types/keys.ts";
import { keyLabel, notedAsAnnotation } from "../types/marks.ts";
import { Apply } from "./apply.ts";
import type { ChildDeps } from "./apply.ts";

/** What one reconcile does to its owner's children. */
export class Children {
  readonly #deps: ChildDeps;
  readonly #owner: Owner;
  readonly #forget: (note: string) => Promise<void>;
  readonly #applies: Promise<KubeObject>[] = [];
  /** The children for which `apply` has been called. */
  readonly #applied = new Set<string>();

  constructor(deps: ChildDeps, owner: Owner, forget: (note: string) => Promise<void>) {
    this.#forget = forget;
    this.#deps = deps;
    this.#owner = owner;
  }

  async list(kind: Kind): Promise<KubeObject[]> {
    const { ownership } = this.#deps;
    const { readSet } = this.#deps.state;
    const children = await this.#controlled(kind);
    const matches = (child: KubeObject): boolean =>
      ownership.controls(this.#owner, child) || ownership.wasMadeFor(this.#owner, child);
    readSet.recordList(kind, children, { matches, live: async () => (await this.#listLive(kind)).filter(matches) });
    return children;
  }

  apply(kind: Kind, object: KubeInput, options: ApplyOptions): Promise<KubeObject> {
    const apply = async (): Promise<KubeObject> => {
      const metadata = this.#metadata(kind, object);
      const key = this.#markApplied(kind, metadata);
      return new Apply(this.#deps, this.#owner, kind, key, { ...object, metadata }).run(options);
    };
    const applying = apply();
    this.#applies.push(applying);
    return applying;
  }

  async create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    const [deps, owner] = [this.#deps, this.#owner];
    const { state, access, writer, ownership } = deps;
    state.readSet.throwIfRefuted();
    const metadata = ownership.withProvenance(owner, kind, this.#metadata(kind, object));
    const { namespace, name } = metadata;
    // No conflict will tell that a child with a generated name is there already.
    if (!name) await state.readSet.confirm(kind);
    await waitForRestore(deps, owner, kind);
    if (owner.object && ownership.lacksOwnerReference(kind)) await ensureWitness(deps, owner.object);
    try {
      return await writer.create(kind, { ...object, metadata });
    } catch (error) {
      if (!name || !isApiError(error, "AlreadyExists")) throw error;
      let live = await access.getLive(kind, { namespace, name }, state.callSignal);
      const cutOff = live && !ownership.controls(owner, live) && canReclaimByName(deps, owner, live);
      if (cutOff && !owner.object?.metadata.deletionTimestamp)
        live = await reclaimByName(deps, owner, { kind, child: live! });
      state.readSet.check(kind, { namespace, name }, live);
      throw error;
    }
  }

  async delete(kind: Kind, child: KubeObject, options?: DeleteOptions): Promise<void> {
    const { state, spec, writer, ownership } = this.#deps;
    const ours = (each: KubeObject): boolean => ownership.controls(this.#owner, each);
    // It is no child now, though it was made as one: it has been orphaned, or its owner is past taking it back.
    if (await this.#isOrphaning(ownership.wasMadeFor(this.#owner, child) && !ours(child))) return;
    if (!ours(child)) {
      await state.readSet.confirm();
      throw developerError(
        new Error(
          `${describe(kind, child.metadata)} is not this owner's child. ` +
            `To delete others' objects add .writes(${kind.kind}, ["delete"]) to controller ${spec.name}`,
        ),
        `The operator may not delete ${describe(kind, child.metadata)}, which is not this object's child`,
      );
    }
    await this.#forgetNoteOf(child);
    await writer.deleteChild(kind, child, ours, { ...options, requeue: true });
  }

  async prune(kind: Kind): Promise<void> {
    const { writer, ownership } = this.#deps;
    const children = await this.#controlled(kind);
    for (const applying of this.#applies) await applying;
    const unwanted = (child: KubeObject): boolean =>
      ownership.appliers.digestOf(child) !== undefined &&
      !this.#applied.has(objectId(kind, child.metadata)) &&
      ownership.controls(this.#owner, child) &&
      ownership.isOriginal(child);
    const shouldDelete = (child: KubeObject): boolean =>
      unwanted(child) && ownership.appliers.peersOf(child).length === 0;
    const candidates = children.filter(unwanted);
    if (candidates.length === 0 || (await this.#isOrphaning())) return;
    for (const child of candidates) {
      await this.#forgetNoteOf(child);
      if (shouldDelete(child)) await writer.deleteChild(kind, child, shouldDelete);
      else await this.#withdraw(kind, child);
    }
  }

  /**
   * Takes this controller's fields and record off a child that another still applies. The last to withdraw deletes it.
   */
  async #withdraw(kind: Kind, child: KubeObject): Promise<void> {
    const { state, writer, ownership } = this.#deps;
    const { namespace, name } = child.metadata;
    await state.readSet.confirm();
    let left = child;
    try {
      left = await writer.apply(kind, { metadata: { namespace, name } }, child, "let go of");
    } catch (error) {
      // The object cannot do without some of those fields, so they stay.
      if (!isApiError(error, "Invalid")) throw error;
    }
    const { appliers } = ownership;
    await writer.patch(kind, left, (current) => {
      if (appliers.digestOf(current) === undefined) return undefined;
      if (current !== left) state.readSet.refute(`${describe(kind, child.metadata)} has changed`);
      return { metadata: { annotations: Object.fromEntries(appliers.recordKeys(current).map((key) => [key, null])) } };
    });
  }

  /** A child that the reconcile itself gives up is not lost. Should the delete fail, its next apply notes it again. */
  async #forgetNoteOf({ metadata }: KubeObject): Promise<void> {
    const note = metadata.annotations?.[notedAsAnnotation];
    if (note === undefined || !this.#owner.object || this.#owner.object.metadata.deletionTimestamp) return;
    await this.#deps.state.readSet.confirm();
    await this.#forget(note);
  }

  /** Whether a finalizer must leave a child alone, since the owner was deleted with `orphan`. */
  async #isOrphaning(released = false): Promise<boolean> {
    const { object } = this.#owner;
    if (!object?.metadata.deletionTimestamp) return false;
    return released || propagationOf(await getLiveOwner(this.#deps, object)) === "orphan";
  }

  async #controlled(kind: Kind): Promise<KubeObject[]> {
    const [deps, owner] = [this.#deps, this.#owner];
    const { ownership } = deps;
    const ours = (child: KubeObject): boolean => ownership.controls(owner, child);
    if (!deps.state.readSet.live) return (await this.#listCached(kind)).filter(ours);
    const children: KubeObject[] = [];
    for (const found of await this.#listLive(kind)) {
      // It has lost its labels, which hides it from the server's selector, and the cache has yet to hear of that.
      const reclaims = !ours(found) && this.#canReclaim(found);
      const child = reclaims ? await reclaimByName(deps, owner, { kind, child: found }) : found;
      if (child && ours(child)) children.push(child);
    }
    return children;
  }

  #canReclaim(child: KubeObject): boolean {
    const { ownership } = this.#deps;
    const isLive = !this.#owner.object?.metadata.deletionTimestamp;
    return isLive && ownership.wasMadeFor(this.#owner, child) && ownership.isOriginal(child);
  }

  async #listCached(kind: Kind): Promise<KubeObject[]> {
    const { state, access, ownership } = this.#deps;
    const { uid } = this.#owner;
    this.#ownsOf(kind);
    // No reference can name a mere key, and asking would have the cache fetch what it left out.
    const found = this.#owner.object ? await access.reader.list(kind, { owner: uid }, state.callSignal) : [];
    if (ownership.lacksOwnerReference(kind)) {
      const labelSelector = { matchLabels: { [ownership.keys.uidLabel]: uid } };
      const labelled = await access.reader.list(kind, { labelSelector }, state.callSignal);
      found.push(...labelled.filter((child) => !child.metadata.ownerReferences?.some((each) => each.uid === uid)));
    }
    return found;
  }

  /**
   * The server cannot select by owner, so the children that lack the label are those that the cache or a write showed.
   */
  async #listLive(kind: Kind): Promise<KubeObject[]> {
    const { access, ownership } = this.#deps;
    const { readSet, callSignal: signal } = this.#deps.state;
    const labelSelector = { matchLabels: { [keyLabel]: ownership.keyDigest(this.#owner) } };
    const namespace = ownership.lacksOwnerReference(kind) ? undefined : this.#owner.key.namespace;
    const listed = await access.reader.live.list(kind, { namespace, labelSelector }, signal);
    const found = new Map<string, KubeObject | undefined>(listed.map((child) => [encodeKey(child.metadata), child]));
    const cached = await this.#listCached(kind);
    // The cache files a child under its owner's name even after it has lost its labels.
    const named = unsettledChildren(access, this.#deps.state.queueKey).filter(
      (each) => isSameKind(each.kind, kind) && this.#canReclaim(each.child),
    );
    for (const { metadata } of [...cached, ...named.map(({ child }) => child)]) {
      if (!found.has(encodeKey(metadata)))
        found.set(encodeKey(metadata), await access.reader.live.get(kind, metadata, signal));
    }
    for (const key of readSet.revealed(kind)) {
      if (!found.get(encodeKey(key))) found.set(encodeKey(key), await access.getLive(kind, key, signal));
    }
    return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, child]) => child ?? []);
  }

  /** Throws unless the controller owns the kind. */
  #ownsOf(kind: Kind): WatchSpec[] {
    const { spec } = this.#deps;
    const watches = watchesOf(spec, kind).filter(({ role }) => role === "owns");
    if (watches.length > 0) return watches;
    throw developerError(
      new Error(`Controller ${spec.name} does not own ${kind.kind}: add .owns(${kind.kind}) to it`),
      `The operator may not make a ${kind.kind}`,
    );
  }

  /** The metadata to send: what the user gave, less what the server sets, with a namespace and the owner's marks. */
  #metadata(kind: Kind, object: KubeInput): InputMeta {
    const { state, spec, ownership } = this.#deps;
    const watches = this.#ownsOf(kind);
    const { name, generateName, labels, annotations, finalizers, ownerReferences } = object.metadata ?? {};
    const given = kind.scope === "Cluster" ? undefined : object.metadata?.namespace;
    const namespace = given ?? state.defaultNamespace(kind, watches);
    if (kind.scope === "Namespaced" && namespace === undefined) {
      throw developerError(
        new Error(`${kind.kind} ${name ?? generateName} needs metadata.namespace, since its owner has none`),
        `${kind.kind} ${name ?? generateName} has no namespace`,
      );
    }
    const noOwnerReference = ownership.lacksOwnerReference(kind);
    if (!noOwnerReference && spec.primary?.scope === "Namespaced" && namespace !== this.#owner.key.namespace) {
      throw developerError(
        new Error(
          `${kind.kind} ${namespace}/${name ?? generateName} is outside its owner's namespace. ` +
            `Say .owns(${kind.kind}, { crossNamespace: true }), so that a finalizer cleans it up`,
        ),
        `The operator may not make ${kind.kind} ${namespace}/${name ?? generateName}, outside this object's namespace`,
      );
    }
    const metadata = { name, generateName, namespace, labels, annotations, finalizers, ownerReferences };
    return ownership.mark(this.#owner, metadata, noOwnerReference);
  }

  /** Takes note that this reconcile applies a child. */
  #markApplied(kind: Kind, { namespace, name }: InputMeta): ObjectKey {
    if (!name)
      throw developerError(
        new Error(`A ${kind.kind} to apply needs metadata.name; for a generated name use ctx.create`),
        `A ${kind.kind} to be made has no name`,
      );
    const key = { namespace, name };
    const id = objectId(kind, key);
    if (this.#applied.has(id)) {
      throw developerError(
        new Error(`${describe(kind, key)} is applied twice in one run, and each would undo the other: apply it once`),
        `Two things that this object needs are both named ${describe(kind, key)}`,
      );
    }
    this.#applied.add(id);
    return key;
  }
}
