import type { Kind, KubeObject, ObjectKey, ObjectOf, ReadDeclaration, Selector } from "@keelson/api";

/** Finds objects by keys of the user's choosing. Make one with `defineIndex`. */
export interface Index<T extends KubeObject = KubeObject> {
  /** The kind whose objects it finds. */
  readonly kind: Kind;
  /** Gives the keys under which an object is found. */
  keys(this: void, object: T): readonly string[];
}

/** Which cached objects to list. All terms must hold. */
export interface Query<T extends KubeObject = KubeObject> {
  /** Only objects in this namespace. */
  readonly namespace?: string;
  /** Only objects whose labels match. */
  readonly labelSelector?: Selector;
  /** Only objects with this uid in one of their owner references. */
  readonly owner?: string;
  /** An index, and one of the keys that it gives for the object. */
  readonly index?: readonly [index: Index<T>, key: string];
}

/**
 * One step in an object's history, as the server reported it. A new object under an old name is a removal and then an
 * addition. A removal proves only that the object has left the informer's scope, not that it was deleted.
 */
export interface Change<T extends KubeObject = KubeObject> {
  /** The object before the change. Absent for an addition. */
  readonly old: T | undefined;
  /** The object after the change. Absent for a removal. */
  readonly object: T | undefined;
  /** `initial` for the first list; `relist` for a later one, where a change may stand for several. */
  readonly via: "initial" | "watch" | "relist";
  /** The resourceVersion of `object`. For a removal, that of the event or list that showed it. */
  readonly resourceVersion: string;
  /**
   * The object is one that the declaration's `keeps` leaves out. Only its name and version can be relied on.
   * @internal
   */
  readonly leftOut?: true;
}

/** How an informer is doing. */
export interface InformerStatus {
  /** Names the kind and scope, such as `deployments.apps in team-a`. */
  readonly name: string;
  /** The kind that is watched. */
  readonly kind: Kind;
  /** `missing` while the kind is not served; `failing` while requests fail for any other cause. */
  readonly state: "listing" | "watching" | "missing" | "forbidden" | "failing";
  /** Whether the first list is in. */
  readonly synced: boolean;
  /** How many objects it has. */
  readonly objects: number;
  /** Milliseconds since the server last sent or accepted anything for it. */
  readonly silentFor: number;
  /** Why it is not watching, and what to do. */
  readonly error?: Error;
}

/** A handle on a watch and the objects that it keeps in memory. The objects are deeply frozen. */
export interface Informer<T extends KubeObject = KubeObject> {
  /** The kind that is watched. */
  readonly kind: Kind;
  /** Whether the first list is in, or the kind is optional and not served. */
  readonly synced: boolean;
  /** Whether the namespaces and names in scope include this key. */
  covers(key: ObjectKey): boolean;
  /** Reads an object from memory. It shows this process's own writes at once. */
  get(key: ObjectKey): T | undefined;
  /** Lists objects from memory, ordered by namespace and name. */
  list(query?: Query<T>): T[];
  /**
   * Every object, in no order. You may `await` between two of them, but one that changes meanwhile may be missed or
   * come twice.
   */
  values(): Iterable<T>;
  /**
   * Builds the indexes for a query, without blocking the event loop. Otherwise the first `list` builds them, and
   * blocks.
   */
  prepare(query: Query<T>): Promise<void>;
  /**
   * With `keeps`, memory has only some objects. This fetches the others that match a query, and keeps them from now on.
   * It gives `undefined` if `list` has every match already.
   * @internal
   */
  load(query: Query<T>): Promise<void> | undefined;
  /** Calls `listener` for each later change, in order, after reads show it. Returns a function that ends it. */
  subscribe(listener: (change: Change<T>) => void): () => void;
  /** Resolves once `synced`, however long that takes; rejects only when aborted. Retries at once if it was backing off. */
  whenSynced(signal: AbortSignal): Promise<void>;
  /**
   * Resolves once reads show, and listeners have had, everything written before this call. Rejects only when aborted.
   */
  catchUp(signal: AbortSignal): Promise<void>;
  /** Ends this handle, with its listeners and indexes. An informer stops with its last handle. */
  release(): void;
}

/** Reads declared kinds, each in the way that its declaration says. Anything undeclared is an error. */
export interface Reader {
  /**
   * Reads an object. It never hangs: it asks the server until the informer has synced, and throws if the kind is
   * forbidden or missing.
   */
  get<K extends Kind>(kind: K, key: ObjectKey, signal?: AbortSignal): Promise<ObjectOf<K> | undefined>;
  /** Lists objects, in the same way. */
  list<K extends Kind>(kind: K, query?: Query<ObjectOf<K>>, signal?: AbortSignal): Promise<ObjectOf<K>[]>;
  /** @internal The same reads, with the same scopes and transforms, always answered by the server. */
  readonly live: Pick<Reader, "get" | "list">;
  /** @internal Where namespaces are selected by label: the same reads, made on behalf of one object. */
  from?(view: ReaderView): Pick<Reader, "get" | "list" | "live">;
  /** Ends its use of the informers. */
  release(): void;
}

/** @internal On whose behalf a reader reads, where namespaces are selected by label. */
export interface ReaderView {
  /** The object's namespace. It is read from the server while it is not selected, where another would be an error. */
  readonly home?: string;
  /** Waits for the first list of a namespace that has just joined, so that every later change is an event. */
  readonly waits?: boolean;
  /** Lets a list of all namespaces leave out one that is forbidden, and hears of each. Without it such a list fails. */
  readonly onForbidden?: (namespace: string) => void;
}

/** The namespaces that `--watch-namespace-selector` selects, as they come and go. */
export interface SelectedNamespaces {
  /** The selector, as text. */
  readonly selector: string;
  /** Whether a namespace is selected. */
  has(name: string): boolean;
  /** The names of the selected namespaces, sorted. */
  names(): string[];
  /** The names of the selected namespaces in which the operator lacks the right to watch some kind. */
  forbidden(): string[];
  /** @internal Whether a namespace exists and is not selected. */
  excludes(name: string): boolean;
  /** @internal The metadata of those. */
  excluded(): KubeObject[];
  /** Calls `listener` when a namespace joins, leaves or is deleted. Returns a function that ends it. */
  subscribe(listener: (name: string, selected: boolean) => void): () => void;
  /** Resolves once the namespaces have been listed. */
  whenSynced(signal: AbortSignal): Promise<void>;
  /** @internal Calls `work` for the whole cluster or, if that is forbidden, for each of `names` where it is not. */
  wherePermitted<T>(names: readonly string[], work: (namespace?: string) => Promise<T>): Promise<T[]>;
}

/** The informers of one cluster, one for each kind and scope. */
export interface Cache {
  /** Set under `--watch-namespace-selector`. A declaration without a namespace then covers these. */
  readonly namespaces?: SelectedNamespaces;
  /** Starts watching what a declaration names. A watch that is already running is shared. */
  watch<K extends Kind>(declaration: ReadDeclaration<K>): Informer<ObjectOf<K>>;
  /** Watches what all of these declarations name, and gives a reader of it. */
  reader(declarations: readonly ReadDeclaration[]): Reader;
  /** How each running watch is doing. */
  status(): InformerStatus[];
  /** Resolves once every watch shows all that was written before this call. It skips kinds that are not served. */
  catchUp(signal: AbortSignal): Promise<void>;
}
