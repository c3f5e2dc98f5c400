import { controllerOf, digest, resourceName } from "../../api/src/index.ts";
import type { Fields, InputMeta, Kind, KubeInput, KubeObject, ObjectKey } from "../../api/src/index.ts";
import { appliedByAnnotation } from "../../cache/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import type { DeleteOptions } from "../../client/src/index.ts";
import { digestAnnotation, isInPlace, normalize, publicDigest } from "./applied.ts";
import { warnOfDropped } from "./dropped.ts";
import { describe, encodeKey } from "./keys.ts";
import { Blocked } from "./outcome.ts";
import type { Owner } from "./ownership.ts";
import { ownsByLabel } from "./plan.ts";
import type { Relation } from "./plan.ts";
import { defaultNamespace, relationsTo } from "./reads.ts";
import type { Run } from "./run.ts";
import { create, mostTries, removeChild, writeOptions, wrote } from "./writes.ts";

/** No object has this version, so an apply that carries it either creates or conflicts. */
const createOnly = "1";

/** How often a taken name is looked at again when the cache does not show the object that holds it. */
const hiddenStrangerMs = 30_000;

/** What one run does to its owner's children. */
export class Children {
  readonly #run: Run;
  readonly #owner: Owner;
  readonly #applies: Promise<KubeObject>[] = [];
  /** The children for which `apply` has been called. */
  readonly #kept = new Set<string>();

  constructor(run: Run, owner: Owner) {
    this.#run = run;
    this.#owner = owner;
  }

  async list(kind: Kind): Promise<KubeObject[]> {
    const run = this.#run;
    const { context, ownership, plan } = run.services;
    const relations = this.#relations(kind);
    const { uid } = this.#owner;
    const found = await context.reader.list(kind, { owner: uid }, run.callSignal);
    if (relations.some((relation) => ownsByLabel(plan, relation))) {
      const labelSelector = { matchLabels: { [ownership.keys.uidLabel]: uid } };
      const labelled = await context.reader.list(kind, { labelSelector }, run.callSignal);
      found.push(...labelled.filter((child) => !child.metadata.ownerReferences?.some((each) => each.uid === uid)));
    }
    return found.filter((child) => ownership.controls(this.#owner, child));
  }

  apply(kind: Kind, object: KubeInput, adopt: boolean): Promise<KubeObject> {
    const applying = this.#apply(kind, object, adopt);
    this.#applies.push(applying);
    return applying;
  }

  create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    return create(this.#run, kind, { ...object, metadata: this.#metadata(kind, object) });
  }

  async delete(kind: Kind, child: KubeObject, options?: DeleteOptions): Promise<void> {
    const { ownership, plan } = this.#run.services;
    const ours = (each: KubeObject): boolean => ownership.controls(this.#owner, each);
    if (!ours(child)) {
      throw new Error(
        `${describe(kind, child.metadata)} is not this owner's child. ` +
          `To delete others' objects add .writes(${kind.kind}, ["delete"]) to controller ${plan.name}`,
      );
    }
    await removeChild(this.#run, kind, child, ours, options);
  }

  async prune(kind: Kind): Promise<void> {
    const { ownership } = this.#run.services;
    const children = await this.list(kind);
    for (const applying of this.#applies) await applying;
    const doomed = (child: KubeObject): boolean =>
      ownership.controls(this.#owner, child) && ownership.applied(child) && !this.#kept.has(idOf(kind, child.metadata));
    for (const child of children) if (doomed(child)) await removeChild(this.#run, kind, child, doomed);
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
    const namespace = given ?? defaultNamespace(this.#run, kind, relations);
    if (kind.scope === "Namespaced" && namespace === undefined) {
      throw new Error(`${kind.kind} ${name ?? generateName} needs metadata.namespace, since its owner has none`);
    }
    const byLabel = relations.some((each) => ownsByLabel(plan, each));
    if (!byLabel && plan.primary?.scope === "Namespaced" && namespace !== this.#owner.key.namespace) {
      throw new Error(
        `${kind.kind} ${namespace}/${name ?? generateName} is outside its owner's namespace. ` +
          `Say .owns(${kind.kind}, { crossNamespace: true }), so that a finalizer cleans it up`,
      );
    }
    const metadata = { name, generateName, namespace, labels, annotations, finalizers, ownerReferences };
    return ownership.mark(this.#owner, metadata, byLabel);
  }

  /** Marks a child as kept by this run. */
  #keep(kind: Kind, { namespace, name }: InputMeta): ObjectKey {
    if (!name) throw new Error(`A ${kind.kind} to apply needs metadata.name; for a generated name use ctx.create`);
    const key = { namespace, name };
    const id = idOf(kind, key);
    if (this.#kept.has(id)) {
      throw new Error(
        `${describe(kind, key)} is applied twice in one run, and each would undo the other: apply it once`,
      );
    }
    this.#kept.add(id);
    return key;
  }

  async #apply(kind: Kind, object: KubeInput, adopt: boolean): Promise<KubeObject> {
    const run = this.#run;
    const { context, ownership, applied } = run.services;
    const marked = this.#metadata(kind, object);
    const key = this.#keep(kind, marked);
    const annotations = { ...marked.annotations, [appliedByAnnotation]: ownership.fieldManager };
    const metadata = { ...marked, annotations: { ...annotations, [digestAnnotation]: undefined } };
    // Such a kind's main endpoint ignores status.
    const desired = normalize(kind, { ...object, metadata, ...(kind.status?.subresource && { status: undefined }) });
    const wanted = publicDigest(kind, desired);
    const body = { ...desired, metadata: { ...metadata, annotations: { ...annotations, [digestAnnotation]: wanted } } };

    let live = await context.reader.get(kind, key, run.callSignal);
    const cached = live;
    for (let tries = 1; ; tries++) {
      if (live && !ownership.controls(this.#owner, live)) {
        if (!adopt || !ownership.canAdopt(this.#owner, live)) throw await this.#nameTaken(kind, key, live, cached);
      } else if (live) {
        if (isInPlace(kind, desired, wanted, live)) return live;
        if (applied.get(live.metadata.uid) === receipt(live, desired)) return live;
      }
      const guard = { uid: live?.metadata.uid, resourceVersion: live?.metadata.resourceVersion ?? createOnly };
      try {
        const guarded = { ...body, metadata: { ...body.metadata, ...guard } };
        const reply = await context.client.apply(kind, guarded, writeOptions(run));
        wrote(run, "apply", kind, live, reply);
        warnOfDropped(run, kind, desired, reply);
        if (!isInPlace(kind, desired, wanted, reply)) applied.set(reply.metadata.uid, receipt(reply, desired));
        return reply;
      } catch (error) {
        if (!hasMovedOn(error) || tries === mostTries) throw explainImmutable(error, kind, key);
      }
      live = await context.client.get(kind, key, { signal: run.callSignal });
    }
  }

  async #nameTaken(kind: Kind, key: ObjectKey, stranger: KubeObject, cached: KubeObject | undefined): Promise<Blocked> {
    const run = this.#run;
    const { context, dependencies } = run.services;
    run.undos.push(dependencies.onObject(run.id, kind, key));
    run.note("reads", describe(kind, key));
    const now = await context.reader.get(kind, key, run.callSignal);
    const version = now?.metadata.resourceVersion;
    if (version !== stranger.metadata.resourceVersion) {
      // Either it changed before the dependency was in place, or the watch lags or hides it.
      const changed = version !== cached?.metadata.resourceVersion;
      run.requeueWithin(changed ? 0 : hiddenStrangerMs);
    }
    const controller = controllerOf(stranger);
    const whose = controller
      ? `is controlled by another ${controller.kind}, ${controller.name}`
      : "is not this object's child";
    return new Blocked("NameTaken", `${describe(kind, key)} exists and ${whose}: delete it, or choose another name`);
  }
}

function idOf(kind: Kind, key: ObjectKey): string {
  return `${resourceName(kind)} ${encodeKey(key)}`;
}

/** Stays in memory, so it may cover a Secret's values. */
function receipt(live: KubeObject, desired: Fields): string {
  return `${live.metadata.resourceVersion} ${digest(desired)}`;
}

/** Whether a guarded apply failed because the object has changed, gone or been replaced. */
function hasMovedOn(error: unknown): boolean {
  if (isApiError(error, "Conflict")) return true;
  return isApiError(error, "Invalid") && error.causes.some(({ field }) => field === "metadata.uid");
}

function explainImmutable(error: unknown, kind: Kind, key: ObjectKey): unknown {
  if (!isApiError(error, "Invalid")) return error;
  const immutable = /immutable|may not change|may not be changed|cannot change|updates to .* are forbidden/i;
  const fields = error.causes.filter(({ message }) => immutable.test(message ?? "")).map(({ field }) => field);
  if (fields.length === 0) return error;
  return new Error(
    `${describe(kind, key)}: ${[...new Set(fields)].join(", ")} cannot be changed once the object exists. ` +
      "Delete the object so that it is made anew, or give the new one another name",
    { cause: error },
  );
}
