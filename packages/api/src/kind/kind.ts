// A kind is a frozen value that names one version of a resource and carries the types of its objects. Every read, write
// and declaration takes one, so there is no scheme and no registry. It comes from `defineKind`, from `dynamicKind`, or
// from the table of built-in kinds.
import type { KindDefinition, Scope } from "./definition.ts";
import type { FieldError, KubeInput, KubeObject } from "../meta/object.ts";

/** What may be written to a kind's status. */
export interface StatusShape {
  /** Whether status is written through the `status` subresource. */
  readonly subresource: boolean;
  /** The fields that the schema keeps. Absent where it keeps any, or is not known. */
  readonly fields?: readonly string[];
  /** The fields that the schema keeps in an item of `conditions`. Absent where it keeps any, or is not known. */
  readonly conditionFields?: readonly string[];
}

/**
 * One version of a kind, as a value that carries the types of its objects. Both types are deeply read-only.
 *
 * @example
 * ```ts
 * const kinds: Kind[] = [ConfigMap, Deployment, Site];
 * ```
 */
export interface Kind<Read extends KubeObject = KubeObject, Write extends KubeInput = KubeInput> {
  /** The API group, such as `apps`. It is empty for the core group. */
  readonly group: string;
  /** The version, such as `v1`. */
  readonly version: string;
  /** The group and version together, such as `apps/v1`. */
  readonly apiVersion: Read["apiVersion"];
  /** The kind's name, such as `Deployment`. */
  readonly kind: Read["kind"];
  /** The resource's name in URLs and RBAC. */
  readonly plural: string;
  /** Whether its objects live in a namespace. */
  readonly scope: Scope;
  /** What may be written to its status. Absent for a kind that has none. */
  readonly status?: StatusShape;
  /** True for the kinds in `keelson/kinds`. */
  readonly builtIn?: boolean;
  /** Lists what in an object does not fit the kind's zod schema, refinements included. It ignores the status. */
  readonly check?: (object: unknown) => readonly FieldError[];
  /** What `crdOf` works from: what `defineKind` was given, or an imported CRD as JSON. */
  readonly definition?: () => KindDefinition | string;
  /** Never set: it only carries the types. */
  readonly "~types"?: { readonly read: Read; readonly write: Write };
}

/**
 * An object of kind `K` as it is read.
 *
 * @example
 * ```ts
 * type Site = ObjectOf<typeof Site>;
 * const replicasOf = (site: Site): number => site.spec.replicas;
 * ```
 */
export type ObjectOf<K extends Kind> = NonNullable<K["~types"]>["read"];

/**
 * An object of kind `K` as it is written.
 *
 * @example
 * ```ts
 * const pages: InputOf<typeof ConfigMap> = { metadata: { name: "pages" }, data: { "index.html": "Hello" } };
 * ```
 */
export type InputOf<K extends Kind> = NonNullable<K["~types"]>["write"];

/** A stored object of a kind that is known only at run time. */
export interface UntypedObject extends KubeObject {
  readonly [field: string]: unknown;
}

/** An object to write, of a kind that is known only at run time. */
export interface UntypedInput extends KubeInput {
  readonly [field: string]: unknown;
}

/** A kind that is known only at run time. Declaring one never makes a typed kind compile. */
export interface DynamicKind extends Kind<UntypedObject, UntypedInput> {
  /** Tells it from a typed kind. */
  readonly dynamic: true;
}

/** `plural.group`, as kubectl and CRD names spell it. The same for all versions of a kind. */
export function resourceName(kind: Pick<Kind, "group" | "plural">): string {
  return kind.group ? `${kind.plural}.${kind.group}` : kind.plural;
}

/**
 * Whether an object is of this kind and version.
 *
 * @example
 * ```ts
 * const dataOf = (object: KubeObject) => (isKind(object, ConfigMap) ? object.data : undefined);
 * ```
 */
export function isKind<K extends Kind>(object: KubeObject, kind: K): object is ObjectOf<K> {
  return object.kind === kind.kind && object.apiVersion === kind.apiVersion;
}

/** Whether two kinds are the same resource, in any version. */
export function isSameResource(a: Pick<Kind, "group" | "plural">, b: Pick<Kind, "group" | "plural">): boolean {
  return a.plural === b.plural && a.group === b.group;
}
