// What every object has, whatever its kind: apimachinery's meta/v1. Each type comes as it is read, with what the server
// always sets, and as it is written.
/** Ties an object to one in the same namespace, or to a cluster-scoped one, for garbage collection. */
export interface OwnerReference {
  /** The owner's group and version. */
  readonly apiVersion: string;
  /** The owner's kind. */
  readonly kind: string;
  /** The owner's name. */
  readonly name: string;
  /** The owner's uid. */
  readonly uid: string;
  /** Whether this owner manages the object. At most one does. */
  readonly controller?: boolean;
  /** Whether a foreground deletion of the owner waits for this object to go. */
  readonly blockOwnerDeletion?: boolean;
}

/** The fields that one writer owns. Caches drop these entries. */
export interface ManagedFieldsEntry {
  /** The writer's name, which is called its field manager. */
  readonly manager?: string;
  /** `Apply` for a server-side apply, and `Update` for any other write. */
  readonly operation?: string;
  /** The version in which the fields are named. */
  readonly apiVersion?: string;
  /** When the writer last changed them. */
  readonly time?: string;
  /** Always `FieldsV1`. */
  readonly fieldsType?: string;
  /** The fields, as a tree. */
  readonly fieldsV1?: object;
  /** The subresource that was written, such as `status`. */
  readonly subresource?: string;
}

/**
 * Metadata as it is written.
 *
 * @example
 * ```ts
 * const metadata: InputMeta = { name: "pages", labels: { app: "web" } };
 * ```
 */
export interface InputMeta {
  /** The object's name. */
  readonly name?: string;
  /** In place of `name`, a prefix to which the server adds a random ending. */
  readonly generateName?: string;
  /** The object's namespace, if its kind has namespaces. */
  readonly namespace?: string;
  /** Short values by which selectors find the object. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Any other text to keep on the object. */
  readonly annotations?: Readonly<Record<string, string>>;
  /** The clean-ups that must be done before the object can go. */
  readonly finalizers?: readonly string[];
  /** Its owners. Kubernetes deletes the object once they have all gone. */
  readonly ownerReferences?: readonly OwnerReference[];
  /** Makes the write fail unless the stored object has this uid. */
  readonly uid?: string;
  /** Makes the write fail if the stored object has changed since this version. */
  readonly resourceVersion?: string;
}

/**
 * Metadata as it is read, with what the server always sets.
 *
 * @example
 * ```ts
 * const isTerminating = (metadata: ObjectMeta): boolean => metadata.deletionTimestamp !== undefined;
 * ```
 */
export interface ObjectMeta extends InputMeta {
  /** The object's name. */
  readonly name: string;
  /** Tells this object from any earlier or later one of the same name. */
  readonly uid: string;
  /** Changes with every write that changes the object. */
  readonly resourceVersion: string;
  /** When the object was created. */
  readonly creationTimestamp: string;
  /** Rises with each change to the spec. Some kinds, such as ConfigMap, have none. */
  readonly generation?: number;
  /** Set once the object is being deleted. */
  readonly deletionTimestamp?: string;
  /** How long the object was given to shut down. */
  readonly deletionGracePeriodSeconds?: number;
  /** Which writer owns which fields. A cached object lacks it. */
  readonly managedFields?: readonly ManagedFieldsEntry[];
}

/**
 * The metadata of a stored object of a namespaced kind.
 *
 * @example
 * ```ts
 * const hostOf = ({ name, namespace }: NamespacedMeta): string => `${name}.${namespace}.svc`;
 * ```
 */
export interface NamespacedMeta extends ObjectMeta {
  /** The namespace that the object is in. */
  readonly namespace: string;
}

/**
 * What every stored object has.
 *
 * @example
 * ```ts
 * const describe = (object: KubeObject): string => `${object.kind} ${formatKey(object.metadata)}`;
 * ```
 */
export interface KubeObject {
  /** The group and version, such as `apps/v1`. */
  readonly apiVersion: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** The object's name, namespace, labels and the like. */
  readonly metadata: ObjectMeta;
}

/** What every written object may have. The kind supplies `apiVersion` and `kind`. */
export interface KubeInput {
  /** The group and version, such as `apps/v1`. */
  readonly apiVersion?: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind?: string;
  /** The object's name, namespace, labels and the like. */
  readonly metadata?: InputMeta;
}

/**
 * Names one object of a kind. An object's `metadata` is one.
 *
 * @example
 * ```ts
 * const key: ObjectKey = { namespace: "team-a", name: "web" };
 * ```
 */
export interface ObjectKey {
  /** The object's namespace. Absent for a cluster-scoped object. */
  readonly namespace?: string;
  /** The object's name. */
  readonly name: string;
}

/** Something wrong with one field. */
export interface FieldError {
  /** The field's path, such as `spec.containers[0].image`. */
  readonly field: string;
  /** What is wrong with it. */
  readonly message: string;
}

/**
 * `namespace/name`, or the bare name of a cluster-scoped object.
 *
 * @example
 * ```ts
 * formatKey({ namespace: "team-a", name: "web" }); // "team-a/web"
 * formatKey({ name: "node-1" }); // "node-1"
 * ```
 */
export function formatKey(key: ObjectKey): string {
  return key.namespace ? `${key.namespace}/${key.name}` : key.name;
}

/** Orders two resourceVersions of one resource. Gives `undefined` for unequal ones that are not both decimals. */
export function compareVersions(a: string, b: string): number | undefined {
  if (a === b) return 0;
  if (!/^[1-9]\d*$/.test(a) || !/^[1-9]\d*$/.test(b)) return undefined;
  return a.length - b.length || (a < b ? -1 : 1);
}
