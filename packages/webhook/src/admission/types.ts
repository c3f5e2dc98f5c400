import type { Draft, InputOf, Kind, Logger, MergePatch, ObjectKey, ObjectMeta, ObjectOf } from "@keelson/api";
import type { Query } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { Denial } from "./deny.ts";

/** What a request does. A patch or an apply arrives as `CREATE` or `UPDATE`. */
export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";

/** Who made a request. */
export interface UserInfo {
  readonly username: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

/** The `request` of an AdmissionReview, as it was sent. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  readonly resource: { readonly group: string; readonly version: string; readonly resource: string };
  readonly subResource?: string;
  readonly requestKind?: AdmissionRequest["kind"];
  readonly requestResource?: AdmissionRequest["resource"];
  readonly requestSubResource?: string;
  /** Absent in a mutating `CREATE` under `generateName`. */
  readonly name?: string;
  readonly namespace?: string;
  readonly operation: Operation;
  readonly userInfo: UserInfo;
  readonly object?: Readonly<Record<string, unknown>> | null;
  readonly oldObject?: Readonly<Record<string, unknown>> | null;
  readonly dryRun?: boolean;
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
  create<K extends TriedKind<T, "create">>(this: void, kind: K, object: InputOf<K>): Promise<ObjectOf<K>>;
  apply<K extends TriedKind<T, "apply">>(this: void, kind: K, object: InputOf<K>): Promise<ObjectOf<K>>;
  /** A merge patch. */
  patch<K extends TriedKind<T, "patch">>(
    this: void,
    kind: K,
    key: ObjectKey,
    patch: MergePatch<InputOf<K>>,
  ): Promise<ObjectOf<K>>;
  delete(this: void, kind: TriedKind<T, "delete">, key: ObjectKey): Promise<void>;
}

/** What every handler gets. `R` is the kinds that it may read, and `T` the writes that it may try. */
export interface AdmissionContext<R extends Kind = never, T extends Tried = never> {
  readonly request: AdmissionRequest;
  readonly operation: Operation;
  /** The request's namespace, which the object's metadata may lack. Absent for a cluster-scoped object. */
  readonly namespace: string | undefined;
  readonly user: UserInfo;
  /** Whether the request is a dry run, and so must have no side effects. */
  readonly dryRun: boolean;
  /** Aborted when the deadline passes. */
  readonly signal: AbortSignal;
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
  readonly try: DryRuns<T>;
  /** Never set: it keeps a context from standing in for one that declares more. */
  readonly "~declared"?: (reads: R, tries: T) => void;
}

/** What `permit` adds to a handler's context. */
export interface WithClient {
  /** The plain client, for what was permitted. It ends with the request, and only dry-runs in a dry run. */
  readonly client: Client;
}

/** The operation and the stored object. Testing `operation` narrows `old`. */
export type OperationOn<K extends Kind, O extends Operation> = O extends "CREATE"
  ? { readonly operation: O; readonly old: undefined }
  : { readonly operation: O; readonly old: ObjectOf<K> };
