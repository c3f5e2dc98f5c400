// Which keys are ours. Selectors decide which objects a controller sees. This decides when it may act on one that
// another process has served, so that an object has one reconcile at a time and someone always finalizes it.
//
// To narrow the keys, wrap an assignment and its `owns`. When keys go, call `Controller.dropLost`. When they come,
// enqueue them.
import type { Fields, KubeObject } from "@keelson/api";
import type { OwnerDeps } from "../ownership/ownership.ts";
import type { Trigger } from "../types/triggers.ts";

/** Gives the metadata that takes a claim, for the object as it is about to be patched. */
export type TakeClaim = (current: KubeObject) => Fields;

/** How keys pass between this process and others. A call with `deps` is made from a reconcile of that key. */
export interface KeyAssignment {
  /** Whether a reconcile of the key may begin here. Other keys are not queued, counted or shown. */
  owns(key: string): boolean;
  /** Hears of an event that was not queued, since its key is not ours. */
  passedOver?(key: string, trigger: Trigger): void;
  /** The keys of which it remembers something. */
  keys(): Iterable<string>;
  /** For a key that `owns` no longer gives. That is no deletion, so nothing is written. */
  forget(key: string): void;
  /** Throws a `WaitingError` while another process may be reconciling the object. Gives what to write, if anything. */
  acquire(deps: OwnerDeps, object: KubeObject): Promise<TakeClaim | undefined>;
  /** Before the user's function: brings along the children of an object that may have come from elsewhere. */
  onAcquired(deps: OwnerDeps, object: KubeObject): Promise<void>;
  /** For a key without an object in the cache: its object, if that is being deleted and is still ours to finalize. */
  findTerminating(deps: OwnerDeps): Promise<KubeObject | undefined>;
  /** For a key whose object is gone, or no longer ours. */
  release(deps: OwnerDeps): Promise<void>;
}
