import type { Duration } from "@keelson/api";
import type { Harness, HarnessOptions } from "../harness/types.ts";

/** What a user does to an operator, from an empty namespace to the state that is compared. It is run many times. */
export type Scenario = (harness: Harness) => unknown;

/** How a check reads the cluster. Unlike a scenario's reads, these do not let the operator catch up. */
export type Observer = Pick<Harness, "client" | "namespace" | "operatorNamespace" | "key" | "get" | "exists" | "list">;

/** Something that must be so. It fails by throwing, or by giving `false`. */
export type Check = (observer: Observer) => unknown;

/** Options of `explore`. Those of the harness apply to every run, so `before` can reset state outside Kubernetes. */
export interface ExploreOptions extends Omit<HarnessOptions, "proxy"> {
  /** Tries only this many faults, spread over the sorts of fault. All by default. */
  readonly sample?: number;
  /** Chooses the sample, and the order under a budget. `KEELSON_SEED` by default, else 0. */
  readonly seed?: number;
  /** Starts no further fault after this long. */
  readonly budget?: Duration;
  /** One fault to replay, as a failure names it, or a filter of such names. */
  readonly only?: string | ((fault: string) => boolean);
  /** State outside Kubernetes, as JSON, to compare as well. */
  state?(this: void, harness: Harness): unknown;
  /** By name, what must hold after every write and `ctx.step`, and at the end. No other begins during a check. */
  readonly invariants?: Readonly<Record<string, Check>>;
  /** What must hold once a run has come to rest. */
  readonly atEnd?: Check;
  /** False lets a fault change the end state, as long as `atEnd` and the invariants hold. */
  readonly compare?: boolean;
  /**
   * Names the variables that stand for the outside world, as in `() => [cloud]`, so that a crash does not reset them.
   * That is needed only if nothing else in the test uses them.
   */
  outside?(this: void): unknown;
  /** Runs once a run's operator has stopped, however the run ended. */
  after?(this: void, harness: Pick<Harness, "namespace">): unknown;
  /** Differences that do not count, by where a failure shows them, such as `Site blog: status.attempts`. */
  readonly ignore?: readonly (string | RegExp)[];
  /** Called before the first fault and after each. By default a line goes to standard error every few seconds. */
  onProgress?(this: void, progress: Exploration): void;
}

/** What an exploration has done. Each fault is in one of the lists, by name. */
export interface Exploration {
  /** The operator met these, and ended as it does without them. */
  readonly passed: readonly string[];
  /** These did not happen, because the scenario took another course than it does without faults. */
  readonly missed: readonly string[];
  /** Left out by `sample`, `only` or the budget, or yet to come. */
  readonly untried: readonly string[];
}

/** What `explore` found. */
export class ExplorationError extends Error {
  /** The error's name. */
  override readonly name: string = "ExplorationError";
  /** The fault, for the option `only`. Absent if the operator went wrong without one. */
  readonly fault: string | undefined;
  /** How the end state differs, a line for each place. */
  readonly differences: readonly string[];

  /** `explore` makes these. */
  constructor(message: string, details: { fault?: string; differences?: readonly string[]; cause?: unknown } = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.fault = details.fault;
    this.differences = details.differences ?? [];
  }
}
