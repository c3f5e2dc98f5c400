import type { Kind, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import type { Index, Query } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";

/** What a mapper may consult: the controller's caches, as they are now. */
export interface Lookup {
  /** Lists the objects of a kind that the controller declared. */
  list<K extends Kind>(kind: K, query?: Query<ObjectOf<K>>): ObjectOf<K>[];
  /** Every key that the controller has. */
  keys(): ObjectKey[];
}

/** Names an object: by its key, or by its name alone if it is in the namespace of the object at hand. */
export type Target = ObjectKey | string;

/** Says which objects to reconcile when a watched object changes. It is called with both the old and the new state. */
export type Mapper<T extends KubeObject = KubeObject> = (
  object: T,
  lookup: Lookup,
) => Target | readonly Target[] | undefined;

/** What a ready-made mapper says of itself, in properties, so that the controller can take a shorter way. */
export interface MapperTraits {
  /** It gives the object's own key, or every key of the controller. */
  readonly targets?: "sameName" | "all";
  /** The index that it consults, which must be built before the first event. */
  readonly index?: Index;
}

/**
 * Whether an update should cause a reconcile. It is not asked about an object that appears, goes or begins to be
 * deleted.
 */
export type Predicate<T extends KubeObject = KubeObject> = (old: T, object: T) => boolean;

/**
 * Keys from outside Kubernetes. It is called whenever the controller starts, and again with backoff if it throws.
 * It should end once `context.signal` is aborted.
 */
export type Source = (context: RunContext) => AsyncIterable<ObjectKey | "all">;

/** `low` is for the backlog of start-up and resync, which a change overtakes. */
export type Priority = "normal" | "low";

/** Why a key should be reconciled. */
export interface Trigger {
  readonly cause: string;
  readonly priority: Priority;
  /** Identifies the write behind an event, which does not enqueue the key that made it. */
  readonly writeId?: string;
}

/** A key that is ready to be reconciled, with why, and since when on the monotonic clock. */
export interface ReconcileRequest extends Omit<Trigger, "writeId"> {
  readonly key: string;
  readonly since: number;
}

/** Asks for a reconcile of a key, given as `encodeKey` gives it. */
export type Enqueue = (key: string, trigger: Trigger) => void;

/** Ends one dependency of a key: on an object, a list, a gate or the like. */
export type Unsubscribe = () => void;
