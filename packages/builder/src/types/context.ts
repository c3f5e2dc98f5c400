// The type of `ctx`. Each declaration in a chain adds a grant, and a method accepts only the kinds that have one, so that
// using an undeclared kind does not compile. reconcile/context.ts implements it.
import type {
  Clock,
  Condition,
  Duration,
  DynamicKind,
  InputOf,
  Kind,
  KubeObject,
  Logger,
  ObjectOf,
} from "@keelson/api";
import type { Query } from "@keelson/cache";
import type { Client, DeleteOptions } from "@keelson/client";
import type { EventRecorder, Gate, Metrics, OperatorInfo, Runnable } from "@keelson/manager";
import type { StepFunction, StepOptions } from "./step.ts";
import type { Target } from "./triggers.ts";

/** A way to write to objects that the controller does not own. */
export type WriteVerb = "create" | "patch" | "status" | "delete";

/** Kinds that are known only at run time share one name, which no typed kind has. */
type NameOf<K extends Kind> = K extends Kind
  ? string extends K["kind"]
    ? "(dynamic)"
    : `${K["apiVersion"]} ${K["kind"]}`
  : never;

/**
 * The right that `for`, `watches` and `reads` give, for the type of a helper's `ctx`.
 *
 * @example
 * ```ts
 * const tokenOf = (ctx: Context<Reads<typeof Secret>>) => ctx.get(Secret, "token");
 * ```
 */
export type Reads<K extends Kind> = `read ${NameOf<K>}`;

/**
 * The right that `writes` gives, for the type of a helper's `ctx`.
 *
 * @example
 * ```ts
 * const evict = (ctx: Context<Writes<typeof Pod, "delete">>, pod: Pod) => ctx.delete(Pod, pod);
 * ```
 */
export type Writes<K extends Kind, V extends WriteVerb> = `${V} ${NameOf<K>}`;

/**
 * The right that `owns` gives, for the type of a helper's `ctx`.
 *
 * @example
 * ```ts
 * const removePages = (ctx: Context<Owns<typeof ConfigMap>>) => ctx.prune(ConfigMap);
 * ```
 */
export type Owns<K extends Kind> = `own ${NameOf<K>}` | Reads<K> | Writes<K, "create" | "delete">;

/** What `permit` grants: the plain client, and kinds that are found at run time. */
export type Permits = "permit" | Reads<DynamicKind> | Writes<DynamicKind, WriteVerb>;

/** `Then` if the context `Self` has `Grant`; otherwise some advice, which the compiler's error quotes. */
type If<Self, Grant extends string, Then, Advice extends string> = Self extends {
  readonly "~grants"?: (grant: infer Granted) => void;
}
  ? [Grant] extends [Granted]
    ? Then
    : Advice
  : never;

type Readable<Self, K extends Kind> = If<Self, Reads<K>, K, `add .reads(${K["kind"]}) to the controller`>;
type Owned<Self, K extends Kind> = If<Self, `own ${NameOf<K>}`, K, `add .owns(${K["kind"]}) to the controller`>;
type Writable<Self, K extends Kind, V extends WriteVerb> = If<
  Self,
  Writes<K, V>,
  K,
  `add .writes(${K["kind"]}, ['${V}']) to the controller`
>;

/** Only under `forKeys` can there never be a status, as there is no object. */
type NoteName<Self> = Self extends { readonly status: never }
  ? "a note needs an object: start the chain with .for(Kind)"
  : string;

/** A value that says when it changes, as a `configMapStore` does. */
export interface Live<T> {
  /** What `keelson explain` calls it. */
  readonly name: string;
  /** The value now. */
  readonly current: T;
  /** Calls `listener` at each change. Returns a function that unsubscribes. */
  subscribe(listener: () => void): () => void;
  /** Asks its source whether `current` is behind. If so, a reconcile that used the value deletes nothing. */
  isCurrent?(): Promise<boolean>;
}

/** `T` with every field assignable. Lists are replaced rather than changed in place, so frozen ones fit. */
export type Editable<T> = T extends readonly (infer Item)[]
  ? readonly Editable<Item>[]
  : T extends object
    ? { -readonly [P in keyof T]: Editable<T[P]> }
    : T;

/** The status of kind `K`, to edit. */
export type StatusOf<K extends Kind> = string extends K["kind"]
  ? { conditions?: readonly Condition[]; [field: string]: unknown }
  : ObjectOf<K> extends { readonly status?: infer Status }
    ? Partial<Editable<NonNullable<Status>>>
    : never;

/** Which objects to list. Like kubectl it looks in one namespace, by default that of the reconciled object. */
export interface ListQuery<T extends KubeObject = KubeObject> extends Query<T> {
  /** Looks in every namespace that the controller reads. */
  readonly allNamespaces?: boolean;
}

/** What `ctx.apply` may do beyond setting a child's fields. */
export interface ApplyOptions {
  /** Takes over an object of that name which nothing controls. */
  readonly adopt?: boolean;
  /**
   * When an immutable field must change, deletes the child and makes it anew. With `cascade` its Pods go first, and
   * with `orphan` they run on, for the new child to take over.
   */
  readonly replace?: "cascade" | "orphan";
}

/**
 * The `ctx` that a reconcile gets. It accepts only the kinds that the controller declared, and throws once the
 * reconcile has ended. A helper can ask for just what it needs, as in `Context<Reads<typeof Secret>>`.
 *
 * @example
 * ```ts
 * async function copyToken(ctx: Context<Reads<typeof Secret> | Owns<typeof Secret>>): Promise<void> {
 *   const token = await ctx.get(Secret, { namespace: "shared", name: "token" });
 *   if (token) await ctx.apply(Secret, { metadata: { name: "token" }, data: token.data });
 * }
 * ```
 */
export interface Context<in Grants extends string = never, out Status = unknown> {
  /** Never set: it only carries the type. */
  readonly "~grants"?: (grant: Grants) => void;
  /** Names this reconcile. It is the `reconcileID` of its log lines. */
  readonly id: string;
  /** The object that is being reconciled, for helpers. There is none under `forKeys`. */
  readonly owner: KubeObject | undefined;
  /**
   * Pass it to slow calls. It is aborted at the controller's timeout, when a shutdown can wait no longer, or when the
   * Lease is lost.
   */
  readonly signal: AbortSignal;
  /** A logger whose lines name the controller and the object. */
  readonly log: Logger;
  /** The time. Use it in place of `Date.now()`, so that a test can advance it. */
  readonly clock: Clock;
  /** Records Kubernetes Events, which `kubectl describe` shows. */
  readonly events: EventRecorder;
  /** The operator's metrics. Asking twice for a name gives the same metric. */
  readonly metrics: Metrics;
  /** The operator's name, namespace and settings. */
  readonly operator: OperatorInfo;
  /**
   * A copy of the object's status. Change it, and the changes are written however the reconcile ends. It needs
   * `reports`.
   */
  readonly status: Status;

  /**
   * Reads an object, or gives `undefined` if there is none. The reconcile runs again when that object changes, goes or
   * appears.
   *
   * @example
   * ```ts
   * const secret = await ctx.get(Secret, "tls");
   * if (!secret) return waiting("SecretMissing", "The Secret tls does not exist");
   * ```
   */
  get<Self, K extends Kind>(this: Self, kind: Readable<Self, K>, key: Target): Promise<ObjectOf<K> | undefined>;
  /**
   * Lists objects, sorted by namespace and name. The reconcile runs again when the answer changes.
   *
   * @example
   * ```ts
   * const pods = await ctx.list(Pod, { labelSelector: "app=web" });
   * ```
   */
  list<Self, K extends Kind>(
    this: Self,
    kind: Readable<Self, K>,
    query?: ListQuery<ObjectOf<K>>,
  ): Promise<ObjectOf<K>[]>;
  /**
   * Lists the children of a kind that belong to the object being reconciled.
   *
   * @example
   * ```ts
   * const running = (await ctx.children(Job)).filter((job) => job.status?.active);
   * ```
   */
  children<Self, K extends Kind>(this: Self, kind: Owned<Self, K>): Promise<ObjectOf<K>[]>;
  /**
   * Creates or updates a child so that it has these fields. Nothing is sent if it has them already. If the name belongs
   * to another's object the reconcile ends as `waiting("NameTaken")`, unless `adopt` is set and nothing else controls
   * that object.
   *
   * @example
   * ```ts
   * await ctx.apply(ConfigMap, { metadata: { name: site.metadata.name }, data: { "index.html": site.spec.html } });
   * ```
   */
  apply<Self, K extends Kind>(
    this: Self,
    kind: Owned<Self, K>,
    object: NoInfer<InputOf<K>>,
    options?: ApplyOptions,
  ): Promise<ObjectOf<K>>;
  /**
   * Deletes the children of a kind that this controller applied for this owner before, but not in this reconcile.
   *
   * @example
   * ```ts
   * for (const name of ["blue", "green"]) await ctx.apply(ConfigMap, { metadata: { name } });
   * await ctx.prune(ConfigMap);
   * ```
   */
  prune<Self, K extends Kind>(this: Self, kind: Owned<Self, K>): Promise<void>;
  /**
   * Creates an object. If the controller owns the kind it is a child, though one that `prune` leaves alone.
   *
   * @example
   * ```ts
   * await ctx.create(ConfigMap, { metadata: { generateName: "snapshot-" }, data: { html: site.spec.html } });
   * ```
   */
  create<Self, K extends Kind>(
    this: Self,
    kind: Writable<Self, K, "create">,
    object: NoInfer<InputOf<K>>,
  ): Promise<ObjectOf<K>>;
  /**
   * Sends what `edit` changes in a copy of `object`, if anything. After a conflict `edit` is called again with the
   * newer object. Gives `undefined` if the object is gone, or another has its name.
   *
   * @example
   * ```ts
   * await ctx.patch(Pod, pod, ({ metadata }) => {
   *   metadata.labels = { ...metadata.labels, role: "primary" };
   * });
   * ```
   */
  patch<Self, K extends Kind>(
    this: Self,
    kind: Writable<Self, K, "patch">,
    object: NoInfer<ObjectOf<K>>,
    edit: (draft: Editable<ObjectOf<K>>) => void,
  ): Promise<ObjectOf<K> | undefined>;
  /**
   * Does what `patch` does, for the status of an object other than the reconciled one.
   *
   * @example
   * ```ts
   * await ctx.patchStatus(Pod, pod, (status) => {
   *   status.message = "Draining";
   * });
   * ```
   */
  patchStatus<Self, K extends Kind>(
    this: Self,
    kind: Writable<Self, K, "status">,
    object: NoInfer<ObjectOf<K>>,
    edit: (status: StatusOf<K>) => void,
  ): Promise<ObjectOf<K> | undefined>;
  /**
   * Deletes this very object, never a later one with its name. keelson first checks that what the reconcile read is
   * still current. Another reconcile follows once the object has gone, unless this one has replaced it.
   *
   * @example
   * ```ts
   * for (const job of await ctx.children(Job)) if (job.status?.succeeded) await ctx.delete(Job, job);
   * ```
   */
  delete<Self, K extends Kind>(
    this: Self,
    kind: Writable<Self, K, "delete">,
    object: NoInfer<ObjectOf<K>>,
    options?: Pick<DeleteOptions, "propagationPolicy" | "gracePeriodSeconds">,
  ): Promise<void>;

  /**
   * Calls something outside the cluster, under a deadline. It does not begin if another replica may have taken over.
   * Give `reads: true` if it changes nothing. Before any other step, keelson checks that what the reconcile read is
   * still current, and under `--dry-run` it ends the reconcile. A later reconcile may repeat any step.
   *
   * @example
   * ```ts
   * const url = `https://cdn.example.com/sites/${site.metadata.uid}`;
   * const { ok } = await ctx.step("look up site", { reads: true }, (signal) => fetch(url, { signal }));
   * if (!ok) await ctx.step("upload site", (signal) => fetch(url, { method: "PUT", body: site.spec.html, signal }));
   * ```
   */
  step<T>(name: string, work: StepFunction<T>): Promise<T>;
  step<T>(name: string, options: StepOptions, work: StepFunction<T>): Promise<T>;
  /**
   * Stores a JSON value at once, in an annotation of the reconciled object. `undefined` removes it. Unlike the status,
   * it outlasts a crash later in the reconcile, and a restore from backup. Whoever may edit the object can read and
   * change it.
   *
   * @example
   * ```ts
   * await ctx.remember("announced", site.spec.html.length);
   * ```
   */
  remember<Self>(this: Self, name: NoteName<Self>, value: unknown): Promise<void>;
  /**
   * What `remember` last stored under a name for this object. A copy of the object starts with nothing.
   *
   * @example
   * ```ts
   * if ((await ctx.recall("announced")) === undefined) ctx.log.info("A new site");
   * ```
   */
  recall<Self>(this: Self, name: NoteName<Self>): Promise<unknown>;

  /**
   * Sets a condition in `status`, with the generation and the time of its last transition.
   *
   * @example
   * ```ts
   * ctx.setCondition({ type: "Published", status: "True", reason: "Uploaded", message: "The CDN has every page" });
   * ```
   */
  setCondition(condition: Pick<Condition, "type" | "status" | "reason" | "message">): void;
  /**
   * Reconciles the object again after this long. The shortest request wins. A reconcile that fails backs off instead.
   *
   * @example
   * ```ts
   * ctx.requeueAfter("30s");
   * ```
   */
  requeueAfter(delay: Duration): void;
  /**
   * Whether a gate is open. The reconcile runs again when that changes.
   *
   * @example
   * ```ts
   * if (!ctx.isOpen(database)) return waiting("DatabaseDown", "The database cannot be reached");
   * ```
   */
  isOpen(gate: Gate): boolean;
  /**
   * The value of a `configMapStore`, which stays the same for the whole reconcile. The reconcile runs again when it
   * changes.
   *
   * @example
   * ```ts
   * const { image } = ctx.snapshot(settings);
   * ```
   */
  snapshot<T>(store: Live<T>): T;
  /**
   * Starts a runnable, such as a child manager, and keeps it running for this object. Call it in every reconcile. The
   * object lets go when it is deleted, or when a reconcile returns without this call. Objects that give the same name
   * share one runnable, which stops when the last lets go. It is replaced when the object's spec changes, or anything
   * that `get` or `snapshot` gave before this call. If it throws, the objects that keep it fail.
   *
   * @example
   * ```ts
   * ctx.keep({ name: `probe-${site.metadata.name}`, run: ({ signal }) => probe(site, signal) });
   * ```
   */
  keep(runnable: Runnable): void;
}

/** The context of a controller that says `permit`. */
export interface PermittedContext<in Grants extends string = never, out Status = unknown> extends Context<
  Grants | Permits,
  Status
> {
  /**
   * The plain client, which goes straight to the API server. A change to what it read causes no reconcile, and its
   * writes are not checked for stale reads.
   */
  readonly client: Client;
  /**
   * Looks a kind up, or gives `undefined` if the cluster lacks it. Another reconcile follows when the kind comes or
   * goes. `get` and `list` on the result start a watch, which lasts while some object's reconcile reads the kind.
   *
   * @example
   * ```ts
   * const Route = await ctx.discover({ apiVersion: "route.openshift.io/v1", kind: "Route" });
   * ```
   */
  discover(query: Parameters<Client["discover"]>[0]): Promise<DynamicKind | undefined>;
}
