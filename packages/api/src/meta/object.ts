// What every object has, whatever its kind: apimachinery's meta/v1. Each type comes as it is read, with what the server
// always sets, and as it is written.
/** Ties an object to one in the same namespace, or to a cluster-scoped one, for garbage collection. */
export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
  readonly blockOwnerDeletion?: boolean;
}

/** The fields that one writer owns. Caches drop these entries. */
export interface ManagedFieldsEntry {
  readonly manager?: string;
  readonly operation?: string;
  readonly apiVersion?: string;
  readonly time?: string;
  readonly fieldsType?: string;
  readonly fieldsV1?: object;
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
  readonly name?: string;
  readonly generateName?: string;
  readonly namespace?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly OwnerReference[];
  /** On a write, a precondition. */
  readonly uid?: string;
  /** On a write, a precondition. */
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
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly creationTimestamp: string;
  readonly generation?: number;
  readonly deletionTimestamp?: string;
  readonly deletionGracePeriodSeconds?: number;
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
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
}

/** What every written object may have. The kind supplies `apiVersion` and `kind`. */
export interface KubeInput {
  readonly apiVersion?: string;
  readonly kind?: string;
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
  readonly namespace?: string;
  readonly name: string;
}

/** Something wrong with one field. */
export interface FieldError {
  /** Such as `spec.containers[0].image`. */
  readonly field: string;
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
