// What the user writes for `manage`. managed/ supplies the order.
import type { Duration, KubeObject } from "@keelson/api";
import type { Outcome } from "./outcome.ts";

type Later<T> = T | PromiseLike<T>;

/** So many a second, after a burst that is 1 by default. */
export interface RateLimit {
  /** How many a second, in the long run. */
  readonly qps: number;
  /** How many at once after a quiet time. */
  readonly burst?: number;
}

/** How a controller treats the resources that its objects stand for. */
export interface ManageOptions<T extends KubeObject = KubeObject> {
  /** What people call one, such as `bucket`. It names the steps and the note on each object, so it must never change. */
  readonly name: string;
  /** Whether the resource stays when this object is deleted. */
  retain?(this: void, object: T): boolean;
  /** Whether the resource is only looked at, and never created, updated or deleted. */
  observeOnly?(this: void, object: T): boolean;
  /** How often each resource is observed, give or take a tenth. The default is one minute. */
  readonly poll?: Duration;
  /** The deadline of each call. The default is one minute. */
  readonly timeout?: Duration;
  /** How long after a `create` has ended its resource may still read as absent. The default is 30 s. */
  readonly lag?: Duration;
  /** A limit on the calls to the provider, for all of the controller's objects in one process. */
  readonly rateLimit?: RateLimit;
}

/** What every call to the provider gets. */
export interface ExternalCall {
  /** 32 hex digits that stand for this object alone, also after a restore. Put them on the resource, for `find`. */
  readonly tag: string;
  /** Aborted at the call's deadline. */
  readonly signal: AbortSignal;
}

/** A call about one resource. */
export interface ExternalTarget extends ExternalCall {
  /** The resource's id. */
  readonly id: string;
}

/** A call to create the resource. */
export interface ExternalCreation extends ExternalCall {
  /** A UUID for the provider's idempotency key. It changes only once a resource that was made has been lost. */
  readonly key: string;
}

/** What `isOurs` gets, to judge whether a resource is this object's. */
export interface ExternalClaim {
  /** The object's tag, as in `ExternalCall`. */
  readonly tag: string;
}

/** One object's resource outside the cluster. `Observed` is whatever `observe` gives for one that exists. */
export interface ExternalResource<Observed> {
  /** Its id, if you choose that, as you do a name. Leave it out if the provider does. */
  readonly id?: string;
  /** The id of a resource that exists already, and that this object asks to take over. `mayAdopt` decides. */
  readonly adopt?: string;
  /** Says that `create` passes `key` on, and that the provider makes one resource for each key. */
  readonly idempotent?: boolean;
  /** The ids of the resources that have `tag`. */
  find?(this: void, call: ExternalCall): Later<string | readonly string[] | undefined>;
  /**
   * Looks the resource up. Give `undefined` only if the provider says that it does not exist, and throw on any other
   * trouble.
   */
  observe(this: void, target: ExternalTarget): Later<Observed | undefined>;
  /**
   * Whether the resource itself shows that it is this object's. Compare a mark that `create` put on it, such as `tag`.
   * For a provider that can store no mark, `"trustEditors"` believes the note on the object, and so lets whoever may
   * edit an object change or delete any of the provider's resources.
   */
  readonly isOurs: ((observed: Observed, claim: ExternalClaim) => boolean) | "trustEditors";
  /**
   * Whether the resource that `adopt` names is free for this object to take, as one is that has no tag. `update` is then
   * called until `isOurs` holds, so it must put the mark on. Under `"trustEditors"` the default is that any is free.
   */
  mayAdopt?(this: void, observed: Observed): boolean;
  /**
   * Creates the resource, and gives its id if the provider chooses that. Return `waiting` or `stalled` to say that the
   * provider refused, and made nothing.
   */
  create(this: void, creation: ExternalCreation): Later<string | Outcome | void>;
  /** Whether it is as the object wants it. While it is not, `update` is called. */
  upToDate?(this: void, observed: Observed): boolean;
  /** Changes the resource to be as the object wants it. */
  update?(this: void, target: ExternalTarget, observed: Observed): Later<Outcome | void>;
  /** Deletes the resource. It is called until `observe` finds nothing. */
  delete(this: void, target: ExternalTarget, observed: Observed): Later<Outcome | void>;
  /** The rest of the reconcile, once the resource exists and is up to date: the status, children and the outcome. */
  ready?(this: void, observed: Observed, id: string): Later<Outcome | void>;
}
