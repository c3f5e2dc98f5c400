/** `T`, read-only at every depth. Functions stay as they are. */
export type Frozen<T> = T extends (...args: never[]) => unknown
  ? T
  : T extends object
    ? { readonly [P in keyof T]: Frozen<T[P]> }
    : T;

/** `T`, writable at every depth. */
export type Mutable<T> = T extends object ? { -readonly [P in keyof T]: Mutable<T[P]> } : T;

/** `T`, writable and optional at every depth. */
export type Draft<T> = T extends readonly (infer Item)[]
  ? Draft<Item>[]
  : T extends object
    ? IsRecord<T> extends true
      ? { -readonly [P in keyof T]: Draft<T[P]> }
      : { -readonly [P in keyof T]?: Draft<T[P]> }
    : T;

/** Whether `T` is a map of values of one type, rather than named fields with or without room for unknown ones. */
type IsRecord<T> = string extends keyof T ? (unknown extends T[keyof T] ? false : true) : false;

/** A JSON merge patch of `T`: `null` removes a field, and an array is replaced whole. */
export type MergePatch<T> = T extends readonly unknown[]
  ? Frozen<T>
  : T extends object
    ? { readonly [P in keyof T]?: MergePatch<T[P]> | null }
    : T;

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

/** Metadata as it is written. */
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

/** Metadata as it is read, with what the server always sets. */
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

/** The metadata of a stored object of a namespaced kind. */
export interface NamespacedMeta extends ObjectMeta {
  readonly namespace: string;
}

/** What every stored object has. */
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

/** Names one object of a kind. An object's `metadata` is one. */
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

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function formatKey(key: ObjectKey): string {
  return key.namespace ? `${key.namespace}/${key.name}` : key.name;
}

/** Orders two resourceVersions of one resource. Gives `undefined` for unequal ones that are not both decimals. */
export function compareVersions(a: string, b: string): number | undefined {
  if (a === b) return 0;
  if (!/^[1-9]\d*$/.test(a) || !/^[1-9]\d*$/.test(b)) return undefined;
  return a.length - b.length || (a < b ? -1 : 1);
}
