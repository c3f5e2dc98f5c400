// What a client promises. rest/client.ts implements it.
//
// Every call has a deadline and takes a signal. A write is sent again only if the server cannot have seen it. A refusal
// is an `ApiError`, and no usable answer is a `ConnectionError`, which says whether a write may have happened.
import type {
  Duration,
  DynamicKind,
  InputOf,
  Kind,
  KubeObject,
  MergePatch,
  ObjectKey,
  ObjectOf,
  Selector,
  Verb,
} from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";

/** Options of every call. */
export interface CallOptions {
  /** Aborts the call. */
  readonly signal?: AbortSignal;
  /** The deadline of the whole call, retries included: for `pages` of each page, for `watch` until it is accepted. */
  readonly timeout?: Duration;
}

/** Options of `get`. */
export interface GetOptions extends CallOptions {
  /** Fetch only `apiVersion`, `kind` and `metadata`. */
  readonly metadataOnly?: boolean;
}

/** Which objects a collection call concerns. */
export interface CollectionOptions extends CallOptions {
  /** Only objects in this namespace. Every namespace if absent. */
  readonly namespace?: string;
  /** Only objects whose labels match. */
  readonly labelSelector?: Selector;
  /** Only objects whose fields match, such as `spec.nodeName=node-1`. */
  readonly fieldSelector?: string;
}

/** Options of `list` and `pages`. */
export interface ListOptions extends CollectionOptions, GetOptions {
  /** Objects in each request. */
  readonly pageSize?: number;
  /**
   * Saves time and memory: pages come a few objects at a time, and `managedFields` may be empty or absent where nobody
   * has applied. A custom kind's first pages may have an empty `resourceVersion`, since the server sends it last.
   */
  readonly lean?: boolean;
  /**
   * With `lean`, for a caller that looks at no long string: those of over a thousand bytes may lose parts.
   * @internal
   */
  readonly abridged?: boolean;
  /**
   * For a caller that changes nothing and keeps much: objects may be deeply frozen, and share their equal parts.
   * @internal
   */
  readonly frozen?: boolean;
}

/** Options of `watch`. */
export interface WatchOptions extends CollectionOptions, GetOptions {
  /** Changes after this version are sent. */
  readonly resourceVersion: string;
  /** Saves time: `managedFields` may be absent where nobody has applied. */
  readonly lean?: boolean;
  /**
   * For a caller that drops most objects: a large one's long strings may lose parts, and its event then has `whole`.
   * @internal
   */
  readonly abridged?: boolean;
}

/** Options of every write. */
export interface WriteOptions extends CallOptions {
  /** The server checks the write, and stores nothing. */
  readonly dryRun?: boolean;
  /** The name under which the server records this write. */
  readonly fieldManager?: string;
  /**
   * Whether the server drops an unknown field silently (`Ignore`), drops it with a warning (`Warn`) or refuses the
   * write (`Strict`).
   */
  readonly fieldValidation?: "Ignore" | "Warn" | "Strict";
  /** Write the object through its `status` subresource. */
  readonly subresource?: "status";
}

/** Options of `delete`. */
export interface DeleteOptions extends CallOptions {
  /** The server checks the request, and deletes nothing. */
  readonly dryRun?: boolean;
  /** Deletes only an object that has this uid or resourceVersion, and otherwise throws `Conflict`. */
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  /** Whether the objects that it owns go after it (`Background`), go before it (`Foreground`) or stay (`Orphan`). */
  readonly propagationPolicy?: "Background" | "Foreground" | "Orphan";
  /** How long a Pod gets to shut down. */
  readonly gracePeriodSeconds?: number;
}

/** One operation of a JSON Patch. */
export type JsonPatchOperation =
  | { readonly op: "add" | "replace" | "test"; readonly path: string; readonly value: unknown }
  | { readonly op: "remove"; readonly path: string }
  | { readonly op: "move" | "copy"; readonly path: string; readonly from: string };

/** A patch, under the name of its type. The fourth type is `apply`. */
export type Patch<T> =
  | { readonly merge: MergePatch<T> }
  | { readonly json: readonly JsonPatchOperation[] }
  | { readonly strategic: object };

/** What to do with a subresource: at most one of `create`, `update` and `patch`. With none it is read. */
export interface SubresourceOptions extends Omit<WriteOptions, "subresource"> {
  /** A body to send by POST, as for an eviction. */
  readonly create?: object;
  /** A body to send by PUT. */
  readonly update?: object;
  /** A patch to send. */
  readonly patch?: Patch<unknown>;
  /** Parameters for the URL, such as a log's `container`. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
}

/** The `scale` subresource. */
export interface Scale extends KubeObject {
  /** The number of replicas that is wanted. `replicas` is absent when it is 0. */
  readonly spec: { readonly replicas?: number };
  /** The number of replicas that exist, and the selector of their Pods. */
  readonly status: { readonly replicas: number; readonly selector?: string };
}

/** What a read with `metadataOnly: true` gives. */
type Metadata<K extends Kind> = Pick<ObjectOf<K>, "apiVersion" | "kind" | "metadata">;

/** Options that ask for metadata only. */
type MetadataOnly<Options> = Options & { readonly metadataOnly: true };

/** Objects from one snapshot, with `apiVersion` and `kind` filled in. */
export interface ObjectList<T> {
  /** The objects. */
  readonly items: T[];
  /** Where a watch of this list starts. */
  readonly resourceVersion: string;
}

/** One event of a watch. An ERROR event is thrown as an `ApiError`. */
export type WatchEvent<T> =
  | {
      readonly type: "ADDED" | "MODIFIED" | "DELETED";
      readonly object: T;
      /** @internal Decodes all of an object that was abridged. */
      whole?(): T;
    }
  | { readonly type: "BOOKMARK"; readonly resourceVersion: string };

/** A request that is about to be sent. Discovery has none. */
export interface ApiRequest {
  /** What it does, as RBAC names it. */
  readonly verb: Verb;
  /** The kind that it is about. */
  readonly kind: Kind;
  /** The namespace, if it is about one. */
  readonly namespace?: string;
  /** The object's name. It is also set for a list or watch whose field selector names one object. */
  readonly name?: string;
  /** The subresource, such as `status`. */
  readonly subresource?: string;
  /** Whether the server is told to store nothing. */
  readonly dryRun: boolean;
}

/** A write that may have changed something. Dry runs and refusals are not reported. */
export type WriteReport = { readonly request: ApiRequest } &
  /** The reply was the whole object as it is now stored, perhaps terminating. */
  (
    | { readonly outcome: "stored"; readonly object: KubeObject }
    /** The object is gone: by a delete, or because the write removed its last finalizer. */
    | { readonly outcome: "deleted"; readonly uid: string | undefined }
    /** The reply was lost or does not show the result, as for scale, eviction and deleteAll. */
    | { readonly outcome: "unknown" }
  );

/** A kind as the server has it, which for a custom kind is what its installed CRD says. */
export interface ServedSchema {
  /** Its OpenAPI schema, without descriptions. References to other schemas are not resolved. */
  readonly schema: JSONSchemaProps;
  /** Whether status is written through the `status` subresource. */
  readonly statusSubresource: boolean;
  /** The server's name for this version of the schema. */
  readonly etag?: string | undefined;
}

/** What `client.with` changes. All else, the connections included, is shared. */
export interface ClientOverrides {
  /** Every write is a dry run. A derived client cannot turn it off. */
  readonly dryRun?: boolean;
  /** The name under which the server records this client's writes. */
  readonly fieldManager?: string;
  /** Acts as another user, as `kubectl --as` does. */
  readonly impersonate?: { readonly user: string; readonly groups?: readonly string[]; readonly uid?: string };
  /** Aborts every call, beside the call's own signal and those of the parent clients. */
  readonly signal?: AbortSignal;
  /** Runs just before each attempt is sent, after the parent's, and refuses it by throwing. */
  readonly beforeSend?: (request: ApiRequest) => void;
  /** Skips the rate limit and uses a connection of its own, as a lease renewal must. */
  readonly urgent?: boolean;
}

/** Talks to one API server. A namespaced kind always needs its namespace spelt out. */
export interface Client {
  /** Reads an object, or gives `undefined` if it does not exist. A kind that is not served is an error. */
  get<K extends Kind>(kind: K, key: ObjectKey, options: MetadataOnly<GetOptions>): Promise<Metadata<K> | undefined>;
  get<K extends Kind>(kind: K, key: ObjectKey, options?: GetOptions): Promise<ObjectOf<K> | undefined>;
  /** Every matching object, from one consistent snapshot. */
  list<K extends Kind>(kind: K, options: MetadataOnly<ListOptions>): Promise<ObjectList<Metadata<K>>>;
  list<K extends Kind>(kind: K, options?: ListOptions): Promise<ObjectList<ObjectOf<K>>>;
  /** Lists as `list` does, a page at a time. Throws `Expired` if the snapshot is compacted away meanwhile. */
  pages<K extends Kind>(kind: K, options: MetadataOnly<ListOptions>): AsyncIterable<ObjectList<Metadata<K>>>;
  pages<K extends Kind>(kind: K, options?: ListOptions): AsyncIterable<ObjectList<ObjectOf<K>>>;
  /** One watch request, with bookmarks. Resolves once the server has accepted it; the stream ends when the server ends it. */
  watch<K extends Kind>(kind: K, options: MetadataOnly<WatchOptions>): Promise<AsyncIterable<WatchEvent<Metadata<K>>>>;
  watch<K extends Kind>(kind: K, options: WatchOptions): Promise<AsyncIterable<WatchEvent<ObjectOf<K>>>>;
  /** Creates an object, and gives it as it was stored. Throws `AlreadyExists` if the name is taken. */
  create<K extends Kind>(kind: K, object: InputOf<K>, options?: WriteOptions): Promise<ObjectOf<K>>;
  /** Replaces the object. It must carry a resourceVersion. */
  update<K extends Kind>(kind: K, object: InputOf<K>, options?: WriteOptions): Promise<ObjectOf<K>>;
  /** Changes part of an object, and gives it as it was stored. */
  patch<K extends Kind>(
    kind: K,
    key: ObjectKey,
    patch: Patch<InputOf<K>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<K>>;
  /**
   * Creates or updates an object by server-side apply. It takes over fields that other writers own, unless `force` is
   * false.
   */
  apply<K extends Kind>(
    kind: K,
    object: InputOf<K>,
    options?: WriteOptions & { readonly force?: boolean },
  ): Promise<ObjectOf<K>>;
  /** Deletes an object. Gives the object if it is still terminating, and `undefined` if it is gone or was already. */
  delete<K extends Kind>(kind: K, key: ObjectKey, options?: DeleteOptions): Promise<ObjectOf<K> | undefined>;
  /** Deletes every matching object. */
  deleteAll(kind: Kind, options: CollectionOptions & Omit<DeleteOptions, "preconditions">): Promise<void>;
  /** Reads or writes `scale`, `eviction` or any other subresource. A reply that is not JSON, such as a log, is text. */
  subresource(kind: Kind, key: ObjectKey, name: "scale", options?: SubresourceOptions): Promise<Scale>;
  subresource<Reply = unknown>(kind: Kind, key: ObjectKey, name: string, options?: SubresourceOptions): Promise<Reply>;
  /** Finds a kind through discovery, asking again on a miss. `undefined` means that it is not served. */
  discover(
    query: { readonly apiVersion: string } & ({ readonly kind: string } | { readonly plural: string }),
    options?: CallOptions,
  ): Promise<DynamicKind | undefined>;
  /** Reads a kind's published schema, which takes no rights. Gives `known` itself if that is still current. */
  schema(kind: Kind, options?: CallOptions & { readonly known?: ServedSchema }): Promise<ServedSchema | undefined>;
  /** Makes a client with some settings changed, on the same connections. */
  with(overrides: ClientOverrides): Client;
  /** Reports the writes of every client on this connection, before their callers resume. Returns a function that ends it. */
  onWrite(listener: (report: WriteReport) => void): () => void;
}
