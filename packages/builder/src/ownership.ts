import { controllerOf, digest, formatKey, ownerReference, parseSelector } from "../../api/src/index.ts";
import type { InputMeta, Kind, KubeObject, ObjectKey } from "../../api/src/index.ts";
import { appliedByAnnotation } from "../../cache/src/index.ts";
import type { OperatorInfo } from "../../manager/src/index.ts";
import { decodeKey, encodeKey } from "./keys.ts";
import type { OwnershipKeys, Plan } from "./plan.ts";

/** Whom a run's children belong to: its object or, where there is none, its key. */
export interface Owner {
  readonly key: ObjectKey;
  readonly uid: string;
  readonly object?: KubeObject;
}

/**
 * How children record their owner. Each has the owner's uid in a label. Control is a controller reference or, where
 * Kubernetes forbids one, that label together with two annotations.
 */
export class Ownership {
  readonly fieldManager: string;
  readonly keys: OwnershipKeys;
  /** The labels that choose an object's shard. Children carry their owner's. */
  readonly shardLabels: readonly string[];
  readonly #primary: Kind | undefined;
  readonly #ownerKind: string;

  constructor({ name, primary }: Plan, keys: OwnershipKeys, operator: OperatorInfo) {
    this.fieldManager = `${operator.name}/${name}`;
    this.keys = keys;
    this.shardLabels = primary ? parseSelector(operator.watchLabelSelector ?? {}).map(({ key }) => key) : [];
    this.#primary = primary;
    this.#ownerKind = primary ? [primary.kind, primary.group].filter(Boolean).join(".") : this.fieldManager;
  }

  owner(key: ObjectKey, object: KubeObject | undefined): Owner {
    return { key, object, uid: object?.metadata.uid ?? digest([this.fieldManager, encodeKey(key)]).slice(0, 32) };
  }

  /** A child's metadata with its owner recorded. */
  mark(owner: Owner, metadata: InputMeta, byLabel: boolean): InputMeta {
    const labels: Record<string, string> = { ...metadata.labels, [this.keys.uidLabel]: owner.uid };
    for (const label of this.shardLabels) {
      const value = owner.object?.metadata.labels?.[label];
      if (value !== undefined) labels[label] = value;
    }
    if (owner.object && !byLabel) {
      const others = (metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid);
      return { ...metadata, labels, ownerReferences: [ownerReference(owner.object, { controller: true }), ...others] };
    }
    const { keyAnnotation, kindAnnotation } = this.keys;
    const marks = { [keyAnnotation]: formatKey(owner.key), [kindAnnotation]: this.#ownerKind };
    return { ...metadata, labels, annotations: { ...metadata.annotations, ...marks } };
  }

  /** The uid of whatever controls an object, by either means. */
  controllerUid(child: KubeObject): string | undefined {
    const reference = controllerOf(child);
    if (reference) return reference.uid;
    const { labels, annotations } = child.metadata;
    return annotations?.[this.keys.kindAnnotation] === undefined ? undefined : labels?.[this.keys.uidLabel];
  }

  controls(owner: Owner, child: KubeObject): boolean {
    return this.controllerUid(child) === owner.uid;
  }

  /** Whether nothing controls an object, or only an earlier holder of this owner's name. */
  canAdopt(owner: Owner, child: KubeObject): boolean {
    if (this.controllerUid(child) === undefined) return true;
    return !controllerOf(child) && this.ownerKeyOf(child) === encodeKey(owner.key);
  }

  /** Whether a child can be left to its controller reference: it neither outlives its owner nor changes shard. */
  isSettled(child: KubeObject): boolean {
    return this.shardLabels.length === 0 && controllerOf(child) !== undefined;
  }

  /** Whether this controller was the last to apply a child. */
  applied(child: KubeObject): boolean {
    return child.metadata.annotations?.[appliedByAnnotation] === this.fieldManager;
  }

  /** Whether it falls to this controller to delete a child with its owner, since the garbage collector will not. */
  mustCleanUp(child: KubeObject): boolean {
    if (controllerOf(child) || this.controllerUid(child) === undefined) return false;
    return this.applied(child) || child.metadata.annotations?.[appliedByAnnotation] === undefined;
  }

  /** The queue key of a child's owner, if that is of this controller's kind. */
  ownerKeyOf(child: KubeObject): string | undefined {
    const { namespace, annotations } = child.metadata;
    const primary = this.#primary;
    const reference = controllerOf(child);
    if (reference) {
      const group = reference.apiVersion.slice(0, Math.max(0, reference.apiVersion.indexOf("/")));
      if (reference.kind !== primary?.kind || group !== primary.group) return undefined;
      return encodeKey({ namespace: primary.scope === "Cluster" ? undefined : namespace, name: reference.name });
    }
    const key = annotations?.[this.keys.keyAnnotation];
    return key && annotations[this.keys.kindAnnotation] === this.#ownerKind ? encodeKey(decodeKey(key)) : undefined;
  }
}
