import type { Condition } from "@keelson/api";
import type { ObjectSummary } from "@keelson/manager";

/** How a reconcile ended. `retry` is a conflict with a newer state, which is tried again without being reported. */
export type RunResult = "done" | "waiting" | "stalled" | "failed" | "retry";

/** How a reconcile ended, as the queue, the status and the observers are told. */
export interface ReconcileResult {
  readonly result: RunResult;
  readonly reason?: string;
  readonly message?: string;
}

/** One `ctx.step` of a reconcile. */
export interface StepReport {
  /** The name that `ctx.step` was given. */
  readonly name: string;
  /** It only looks, and changes nothing. */
  readonly reads: boolean;
  /** When it began, in seconds since the reconcile did. */
  readonly at: number;
  /** How long it took, or has taken so far. */
  readonly seconds: number;
  /** How it ended. A dry run skips a step that changes something. */
  readonly result: "running" | "done" | "failed" | "timeout" | "skipped";
}

/** One reconcile, as `keelson explain` shows it. It names objects and never holds their contents. */
export interface RunReport {
  /** The `namespace/name` that was reconciled. */
  readonly key: string;
  /** What caused it, such as `ConfigMap web/pages changed`. */
  readonly cause: string;
  /** When it began. */
  readonly startedAt: string;
  /** How long it took. */
  readonly seconds: number;
  /** What it read. */
  readonly reads: readonly string[];
  /** What it wrote. */
  readonly writes: readonly string[];
  /** @internal When each of `writes` was accepted, in seconds since the reconcile began. */
  readonly writtenAt?: readonly number[];
  /**
   * By their index in `writes`, the fields that they changed. In a flood of writes, only some are compared.
   * @internal
   */
  readonly changed?: Readonly<Record<number, readonly string[]>>;
  /** The latest 50, oldest first. Absent if it had none. */
  readonly steps?: readonly StepReport[];
  /** How it ended. */
  readonly result: RunResult;
  /** Why it is not done, in one word. */
  readonly reason?: string;
  /** Why it is not done, in a sentence. */
  readonly message?: string;
}

/** A reconcile that is under way. */
export interface ActiveRunReport extends Omit<RunReport, "result" | "reason" | "message"> {
  /** `slow` after 30 s, and `stuck` once it has outlasted its timeout. */
  readonly state: "running" | "slow" | "stuck";
  /** The calls that have not returned, such as `ctx.apply(Secret, db)`, or else the stage that the reconcile is in. */
  readonly waitsIn: string;
}

/** An object that a controller keeps rewriting. */
export interface FightReport {
  /** The object's kind and key. */
  readonly object: string;
  /** The fields that it keeps writing. */
  readonly fields: readonly string[];
}

/** A child that stays although its owner is absent. */
export interface OrphanReport {
  /** The child. */
  readonly object: string;
  /** The owner that it names. */
  readonly owner: string;
}

/** What a controller knows of one object. */
export interface ObjectReport {
  /** Tells this report from a `ControllerReport`. */
  readonly type: "object";
  /** The object's `namespace/name`. */
  readonly key: string;
  /** When it is next reconciled: `running`, `queued`, `on a change`, or the time at which its timer fires. */
  readonly next: string;
  /** How many reconciles in a row have failed. */
  readonly failures: number;
  /** The reconcile that is under way, if one is. */
  readonly active?: ActiveRunReport;
  /** The children of an earlier object of this name. */
  readonly orphans: readonly OrphanReport[];
  /** Its latest reconciles, oldest first. Empty if those of other objects have pushed them out. */
  readonly runs: readonly RunReport[];
}

/** A controller's queue and latest reconciles. */
export interface ControllerReport {
  /** Tells this report from an `ObjectReport`. */
  readonly type: "controller";
  /** How many workers it has. */
  readonly workers: number;
  /** How many keys are being reconciled. */
  readonly running: number;
  /** How many keys wait for a worker. */
  readonly queued: number;
  /** How many keys wait for a timer. */
  readonly delayed: number;
  /** The 50 oldest reconciles that are under way. */
  readonly active?: readonly ActiveRunReport[];
  /** The slow and the stuck reconciles, oldest first. */
  readonly slow: readonly ActiveRunReport[];
  /** Up to 50 keys that are backing off. */
  readonly failing?: readonly string[];
  /** The objects that it keeps rewriting. */
  readonly fights: readonly FightReport[];
  /** Up to 50 children whose owner is absent. */
  readonly orphans: readonly OrphanReport[];
  /** Its latest reconciles, oldest first. */
  readonly runs: readonly RunReport[];
}

/** A child of an object. */
export interface ChildReport {
  readonly kind: string;
  readonly key: string;
  /** Absent if it has neither a `Ready` nor an `Available` condition. */
  readonly ready?: boolean;
}

/** What the live page shows of one object. Its `runs` are all that are in memory. */
export interface ObjectDetail extends ObjectReport {
  readonly kind?: string;
  /** Absent if the object is gone, or the controller leaves it alone. */
  readonly summary?: ObjectSummary;
  readonly conditions: readonly Condition[];
  /** Up to 50 of them. */
  readonly children: readonly ChildReport[];
  readonly childCount: number;
}
