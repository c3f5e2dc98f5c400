// Checks invariants between writes and steps. Those take turns, and none begins during a check, so that an invariant
// which reads several things sees one moment.
import { formatDuration, Notifier, unlessAborted } from "@keelson/api";
import type { Check, Observer } from "./types.ts";

/** An invariant that did not hold. */
export interface Violation {
  readonly name: string;
  /** Ends the sentence "It does not hold". */
  readonly when: string;
  /** What it threw, unless it gave `false`. */
  readonly cause: unknown;
}

/** Ends a turn. With `what` it changed something, and the invariants are checked. It never rejects. */
export type EndTurn = (what?: string) => Promise<void>;

/** How a check failed, if it did. One that takes longer than `ms` has. */
export async function failureOf(check: Check, observer: Observer, ms: number): Promise<{ cause: unknown } | undefined> {
  const late = AbortSignal.timeout(ms);
  try {
    const verdict = await unlessAborted(Promise.resolve(check(observer)), late);
    return verdict === false ? { cause: undefined } : undefined;
  } catch (cause) {
    return { cause: late.aborted ? new Error(`The check had no answer within ${formatDuration(ms)}`) : cause };
  }
}

/** The invariants of one run. */
export class Invariants {
  /** The first. */
  violation: Violation | undefined;
  readonly #checks: readonly (readonly [name: string, Check])[];
  readonly #observer: Observer;
  readonly #timeout: number;
  readonly #patience: number;
  readonly #changed = new Notifier();
  /** Those that a data fault has broken, and that have not held since. */
  #excused = new Set<string>();
  #paused = true;
  #queue: Promise<unknown> = Promise.resolve();
  #turns = 0;
  #checking = false;
  #unchecked: string[] = [];

  /**
   * A turn that takes longer than `patience` may be waiting for the next, as a step that writes does. That then begins,
   * and both are checked together.
   */
  constructor(checks: Readonly<Record<string, Check>>, observer: Observer, timeout: number, patience = 1000) {
    this.#patience = patience;
    this.#checks = Object.entries(checks);
    this.#observer = observer;
    this.#timeout = timeout;
  }

  /** Whether writes and steps have to take turns. */
  get active(): boolean {
    return this.#checks.length > 0 && !this.#paused && !this.violation;
  }

  /** Resolves once a write or step may begin. */
  turn(): Promise<EndTurn> {
    if (!this.active) return Promise.resolve(async () => {});
    return this.#take().then(() => (what) => this.#end(what));
  }

  start(): void {
    this.#paused = false;
  }

  /** For the time in which a data fault takes the cluster apart. Resolves once no check is under way. */
  async pause(): Promise<void> {
    await this.#changed
      .until(() => this.#turns === 0 && !this.#checking, AbortSignal.timeout(this.#patience))
      .catch(() => {});
    this.#paused = true;
    await this.#changed.until(() => !this.#checking);
  }

  /** After a data fault. What that has broken is not the operator's doing, and counts only at the end. */
  async resume(): Promise<void> {
    this.#excused = new Set(this.#checks.map(([name]) => name));
    this.start();
    await (
      await this.turn()
    )("the fault");
  }

  /** Those that do not hold now, while the operator is at rest. */
  async broken(): Promise<Violation[]> {
    const broken: Violation[] = [];
    for (const [name, check] of this.#checks) {
      // Kubernetes' own controllers take no turns, and may have written between two reads.
      const failure =
        (await failureOf(check, this.#observer, this.#timeout)) &&
        (await failureOf(check, this.#observer, this.#timeout));
      if (failure) broken.push({ name, when: "at the end", ...failure });
    }
    return broken;
  }

  #take(): Promise<unknown> {
    return (this.#queue = this.#queue.then(async () => {
      await this.#changed.until(() => this.#turns === 0, AbortSignal.timeout(this.#patience)).catch(() => {});
      await this.#changed.until(() => !this.#checking);
      this.#turns++;
    }));
  }

  async #end(what: string | undefined): Promise<void> {
    if (what !== undefined) this.#unchecked.push(what);
    this.#checking = --this.#turns === 0 && this.#unchecked.length > 0 && this.active;
    if (this.#checking) {
      const when = `after ${this.#unchecked.splice(0).join(" and ")}`;
      const broken = await this.broken();
      this.#excused = this.#excused.intersection(new Set(broken.map(({ name }) => name)));
      const first = broken.find(({ name }) => !this.#excused.has(name));
      if (first) this.violation = { ...first, when };
      this.#checking = false;
    }
    this.#changed.notify();
  }
}
