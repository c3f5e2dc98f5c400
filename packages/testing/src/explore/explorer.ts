import { setTimeout as sleep } from "node:timers/promises";
import type { Deployment } from "@keelson/api/kinds";
import type { Operator } from "@keelson/manager";
import { section } from "../harness/diagnosis.ts";
import { messageOf } from "../harness/harness.ts";
import { openEnvironment, uniqueSuffix } from "../harness/environment.ts";
import { poll } from "../cluster/poll.ts";
import { Baseline } from "./compare.ts";
import type { Differ, Difference, EndState } from "./compare.ts";
import type { WrittenObjects } from "./written-objects.ts";
import { injectDataFault } from "./data-faults.ts";
import { faultsOf, isDataFault, Naming, parseFault } from "./faults.ts";
import type { Trace } from "./faults.ts";
import { ScenarioRun } from "./run.ts";
import type { FaultPlan } from "./fault-injector.ts";
import { ExplorationError } from "./types.ts";
import type { ExploreOptions, Scenario } from "./types.ts";

/** Two clean runs show most of what is random. More are made before a difference is put down to a fault. */
const cleanRuns = { first: 2, most: 6 };
/** How long a clean run's objects must stay as they are. */
const stableFor = 200;
/** A run that ends differently gets these jumps of the clock, ten minutes in all, for periodic work to correct it. */
const jumps = [1000, 4000, 10_000, 45_000, 240_000, 300_000];
/** The Deployment controller may be this far behind. */
const maxLag = 15_000;
const maxLines = 20;

type Fail = (what: string, details: { differences?: string[]; cause?: unknown }, more?: string) => Error;

/** Runs a scenario with and without faults, and checks how each run ends. */
export class Explorer {
  readonly #operator: Operator<unknown>;
  readonly #scenario: Scenario;
  readonly #options: ExploreOptions;
  /** Every run has the same names, so that they compare equal. */
  readonly #suffix = uniqueSuffix();
  readonly #baseline: Baseline;
  /** The most keys that were still failing at the end of a clean run. */
  #failing = 0;
  #writtenByCleanRun: WrittenObjects | undefined;
  #naming = new Naming([]);

  constructor(operator: Operator<unknown>, scenario: Scenario, options: ExploreOptions) {
    this.#operator = operator;
    this.#scenario = scenario;
    this.#options = options;
    this.#baseline = new Baseline(options.namespace ?? `test-${this.#suffix}`, options.ignore);
  }

  /** Makes the clean runs, and gives the faults that they have a place for. */
  async discoverFaults(): Promise<string[]> {
    const traces: Trace[] = [];
    while (traces.length < cleanRuns.first) traces.push(await this.#runClean());
    this.#naming = new Naming(traces);
    return faultsOf(traces, this.#naming);
  }

  /** Runs the scenario with a fault. Says whether that happened, and throws if the operator did not get over it. */
  async try(fault: string): Promise<boolean> {
    const fail: Fail = (what, details, more = "") => {
      const replay = `Replay it by giving explore the option  only: ${JSON.stringify(fault)}`;
      return new ExplorationError(`With the fault "${fault}", ${what}\n\n${replay}${more}`, { fault, ...details });
    };
    const plan = { fault: parseFault(fault), naming: this.#naming };
    if (isDataFault(plan.fault)) return this.#with(plan, (run) => this.#tryDataFault(run, plan, fail));
    const differ: Differ = (state) => this.#baseline.differences(state);
    const ending = await this.#with(plan, async (run) => {
      try {
        await run.play(this.#scenario, this.#options.start !== false);
      } catch (cause) {
        if (run.inconclusive) return undefined;
        if (!run.injector.fired) throw withoutFault(cause);
        throw fail(`the scenario failed: ${messageOf(cause)}`, { cause });
      }
      if (run.inconclusive || !run.injector.fired) return undefined;
      const diagnosis = run.explain("").message;
      const states = await this.#awaitConvergence(run, differ);
      if (states.length === 0 && run.failing.size > this.#failing) throw fail(stillFailing(run), {}, diagnosis);
      return { states, diagnosis };
    });
    if (!ending) return false;

    let found = lasting(ending.states, differ);
    while (found.length > 0 && !found.some(({ inNumber }) => inNumber) && this.#baseline.size < cleanRuns.most) {
      await this.#runClean();
      found = lasting(ending.states, differ);
    }
    if (found.length === 0) return true;
    throw fail(`the operator ends differently.${listOf(found)}`, { differences: textsOf(found) }, ending.diagnosis);
  }

  /** Plays the scenario up to the data fault, and compares the data after it with that before. */
  async #tryDataFault(run: ScenarioRun, { fault }: FaultPlan, fail: Fail): Promise<boolean> {
    await run.play(this.#scenario, this.#options.start !== false).catch((cause: unknown) => {
      throw withoutFault(cause);
    });
    if (!run.arrived || run.operator.state !== "running") return false;
    const before = await this.#stableState(run);
    const failing = run.failing.size;
    const context = { run, before, baseline: this.#baseline, read: () => this.#read(run) };
    const differ = await injectDataFault(fault, context).catch((cause: unknown) => {
      throw fail(`the operator does not recover: ${messageOf(cause)}`, { cause });
    });
    if (!differ) return false;
    const diagnosis = run.explain("").message;
    const found = lasting(await this.#awaitConvergence(run, differ), differ);
    if (found.length > 0) {
      throw fail(`the operator does not keep its data.${listOf(found)}`, { differences: textsOf(found) }, diagnosis);
    }
    if (run.failing.size > failing) throw fail(stillFailing(run), {}, diagnosis);
    return true;
  }

  async #with<T>(plan: FaultPlan | undefined, work: (run: ScenarioRun) => Promise<T>): Promise<T> {
    const options = { ...this.#options.options, leaderElect: false, drainTimeout: 0 };
    const run = new ScenarioRun(
      await openEnvironment(this.#operator, { ...this.#options, options, proxy: true }, this.#suffix),
      plan,
    );
    let result: T;
    try {
      await run.prepare();
      result = await work(run);
    } catch (error) {
      await run.stop().catch(() => {});
      throw error;
    }
    await run.stop();
    return result;
  }

  #runClean(): Promise<Trace> {
    return this.#with(undefined, async (run) => {
      await run.play(this.#scenario, this.#options.start !== false).catch((cause: unknown) => {
        throw withoutFault(cause);
      });
      const trace = { ...run.injector.trace, writes: [...run.injector.trace.writes] };
      const state = await this.#stableState(run);
      this.#writtenByCleanRun ??= run.writtenObjects;
      this.#failing = Math.max(this.#failing, run.failing.size);
      const unsteady = this.#baseline.learn(state);
      if (unsteady.length > 0) {
        const advice = "Either the operator has a race, or the scenario ends before the work does.";
        throw new ExplorationError(`Two runs without a fault end differently. ${advice}${listOf(unsteady)}`, {
          differences: textsOf(unsteady),
        });
      }
      // Having ended the same, the other runs would do the same after a restart.
      if (this.#baseline.size === 1 && run.operator.state === "running") await this.#assertIdempotent(run, state);
      return trace;
    });
  }

  /** Throws if running every object again changes something, twice over. Once may be a late answer to Kubernetes. */
  async #assertIdempotent(run: ScenarioRun, state: EndState): Promise<void> {
    let changes: Difference[] = [];
    for (let round = 0; round < 2; round++) {
      // Timestamps count in seconds.
      await sleep(1001 - (Date.now() % 1000));
      const from = run.writes.length;
      await run.operator.restart(run.operator.launchedWith);
      if (run.writes.length === from && this.#options.state === undefined) return;
      const after = await this.#stableState(run);
      changes = this.#baseline.changes(state, after);
      if (changes.length === 0) return;
      state = after;
    }
    const what = "The operator does not come to rest: each restart changes something, with no fault and no new input.";
    throw new ExplorationError(run.explain(what + listOf(changes)).message, { differences: textsOf(changes) });
  }

  async #read(run: ScenarioRun): Promise<EndState> {
    const { writtenObjects, created, admin } = run;
    await created.recover(admin, this.#operator.name);
    const objects = await writtenObjects.read(admin, created, this.#writtenByCleanRun);
    const outside = snapshotOf(await this.#options.state?.(run));
    return { objects, outside, names: new Map(writtenObjects.names), generated: new Map(writtenObjects.generated) };
  }

  /** The state, once neither the operator nor Kubernetes' own controllers change it any more. */
  async #stableState(run: ScenarioRun): Promise<EndState> {
    let state = await this.#read(run);
    let changes: Difference[] = [];
    const isStable = async (): Promise<boolean> => {
      const before = state;
      await sleep(stableFor);
      await run.settled();
      state = await this.#read(run);
      changes = this.#baseline.changes(before, state);
      return changes.length === 0 && !lagging(state);
    };
    await poll("the objects stop changing", isStable, { timeout: this.#options.timeout ?? maxLag }).catch(
      (cause: unknown) => {
        const what = `The operator does not come to rest, with no fault. ${messageOf(cause)}${listOf(changes)}`;
        throw new ExplorationError(run.explain(what).message, { differences: textsOf(changes) });
      },
    );
    return state;
  }

  /** Nothing if the run ends as it should, given time. Else its state before and after that time. */
  async #awaitConvergence(run: ScenarioRun, differ: Differ): Promise<EndState[]> {
    const deadline = performance.now() + maxLag;
    const pending = [...jumps];
    let first: EndState | undefined;
    for (;;) {
      const state = await this.#read(run);
      const differences = differ(state);
      if (differences.length === 0) return [];
      const behind = lagging(state) || differences.some(({ place }) => /^Deployment .*: status/.test(place));
      if (behind && performance.now() < deadline) await sleep(100);
      else {
        first ??= state;
        const jump = pending.shift();
        if (jump === undefined) return [first, state];
        run.clock.advance(jump);
      }
      await run.settled();
    }
  }
}

/** The differences that were there from first to last, or failing those, at first. */
function lasting(states: readonly EndState[], differ: Differ): Difference[] {
  const [first = [], last = []] = states.map((state) => differ(state));
  const both = first.filter(({ place }) => last.some((each) => each.place === place));
  return both.length > 0 || last.length === 0 ? both : first;
}

function stillFailing({ failing }: ScenarioRun): string {
  const lines = [...failing].map(([key, message]) => `${key}: ${message}`);
  return `the operator does not come to rest.${section("Still failing", lines)}`;
}

/** Whether the Deployment controller has yet to see a spec. */
function lagging({ objects }: EndState): boolean {
  return objects.some((object) => {
    const { apiVersion, kind, metadata, status } = object as Deployment;
    const isDeployment = apiVersion === "apps/v1" && kind === "Deployment";
    return isDeployment && (status?.observedGeneration ?? 0) < (metadata.generation ?? 0);
  });
}

/** A copy as JSON, which would turn a Map or a Set into `{}` and so hide every difference. */
function snapshotOf(value: unknown): unknown {
  const spell = (_key: string, each: unknown): unknown => {
    if (each instanceof Map) return Object.fromEntries(each as Map<string, unknown>);
    return each instanceof Set ? [...(each as Set<unknown>)] : each;
  };
  return JSON.parse(JSON.stringify(value ?? null, spell));
}

function withoutFault(cause: unknown): Error {
  return new ExplorationError(`The scenario failed with no fault: ${messageOf(cause)}`, { cause });
}

function textsOf(differences: readonly Difference[]): string[] {
  return differences.map(({ text }) => text);
}

function listOf(differences: readonly Difference[]): string {
  const more = differences.length - maxLines;
  return section("Differences", [
    ...textsOf(differences).slice(0, maxLines),
    ...(more > 0 ? [`… and ${more} more`] : []),
  ]);
}
