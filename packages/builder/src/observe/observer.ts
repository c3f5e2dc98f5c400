import type { Kind, KubeObject } from "@keelson/api";
import type { OrphanReport, ReconcileResult } from "../types/report.ts";

/**
 * Hears what one reconcile does, for metrics, history and warnings. It decides nothing and never throws: a reconcile
 * takes the same course under an observer that ignores every call. `Controller` makes one as a reconcile starts.
 */
export interface ReconcileObserver {
  /** `what` names a read for people, and never holds an object's contents. */
  read(what: string): void;
  /**
   * The server accepted a write. `before` is absent for a create, and has the version of `after` if nothing changed.
   */
  wrote(verb: string, kind: Kind, before: KubeObject | undefined, after: KubeObject): void;
  deleted(kind: Kind, object: KubeObject): void;
  /**
   * A step starts: calls `work` at once, and settles as it does, which is the step's end. `reads` says that the step
   * changes nothing. `name` is shown to people, and a controller's first 50 names are metric labels.
   */
  step<T>(name: string, reads: boolean, work: () => Promise<T>): Promise<T>;
  /** These are now all the children that name the key, and that no owner controls. */
  foundOrphans(orphans: readonly OrphanReport[]): void;
  /** A child that may have been reported as an orphan of `ownerKey` is none any more. */
  reclaimed(ownerKey: string, object: string): void;
  count(incident: "panics" | "slow" | "timeouts"): void;
  /** `result` is absent if there turned out to be nothing to reconcile. */
  finished(result: ReconcileResult | undefined, requeueAfter: number | undefined): void;
}
