// What a runnable needs from the cluster, as plain data that is known before anything connects. The generated RBAC, the
// caches of a standby and the checks on a runnable's client all follow from it, so they cannot disagree.
import type { Kind } from "../kind/kind.ts";
import type { FieldSet } from "../meta/managed-fields.ts";
import type { KubeObject, ObjectMeta } from "../meta/object.ts";
import type { LabelSelector, Selector } from "../meta/selector.ts";

/**
 * Stands for the operator's own namespace wherever a declaration names one.
 *
 * @example
 * ```ts
 * controller("site").for(Site).reads(Secret, { namespace: ownNamespace, names: ["registry-token"] });
 * ```
 */
export const ownNamespace = "$own";

/** A verb as RBAC knows it. */
export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "deletecollection";

/** The right to use one kind. Without a namespace it holds wherever the operator watches. */
export interface KindPermission {
  /** The kind that may be used. */
  readonly kind: Kind;
  /** What may be done with it. */
  readonly verbs: readonly (Verb | "bind" | "escalate" | "impersonate" | "use" | "approve" | "sign")[];
  /** Grants the verbs on this subresource, such as `eviction`, and not on the object itself. */
  readonly subresource?: string;
  /** Limits the right to objects with these names. */
  readonly names?: readonly string[];
  /** Limits the right to this namespace, which may be `ownNamespace`. */
  readonly namespace?: string;
}

/** An RBAC rule as Kubernetes spells it. Without a namespace it holds in the whole cluster. */
export interface RulePermission {
  /** The API groups. The core group is `""`. */
  readonly apiGroups?: readonly string[];
  /** The kinds' plural names, such as `pods` or `pods/log`. */
  readonly resources?: readonly string[];
  /** Limits the rule to objects with these names. */
  readonly resourceNames?: readonly string[];
  /** In place of resources, paths such as `/metrics`. */
  readonly nonResourceURLs?: readonly string[];
  /** What may be done. */
  readonly verbs: readonly string[];
  /** Limits the rule to this namespace, which may be `ownNamespace`. */
  readonly namespace?: string;
}

/** Something that an operator may do. RBAC is computed from these. */
export type Permission = KindPermission | RulePermission;

/** Which objects of a kind are read, and how. */
export interface ReadOptions<T extends KubeObject = KubeObject> {
  /** Reads only this namespace, so that a Role is enough. By default it reads wherever the operator watches. */
  readonly namespace?: string;
  /** Reads only the objects with these names. The RBAC is limited to them too. */
  readonly names?: readonly string[];
  /** Reads only the objects whose labels match. */
  readonly labelSelector?: Selector;
  /** Reads only the objects whose fields match, such as `spec.nodeName=node-1`. */
  readonly fieldSelector?: string;
  /**
   * What is kept in memory. `objects` keeps all of them. `metadata` keeps only that, and fetches an object when it is
   * read. `none` watches nothing, sends each read to the server, and permits only `get`. By default a controller's
   * `owns` and `reads` keep the objects that are in use, and everything else keeps all.
   */
  readonly cache?: "objects" | "metadata" | "none";
  /** Allows the kind to be missing from the cluster. It then reads as empty, and holds nothing up. */
  readonly optional?: boolean;
  /** Trims an object before it is cached. Informers are shared only between users of the same function. */
  transform?(this: void, object: T): T;
}

/** The objects to have in memory before any is read: those that have any of these. */
export interface Keeps {
  /** The key of a label. */
  readonly label?: string;
  /** The key of an annotation. */
  readonly annotation?: string;
  /** The kind of an owner reference. */
  readonly ownerKind?: Kind;
}

/** A kind that a runnable reads. Every replica caches it, even a standby, and the rights to read it follow from it. */
export interface ReadDeclaration<K extends Kind = Kind> extends ReadOptions {
  /** The kind that is read. */
  readonly kind: K;
  /** Whether `--watch-label-selector` narrows this read too. */
  readonly sharded?: boolean;
  /**
   * Keeps these objects, and those that have been read. Of the others it has only the names, until a reader asks.
   * @internal
   */
  readonly keeps?: Keeps;
  /**
   * Lets the runnable start although one of the watched namespaces cannot be listed. The informer then shows only the
   * others. A reader asks the server about that namespace, and throws if that fails.
   */
  readonly partial?: boolean;
  /**
   * Keeps only the objects that pass, where no selector can say so. The server still sends them all. It must not throw.
   * @internal
   */
  filter?(this: void, metadata: ObjectMeta): boolean;
}

/** One entry of a mutating or validating webhook configuration, less its `clientConfig`. */
export interface WebhookDeclaration {
  /** Whether it may change objects, or only allow and deny them. */
  readonly type: "mutating" | "validating";
  /** The name of the webhook configuration that holds it. */
  readonly configuration: string;
  /** The webhook's name, of three or more DNS labels. */
  readonly name: string;
  /** The URL path at which it is served. */
  readonly path: string;
  /** The requests that it is called for. */
  readonly rules: readonly {
    readonly apiGroups: readonly string[];
    readonly apiVersions: readonly string[];
    readonly resources: readonly string[];
    readonly operations: readonly ("CREATE" | "UPDATE" | "DELETE" | "CONNECT")[];
    readonly scope?: "Namespaced" | "Cluster" | "*";
  }[];
  /** Whether a request is refused or let through when the call fails. */
  readonly failurePolicy: "Fail" | "Ignore";
  /** Whether it changes anything else. `NoneOnDryRun` says that it does, except in a dry run. */
  readonly sideEffects: "None" | "NoneOnDryRun";
  /** How long the API server waits for its answer. */
  readonly timeoutSeconds: number;
  /**
   * The kinds that this webhook checks against their zod schemas. Their CRDs may then leave out what only zod can
   * check.
   */
  readonly enforces?: readonly Kind[];
  /** Whether it is also called for what Kubernetes' own components write to keep the cluster running. */
  readonly everyUser?: boolean;
  /** Whether it is called again when a later webhook has changed the object. */
  readonly reinvocationPolicy?: "Never" | "IfNeeded";
  /** It is called only in namespaces whose labels match. */
  readonly namespaceSelector?: LabelSelector;
  /** It is called only for objects whose labels match. */
  readonly objectSelector?: LabelSelector;
  /** It is called only if all of these CEL expressions hold. */
  readonly matchConditions?: readonly { readonly name: string; readonly expression: string }[];
}

/** A kind whose versions this operator converts. */
export interface ConversionDeclaration {
  /** The kind that is converted. */
  readonly kind: Kind;
  /** The URL path at which the webhook server converts it. */
  readonly path: string;
  /**
   * What a manager's fields in the version `from` are called in the version that `object` has, and whether each of
   * them has a counterpart there. `undefined` if that version has no conversion.
   * @internal
   */
  convertFields?(
    this: void,
    object: KubeObject,
    fields: FieldSet,
    from: string,
  ): Promise<{ readonly fields: FieldSet; readonly complete: boolean } | undefined>;
}

/** A port that the operator listens on. Webhooks are served on the one named `webhook`. */
export interface PortDeclaration {
  /** The port's name in the Pod. */
  readonly name: string;
  /** Its number. */
  readonly port: number;
  /** The name of a Service to put in front of it. */
  readonly service?: string;
}

/** What a runnable needs from the cluster, as plain data. */
export interface Declarations {
  /** The kinds that it reads. */
  readonly reads?: readonly ReadDeclaration[];
  /** Its other rights, such as those to write. */
  readonly permissions?: readonly Permission[];
  /** The admission webhooks that it serves. */
  readonly webhooks?: readonly WebhookDeclaration[];
  /** The kinds whose versions it converts. */
  readonly conversions?: readonly ConversionDeclaration[];
  /** The ports that it listens on. */
  readonly ports?: readonly PortDeclaration[];
  /** It puts finalizers on objects, so its rights in a namespace that is being deleted must outlast them. */
  readonly finalizes?: boolean;
  /** @internal Its finalizers that do not begin with the operator's name, so that an uninstall knows them. */
  readonly namedFinalizers?: readonly string[];
}
