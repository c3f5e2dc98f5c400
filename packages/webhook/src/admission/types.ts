import type { Draft, InputOf, Kind, Logger, MergePatch, ObjectKey, ObjectMeta, ObjectOf } from "@keelson/api";
import type { Query } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { Denial } from "./deny.ts";

/** What a request does. A patch or an apply arrives as `CREATE` or `UPDATE`. */
export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";

/** Who made a request. */
export interface UserInfo {
  /** The user's name, such as `system:serviceaccount:shop:web`. */
  readonly username: string;
  /** Tells the user from an earlier one of the same name. */
  readonly uid?: string;
  /** The groups that the user is in. */
  readonly groups?: readonly string[];
  /** Whatever else the authenticator knows of the user. */
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

/** The `request` of an AdmissionReview, as it was sent. */
export interface AdmissionRequest {
  /** Names this one call. */
  readonly uid: string;
  /** The kind and version that `object` has. */
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  /** The resource that is written. */
  readonly resource: { readonly group: string; readonly version: string; readonly resource: string };
  /** The subresource that is written, such as `status`. */
  readonly subResource?: string;
  /** The kind and version that the user sent, before any conversion. */
  readonly requestKind?: AdmissionRequest["kind"];
  /** The resource that the user addressed, before any conversion. */
  readonly requestResource?: AdmissionRequest["resource"];
  /** The subresource that the user addressed. */
  readonly requestSubResource?: string;
  /** The object's name. Absent in a mutating `CREATE` under `generateName`. */
  readonly name?: string;
  /** The object's namespace. */
  readonly namespace?: string;
  /** What the request does. */
  readonly operation: Operation;
  /** Who made the request. */
  readonly userInfo: UserInfo;
  /** The object as it would be stored. A `DELETE` has none. */
  readonly object?: Readonly<Record<string, unknown>> | null;
  /** The object as it is stored now. A `CREATE` has none. */
  readonly oldObject?: Readonly<Record<string, unknown>> | null;
  /** Whether nothing will be stored. */
  readonly dryRun?: boolean;
  /** The options of the request, such as its `DeleteOptions`. */
  readonly options?: Readonly<Record<string, unknown>> | null;
}

/** Nothing, to allow the request, or `deny(…)`. */
export type Verdict = void | Denial | Promise<void | Denial>;

/** What `mutate` edits. The schema has not been checked yet, so only `metadata` is sure to be there. */
export type DraftOf<K extends Kind> = Draft<{ [P in keyof ObjectOf<K>]: DraftField<K, P> }> & {
  metadata: Draft<ObjectMeta>;
};

/** A spec takes whatever may be written, such as a number for a quantity. */
type DraftField<K extends Kind, P extends keyof ObjectOf<K>> = P extends "spec" & keyof InputOf<K>
  ? InputOf<K>[P]
  : ObjectOf<K>[P];

/** The writes that a handler can try. */
export type TryVerb = "create" | "patch" | "apply" | "delete";

/** A kind and a verb that a server has declared with `tries`. */
export type Tried = readonly [Kind, TryVerb];

type TriedKind<T extends Tried, V extends TryVerb> = T extends readonly [infer K extends Kind, infer Verbs]
  ? V extends Verbs
    ? K
    : never
  : never;

/** `K` if it is among the declared kinds `R`; otherwise some advice, which the compiler's error quotes. */
type Readable<R, K extends Kind> = [K] extends [R] ? K : `add .reads(${K["kind"]}) to the webhook server`;

/** Writes as dry runs: the API server checks each in full and stores nothing. A refusal throws an `ApiError`. */
export interface DryRuns<T extends Tried> {
  /** Tries to create an object. */
  create<K extends TriedKind<T, "create">>(this: void, kind: K, object: InputOf<K>): Promise<ObjectOf<K>>;
  /** Tries a server-side apply. */
  apply<K extends TriedKind<T, "apply">>(this: void, kind: K, object: InputOf<K>): Promise<ObjectOf<K>>;
  /** Tries a merge patch. */
  patch<K extends TriedKind<T, "patch">>(
    this: void,
    kind: K,
    key: ObjectKey,
    patch: MergePatch<InputOf<K>>,
  ): Promise<ObjectOf<K>>;
  /** Tries to delete an object. */
  delete(this: void, kind: TriedKind<T, "delete">, key: ObjectKey): Promise<void>;
}

/** What every handler gets. `R` is the kinds that it may read, and `T` the writes that it may try. */
export interface AdmissionContext<R extends Kind = never, T extends Tried = never> {
  /** The whole request, as the API server sent it. */
  readonly request: AdmissionRequest;
  /** What the request does. */
  readonly operation: Operation;
  /** The request's namespace, which the object's metadata may lack. Absent for a cluster-scoped object. */
  readonly namespace: string | undefined;
  /** Who made the request. */
  readonly user: UserInfo;
  /** Whether the request is a dry run, and so must have no side effects. */
  readonly dryRun: boolean;
  /** Aborted when the deadline passes. */
  readonly signal: AbortSignal;
  /** A logger for this request. */
  readonly log: Logger;
  /**
   * Shows a warning to whoever made the request, whether or not it is allowed.
   *
   * @example
   * ```ts
   * ctx.warn("spec.picture is deprecated: use spec.image");
   * ```
   */
  warn(this: void, message: string): void;
  /**
   * Reads a declared kind. A bare name is looked up in the declaration's namespace, or else in the request's.
   *
   * @example
   * ```ts
   * const namespace = await ctx.get(Namespace, "shop");
   * ```
   */
  get<K extends Kind>(this: void, kind: Readable<R, K>, key: string | ObjectKey): Promise<ObjectOf<K> | undefined>;
  /**
   * Lists a declared kind, in the namespace where `get` would look unless the query says otherwise.
   *
   * @example
   * ```ts
   * const pods = await ctx.list(Pod, { labelSelector: "app=shop", allNamespaces: true });
   * ```
   */
  list<K extends Kind>(
    this: void,
    kind: Readable<R, K>,
    query?: Query<ObjectOf<K>> & { readonly allNamespaces?: boolean },
  ): Promise<ObjectOf<K>[]>;
  /** Tries the writes that `tries` declared, as dry runs. */
  readonly try: DryRuns<T>;
  /** Never set: it keeps a context from standing in for one that declares more. */
  readonly "~declared"?: (reads: R, tries: T) => void;
}

/** What `permit` adds to a handler's context. */
export interface WithClient {
  /**
   * The plain client, for what was permitted. It stops working when the request ends. If the request is a dry run, so
   * is each of its writes.
   */
  readonly client: Client;
}

/** The operation and the stored object. Testing `operation` narrows `old`. */
export type OperationOn<K extends Kind, O extends Operation> = O extends "CREATE"
  ? { readonly operation: O; readonly old: undefined }
  : { readonly operation: O; readonly old: ObjectOf<K> };
