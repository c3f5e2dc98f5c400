import type { InputMeta, Kind, KubeInput, KubeObject, ObjectKey } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { DeleteOptions } from "@keelson/client";
import { Apply } from "./apply.ts";
import { describe, encodeKey } from "../types/keys.ts";
import { keyLabel } from "../ownership/ownership.ts";
import type { Owner } from "../ownership/ownership.ts";
import { patch } from "../objects/patch.ts";
import type { Relation } from "../spec/spec.ts";
import { ensureWitness, liveOwner, propagationOf } from "../ownership/propagation.ts";
import { idOf } from "../state/read-set.ts";
import { defaultNamespace, relationsTo } from "../objects/reader.ts";
import { canReclaimByName, reclaimByName } from "../ownership/reclaim.ts";
import type { Run } from "../state/state.ts";
import { create, removeChild, writeOptions, wrote } from "../objects/writer.ts";

/** What one run does to its owner's children. */
export class Children {
  readonly #run: Run;
  readonly #owner: Owner;
  readonly #applies: Promise<KubeObject>[] = [];
  /** The children for which `apply` has been called. */
  readonly #applied = new Set<string>();

  constructor(run: Run, owner: Owner) {
    this.#run = run;
    this.#owner = owner;
  }

  async list(kind: Kind): Promise<KubeObject[]> {
    const { readSet, services } = this.#run;
    const children = await this.#controlled(kind);
    const matches = (child: KubeObject): boolean =>
      services.ownership.controls(this.#owner, child) || services.ownership.wasMadeFor(this.#owner, child);
    readSet.listed(kind, children, { matches, live: async () => (await this.#listLive(kind)).filter(matches) });
    return children;
  }

  apply(kind: Kind, object: KubeInput, adopt: boolean): Promise<KubeObject> {
    const apply = async (): Promise<KubeObject> => {
      const metadata = this.#metadata(kind, object);
      return new Apply(this.#run, this.#owner, kind, this.#claim(kind, metadata), { ...object, metadata }).run(adopt);
    };
    const applying = apply();
    this.#applies.push(applying);
    return applying;
  }

  async create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    const [run, owner] = [this.#run, this.#owner];
    const { ownership, context } = run.services;
    run.readSet.throwIfRefuted();
    const marked = this.#metadata(kind, object);
    const { labels, annotations } = ownership.provenance(owner, kind, marked);
    const metadata = {
      ...marked,
      labels: { ...marked.labels, ...labels },
      annotations: { ...marked.annotations, ...annotations },
    };
    const { namespace, name } = metadata;
    // No conflict will tell that a child with a generated name is there already.
    if (!name) await run.readSet.confirm(kind);
    if (owner.object && ownership.isByLabel(kind)) await ensureWitness(run, owner.object);
    try {
      return await create(run, kind, { ...object, metadata });
    } catch (error) {
      if (!name || !isApiError(error, "AlreadyExists")) throw error;
      let live = await context.client.get(kind, { namespace, name }, { signal: run.callSignal });
      const cutOff = live && !ownership.controls(owner, live) && canReclaimByName(run, owner, live);
      if (cutOff && !owner.object?.metadata.deletionTimestamp) live = await reclaimByName(run, owner, kind, live!);
      run.readSet.check(kind, { namespace, name }, live);
      throw error;
    }
  }

  async delete(kind: Kind, child: KubeObject, options?: DeleteOptions): Promise<void> {
    const { ownership, plan } = this.#run.services;
    const ours = (each: KubeObject): boolean => ownership.controls(this.#owner, each);
    // It is no child now, though it was made as one: it has been orphaned, or its owner is past taking it back.
    if (await this.#isOrphaning(ownership.wasMadeFor(this.#owner, child) && !ours(child))) return;
    if (!ours(child)) {
      await this.#run.readSet.confirm();
      throw new Error(
        `${describe(kind, child.metadata)} is not this owner's child. ` +
          `To delete others' objects add .writes(${kind.kind}, ["delete"]) to controller ${plan.name}`,
      );
    }
    await removeChild(this.#run, kind, child, ours, { ...options, echo: true });
  }

  async prune(kind: Kind): Promise<void> {
    const { ownership } = this.#run.services;
    const children = await this.#controlled(kind);
    for (const applying of this.#applies) await applying;
    const unwanted = (child: KubeObject): boolean =>
      ownership.appliers.digestOf(child) !== undefined &&
      !this.#applied.has(idOf(kind, child.metadata)) &&
      ownership.controls(this.#owner, child) &&
      ownership.isOriginal(child);
    const doomed = (child: KubeObject): boolean => unwanted(child) && ownership.appliers.peersOf(child).length === 0;
    const going = children.filter(unwanted);
    if (going.length === 0 || (await this.#isOrphaning())) return;
    for (const child of going) {
      if (doomed(child)) await removeChild(this.#run, kind, child, doomed);
      else await this.#withdraw(kind, child);
    }
  }

  /** Takes this controller's fields and record off a child that another still applies. The last to let go deletes it. */
  async #withdraw(kind: Kind, child: KubeObject): Promise<void> {
    const run = this.#run;
    const { namespace, name, uid, resourceVersion } = child.metadata;
    await run.readSet.confirm();
    let left = child;
    try {
      left = await run.services.context.client.apply(
        kind,
        { metadata: { namespace, name, uid, resourceVersion } },
        writeOptions(run),
      );
      wrote(run, "let go of", kind, child, left);
    } catch (error) {
      // The object cannot do without some of those fields, so they stay.
      if (!isApiError(error, "Invalid")) throw error;
    }
    const { appliers } = run.services.ownership;
    await patch(run, kind, left, (current) => {
      if (appliers.digestOf(current) === undefined) return undefined;
      if (current !== left) run.readSet.refute(`${describe(kind, child.metadata)} has changed`);
      return { metadata: { annotations: Object.fromEntries(appliers.recordKeys(current).map((key) => [key, null])) } };
    });
  }

  /** Whether a finalizer must leave a child alone, since the owner was deleted with `orphan`. */
  async #isOrphaning(released = false): Promise<boolean> {
    const { object } = this.#owner;
    if (!object?.metadata.deletionTimestamp) return false;
    return released || propagationOf(await liveOwner(this.#run, object)) === "orphan";
  }

  async #controlled(kind: Kind): Promise<KubeObject[]> {
    const found = await (this.#run.readSet.live ? this.#listLive(kind) : this.#listCached(kind));
    return found.filter((child) => this.#run.services.ownership.controls(this.#owner, child));
  }

  async #listCached(kind: Kind): Promise<KubeObject[]> {
    const run = this.#run;
    const { context, ownership } = run.services;
    const { uid } = this.#owner;
    this.#relations(kind);
    // No reference can name a mere key, and asking would have the cache fetch what it left out.
    const found = this.#owner.object ? await context.reader.list(kind, { owner: uid }, run.callSignal) : [];
    if (ownership.isByLabel(kind)) {
      const labelSelector = { matchLabels: { [ownership.keys.uidLabel]: uid } };
      const labelled = await context.reader.list(kind, { labelSelector }, run.callSignal);
      found.push(...labelled.filter((child) => !child.metadata.ownerReferences?.some((each) => each.uid === uid)));
    }
    return found;
  }

  /** The server cannot select by owner, so the children that lack the label are those that the cache or a write showed. */
  async #listLive(kind: Kind): Promise<KubeObject[]> {
    const { services, readSet, callSignal: signal } = this.#run;
    const { context, ownership } = services;
    const labelSelector = { matchLabels: { [keyLabel]: ownership.keyDigest(this.#owner) } };
    const namespace = ownership.isByLabel(kind) ? undefined : this.#owner.key.namespace;
    const listed = await context.reader.live.list(kind, { namespace, labelSelector }, signal);
    const found = new Map<string, KubeObject | undefined>(listed.map((child) => [encodeKey(child.metadata), child]));
    for (const { metadata } of await this.#listCached(kind)) {
      if (!found.has(encodeKey(metadata)))
        found.set(encodeKey(metadata), await context.reader.live.get(kind, metadata, signal));
    }
    for (const key of readSet.revealed(kind)) {
      if (!found.get(encodeKey(key))) found.set(encodeKey(key), await context.client.get(kind, key, { signal }));
    }
    return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, child]) => child ?? []);
  }

  #relations(kind: Kind): Relation[] {
    const relations = relationsTo(this.#run, kind).filter(({ role }) => role === "owns");
    if (relations.length > 0) return relations;
    throw new Error(
      `Controller ${this.#run.services.plan.name} does not own ${kind.kind}: add .owns(${kind.kind}) to it`,
    );
  }

  /** The metadata to send: what the user gave, less what the server sets, with a namespace and the owner's marks. */
  #metadata(kind: Kind, object: KubeInput): InputMeta {
    const { ownership, plan } = this.#run.services;
    const relations = this.#relations(kind);
    const { name, generateName, labels, annotations, finalizers, ownerReferences } = object.metadata ?? {};
    const given = kind.scope === "Cluster" ? undefined : object.metadata?.namespace;
    const namespace =
      given ??
      defaultNamespace(
        this.#run,
        kind,
        relations.map(({ read }) => read),
      );
    if (kind.scope === "Namespaced" && namespace === undefined) {
      throw new Error(`${kind.kind} ${name ?? generateName} needs metadata.namespace, since its owner has none`);
    }
    const byLabel = ownership.isByLabel(kind);
    if (!byLabel && plan.primary?.scope === "Namespaced" && namespace !== this.#owner.key.namespace) {
      throw new Error(
        `${kind.kind} ${namespace}/${name ?? generateName} is outside its owner's namespace. ` +
          `Say .owns(${kind.kind}, { crossNamespace: true }), so that a finalizer cleans it up`,
      );
    }
    const metadata = { name, generateName, namespace, labels, annotations, finalizers, ownerReferences };
    return ownership.mark(this.#owner, metadata, byLabel);
  }

  /** Takes note that this run applies a child. */
  #claim(kind: Kind, { namespace, name }: InputMeta): ObjectKey {
    if (!name) throw new Error(`A ${kind.kind} to apply needs metadata.name; for a generated name use ctx.create`);
    const key = { namespace, name };
    const id = idOf(kind, key);
    if (this.#applied.has(id)) {
      throw new Error(
        `${describe(kind, key)} is applied twice in one run, and each would undo the other: apply it once`,
      );
    }
    this.#applied.add(id);
    return key;
  }
}
