// Whose child an object is. These are pure judgements, and every delete or overwrite of a child rests on them: an
// object is ours only if its owner controls it and it is no copy. docs/children.md lists the evidence for each write.
import type { LRUCache } from "lru-cache";
import { controllerOf, digest, formatKey, ownerReference, parseSelector } from "@keelson/api";
import type { InputMeta, Kind, KubeObject, ObjectKey } from "@keelson/api";
import { appliedFields } from "@keelson/cache";
import type { OperatorInfo } from "@keelson/manager";
import type { ObjectAccess } from "../objects/access.ts";
import type { ObjectWriter } from "../objects/writer.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import type { OwnerLookup } from "../triggers/watches.ts";
import { decodeKey, encodeKey } from "../types/keys.ts";
import { appliedByAnnotation, isApplierAnnotation, keyLabel, madeAsAnnotation, notePrefix } from "../types/marks.ts";
import type { OwnershipKeys } from "../types/marks.ts";
import { lruMap } from "../util/lru.ts";
import { Appliers } from "./appliers.ts";

/** How much of a `generateName` the server keeps. */
const longestPrefix = 58;

/** Whose children a reconcile deals with. */
export interface Owner {
  readonly key: ObjectKey;
  /** For a key without an object, a digest of the key. */
  readonly uid: string;
  readonly object: KubeObject | undefined;
}

/** What it takes to act for an owner in one reconcile. */
export interface OwnerDeps {
  readonly state: ReconcileState;
  readonly spec: ControllerSpec;
  readonly access: ObjectAccess;
  readonly writer: ObjectWriter;
  readonly ownership: Ownership;
}

/**
 * How a controller marks and recognises children. Control is a controller reference or, where Kubernetes forbids one,
 * the owner's uid in a label together with its name in two annotations. A restore or an orphaning delete ends control,
 * but leaves the marks that name the owner, so that one of that name can take the child back.
 */
export class Ownership implements OwnerLookup {
  readonly fieldManager: string;
  readonly keys: OwnershipKeys;
  readonly appliers: Appliers;
  /** The labels that choose an object's shard. Children carry their owner's. */
  readonly shardLabels: readonly string[];
  /** The uids of owners that are known to have the orphan witness. */
  readonly witnessed: LRUCache<string, true> = lruMap(10_000);
  readonly #primary: Kind | undefined;
  readonly #ownerKind: string;
  readonly #noOwnerReference: readonly Kind[];

  constructor(
    spec: ControllerSpec,
    keys: OwnershipKeys,
    operator: OperatorInfo,
    operatorHas: (name: string) => boolean,
  ) {
    const { name, primary, watches } = spec;
    this.fieldManager = `${operator.name}/${name}`;
    this.keys = keys;
    this.appliers = new Appliers(operator.name, name, operatorHas);
    this.shardLabels = primary ? parseSelector(operator.watchLabelSelector ?? {}).map(({ key }) => key) : [];
    this.#primary = primary;
    this.#ownerKind = primary ? [primary.kind, primary.group].filter(Boolean).join(".") : this.fieldManager;
    this.#noOwnerReference = watches.filter(({ noOwnerReference }) => noOwnerReference).map(({ read }) => read.kind);
  }

  owner(key: ObjectKey, object: KubeObject | undefined): Owner {
    return { key, object, uid: object?.metadata.uid ?? digest([this.fieldManager, encodeKey(key)]).slice(0, 32) };
  }

  /** Whether the children of a kind, or those of this object's, go without an owner reference. */
  lacksOwnerReference({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): boolean {
    return this.#noOwnerReference.some((each) => each.kind === kind && each.apiVersion === apiVersion);
  }

  /** A child's metadata, with the marks that give its owner control. */
  mark(owner: Owner, metadata: InputMeta, noOwnerReference: boolean): InputMeta {
    const { [keyLabel]: _, ...labels }: Record<string, string> = {
      ...metadata.labels,
      [this.keys.uidLabel]: owner.uid,
    };
    for (const label of this.shardLabels) {
      const value = owner.object?.metadata.labels?.[label];
      if (value !== undefined) labels[label] = value;
    }
    // A reconcile may pass on the annotations of an object that is itself a child, or has notes.
    const given = Object.entries(metadata.annotations ?? {}).filter(
      ([key]) => !this.isMark(key) && !key.startsWith(notePrefix),
    );
    const annotations = Object.fromEntries(given);
    if (noOwnerReference || !owner.object)
      return { ...metadata, labels, annotations: { ...annotations, ...this.#ownerAnnotations(owner) } };
    const others = (metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid);
    const ownerReferences = [ownerReference(owner.object, { controller: true }), ...others];
    return { ...metadata, labels, annotations, ownerReferences };
  }

  /** Adds the marks that outlast control: whose the child is, and that it is no copy. They are compared by value. */
  withProvenance(owner: Owner, kind: Kind, metadata: InputMeta): InputMeta {
    const { namespace, name, generateName = "" } = metadata;
    const madeAs = `${kind.kind} ${formatKey({ namespace, name: name ?? `${generateName.slice(0, longestPrefix)}*` })}`;
    const labels = { ...metadata.labels, [keyLabel]: this.keyDigest(owner) };
    const annotations = { ...metadata.annotations, ...this.#ownerAnnotations(owner), [madeAsAnnotation]: madeAs };
    return { ...metadata, labels, annotations };
  }

  keyDigest({ key }: Owner): string {
    return digest([this.#ownerKind, encodeKey(key)]).slice(0, 32);
  }

  /** Whether a label or annotation is one of those that keelson puts on children. */
  isMark(key: string): boolean {
    return (
      key === keyLabel || key === madeAsAnnotation || isApplierAnnotation(key) || Object.values(this.keys).includes(key)
    );
  }

  /** Whether a child has a mark of each sort. */
  isMarked({ metadata: { labels, annotations } }: KubeObject): boolean {
    const { uidLabel, keyAnnotation, kindAnnotation } = this.keys;
    const annotated = [keyAnnotation, kindAnnotation, madeAsAnnotation].every((key) => annotations?.[key]);
    return annotated && [uidLabel, keyLabel].every((key) => labels?.[key]);
  }

  /** Whether an object has its marks from another, as when a tool copies a Secret to a further namespace. */
  isCopy({ kind, metadata }: KubeObject): boolean {
    const madeAs = metadata.annotations?.[madeAsAnnotation];
    if (madeAs === undefined) return false;
    const actual = `${kind} ${formatKey(metadata)}`;
    return madeAs.endsWith("*") ? !actual.startsWith(madeAs.slice(0, -1)) : actual !== madeAs;
  }

  /**
   * Whether there is evidence that a controller made this very object. Where the mark that says so is missing, its
   * field managers do, since a copy has the copier's. A cached object knows only those that applied it.
   */
  isOriginal(child: KubeObject): boolean {
    if (child.metadata.annotations?.[madeAsAnnotation] !== undefined) return !this.isCopy(child);
    const applier = child.metadata.annotations?.[appliedByAnnotation];
    const applied = appliedFields(child);
    if (applied?.[this.fieldManager] ?? (applier && applied?.[applier])) return true;
    const label = `f:${this.keys.uidLabel}`;
    return (child.metadata.managedFields ?? []).some(
      ({ manager, fieldsV1 }) => manager?.includes("/") && JSON.stringify(fieldsV1).includes(JSON.stringify(label)),
    );
  }

  /** The uid of whatever controls an object, by either means. */
  controllerUid(child: KubeObject): string | undefined {
    const reference = controllerOf(child);
    if (reference) return reference.uid;
    const { labels, annotations } = child.metadata;
    return annotations?.[this.keys.kindAnnotation] === undefined ? undefined : labels?.[this.keys.uidLabel];
  }

  controls(owner: Owner, child: KubeObject): boolean {
    if (this.controllerUid(child) !== owner.uid || this.isCopy(child)) return false;
    return controllerOf(child) !== undefined || !this.needsReference(owner, child);
  }

  /** Whether a child is of a kind that has an owner reference, and in a place where it can. */
  needsReference(owner: Owner, child: KubeObject): boolean {
    if (!owner.object || this.lacksOwnerReference(child)) return false;
    return owner.key.namespace === undefined || owner.key.namespace === child.metadata.namespace;
  }

  /** Whether nothing controls an object, and it was made for an owner of this kind and name. */
  wasMadeFor(owner: Owner, child: KubeObject): boolean {
    return !controllerOf(child) && !this.isCopy(child) && this.#namedKey(child) === encodeKey(owner.key);
  }

  /** The uid in the label of an object that nothing controls, and whose marks do not say which owner that was. */
  formerUid(child: KubeObject): string | undefined {
    const { labels, annotations } = child.metadata;
    if (controllerOf(child) || annotations?.[this.keys.kindAnnotation] !== undefined || this.isCopy(child))
      return undefined;
    return labels?.[this.keys.uidLabel];
  }

  /** Whether an object is not under the control of any other owner. */
  canAdopt(owner: Owner, child: KubeObject): boolean {
    const reference = controllerOf(child);
    if (reference) return reference.uid === owner.uid;
    if (this.controllerUid(child) === undefined || this.isCopy(child)) return true;
    // Under `forKeys` the owner's kind is the field manager, which a renamed operator no longer has.
    const { [this.keys.kindAnnotation]: kind = "", [this.keys.keyAnnotation]: key } = child.metadata.annotations ?? {};
    return !this.#primary && key === formatKey(owner.key) && kind.includes("/") && !this.appliers.isSibling(kind);
  }

  /** Whether a child can be left to its controller reference: it has all marks or none, and cannot change shard. */
  isSettled(child: KubeObject): boolean {
    if (this.shardLabels.length > 0 || !controllerOf(child)) return false;
    return this.isMarked(child) || !this.hasSomeMark(child);
  }

  hasSomeMark({ metadata: { labels, annotations } }: KubeObject): boolean {
    return (labels?.[this.keys.uidLabel] ?? annotations?.[madeAsAnnotation]) !== undefined;
  }

  /**
   * The queue key of a child's owner, if that is of this controller's kind. A child that this controller applied, and
   * that tells only its owner's uid, is filed under a key that no object can have.
   */
  ownerKeyOf(child: KubeObject): string | undefined {
    const primary = this.#primary;
    const namespace = primary?.scope === "Cluster" ? undefined : child.metadata.namespace;
    const reference = controllerOf(child);
    if (reference) {
      const group = reference.apiVersion.slice(0, Math.max(0, reference.apiVersion.indexOf("/")));
      if (reference.kind !== primary?.kind || group !== primary.group) return undefined;
      return encodeKey({ namespace, name: reference.name });
    }
    const uid = primary && this.formerUid(child);
    if (uid && this.appliers.digestOf(child) !== undefined) return encodeKey({ namespace, name: `(uid ${uid})` });
    return this.#namedKey(child);
  }

  #ownerAnnotations({ key }: Owner): Record<string, string> {
    return { [this.keys.keyAnnotation]: formatKey(key), [this.keys.kindAnnotation]: this.#ownerKind };
  }

  #namedKey({ metadata: { annotations } }: KubeObject): string | undefined {
    const key = annotations?.[this.keys.keyAnnotation];
    return key && annotations[this.keys.kindAnnotation] === this.#ownerKind ? encodeKey(decodeKey(key)) : undefined;
  }
}
