import { setTimeout as sleep } from "node:timers/promises";
import type { Deployment } from "@keelson/api/kinds";
import type { Operator } from "@keelson/manager";
import { section } from "../harness/diagnosis.ts";
import { messageOf } from "../harness/harness.ts";
import { openEnvironment, uniqueSuffix } from "../harness/environment.ts";
import { OperatorMemory } from "../memory/memory.ts";
import { poll } from "../cluster/poll.ts";
import { Baseline } from "./compare.ts";
import type { Violation } from "./invariants.ts";
import type { Differ, Difference, EndState } from "./state.ts";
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
const mayBeRight = "\nIf that end is right too, give `compare: false`, and say with `atEnd` what must hold.";

type Fail = (what: string, details: { differences?: string[]; cause?: unknown }, more?: string) => Error;

/** Gives the user's checks that do not hold now. */
type Unmet = () => Promise<Difference[]>;

/** A state, with the user's checks that it does not meet. */
type Judged = EndState & { readonly unmet: readonly Difference[] };

/** Runs a scenario with and without faults, and checks how each run ends. */
export class Explorer {
  readonly #operator: Operator<unknown>;
  readonly #scenario: Scenario;
  readonly #options: ExploreOptions;
  /** Every run has the same names, so that they compare equal. */
  readonly #suffix = uniqueSuffix();
  readonly #baseline: Baseline;
  readonly #memory: OperatorMemory;
  /** The most keys that were still failing at the end of a clean run. */
  #failing = 0;
  #clean: ScenarioRun["clean"];
  #naming = new Naming([]);

  constructor(operator: Operator<unknown>, scenario: Scenario, options: ExploreOptions) {
    this.#operator = operator;
    this.#scenario = scenario;
    this.#options = options;
    this.#baseline = new Baseline(options.namespace ?? `test-${this.#suffix}`, options.ignore, options.compare);
    const { before, state, invariants, atEnd, outside, after, only, onProgress } = options;
    const observers = [scenario, state, invariants, atEnd, outside, after, only, onProgress];
    this.#memory = new OperatorMemory(operator, { observers, reset: before, stateless: !state });
  }

  close(): void {
    this.#memory.close();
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
    if (isDataFault(plan.fault)) return this.#with(plan, fail, (run) => this.#tryDataFault(run, plan, fail));
    const differ: Differ = (state) => this.#baseline.differences(state);
    const ending = await this.#with(plan, fail, async (run) => {
      try {
        await run.play(this.#scenario, this.#options.start !== false);
      } catch (cause) {
        if (run.inconclusive) return undefined;
        if (!run.injector.fired) throw withoutFault(cause);
        throw fail(`the scenario failed: ${messageOf(cause)}`, { cause }, forgottenIn(run));
      }
      if (run.inconclusive || !run.injector.fired) return undefined;
      const diagnosis = diagnosisOf(run);
      const states = await this.#awaitConvergence(run, differ, () => this.#unmet(run, true));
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
    const advice = this.#baseline.exact && ending.states[0]!.unmet.length === 0 ? mayBeRight : "";
    const details = { differences: textsOf(found) };
    throw fail(`the operator ends differently.${listOf(found)}`, details, advice + ending.diagnosis);
  }

  /** Plays the scenario up to the data fault, and compares the data after it with that before. */
  async #tryDataFault(run: ScenarioRun, { fault }: FaultPlan, fail: Fail): Promise<boolean> {
    await run.play(this.#scenario, this.#options.start !== false).catch((cause: unknown) => {
      throw withoutFault(cause);
    });
    if (!run.arrived || run.invariants.violation || run.operator.state !== "running") return false;
    const before = await this.#stableState(run);
    const failing = run.failing.size;
    // The scenario may not have got as far as what holds at its end.
    const withEnd = fault.target === undefined || (await this.#unmet(run, true)).length === 0;
    // A check may select by label, and nobody puts back the labels of a child that is made once.
    const unmet: Unmet = async () => (fault.sort === "stripped labels on" ? [] : this.#unmet(run, withEnd));
    const context = { run, before, baseline: this.#baseline, read: () => this.#read(run) };
    const losses = await injectDataFault(fault, context).catch((cause: unknown) => {
      throw fail(`the operator does not recover: ${messageOf(cause)}`, { cause }, forgottenIn(run));
    });
    if (!losses) return false;
    const differ: Differ = (state) => {
      const lost = losses(state);
      return lost.length > 0 ? lost : this.#baseline.brokenLinks(before, state);
    };
    const diagnosis = diagnosisOf(run);
    const found = lasting(await this.#awaitConvergence(run, differ, unmet), differ);
    if (found.length > 0) {
      throw fail(`the operator does not keep its data.${listOf(found)}`, { differences: textsOf(found) }, diagnosis);
    }
    if (run.failing.size > failing) throw fail(stillFailing(run), {}, diagnosis);
    return true;
  }

  /** Gives `work` a run, and cleans up after it. A broken invariant comes before whatever else it led to. */
  async #with<T>(plan: FaultPlan | undefined, fail: Fail, work: (run: ScenarioRun) => Promise<T>): Promise<T> {
    const options = { ...this.#options.options, leaderElect: false, activeActive: false, drainTimeout: 0 };
    const run = new ScenarioRun(
      await openEnvironment(this.#operator, { ...this.#options, options, proxy: true }, this.#suffix),
      plan,
    );
    run.clean = this.#clean;
    const perform = async (): Promise<T> => {
      await run.prepare();
      run.forget = this.#memory.remember();
      return work(run);
    };
    const [outcome] = await Promise.allSettled([perform()]);
    await run.invariants.pause();
    const { violation } = run.invariants;
    const broken = violation && brokenInvariant(violation, fail, diagnosisOf(run));
    const [stopped] = await Promise.allSettled([run.stop()]);
    run.forget();
    const [after] = await Promise.allSettled([(async () => this.#options.after?.(run))()]);
    if (broken) throw broken;
    if (outcome.status === "rejected") throw outcome.reason;
    for (const each of [stopped, after]) if (each.status === "rejected") throw each.reason;
    return outcome.value;
  }

  #runClean(): Promise<Trace> {
    const fail: Fail = (what, details, more = "") => new ExplorationError(`With no fault, ${what}${more}`, details);
    return this.#with(undefined, fail, async (run) => {
      await run.play(this.#scenario, this.#options.start !== false).catch((cause: unknown) => {
        throw withoutFault(cause);
      });
      const trace = { ...run.injector.trace, writes: [...run.injector.trace.writes] };
      const state = await this.#stableState(run);
      const unmet = await this.#unmet(run, true);
      if (unmet.length > 0)
        throw fail(
          `the operator does not end as it must.${listOf(unmet)}`,
          { differences: textsOf(unmet) },
          diagnosisOf(run),
        );
      this.#clean ??= { writtenObjects: run.writtenObjects, waits: run.waits };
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
    throw new ExplorationError(what + listOf(changes) + diagnosisOf(run), { differences: textsOf(changes) });
  }

  async #read(run: ScenarioRun): Promise<EndState> {
    const { writtenObjects, created, admin } = run;
    await created.recover(admin, this.#operator.name);
    const objects = await writtenObjects.read(admin, created, this.#clean?.writtenObjects);
    const outside = snapshotOf(await this.#options.state?.(run));
    const [names, generated] = [new Map(writtenObjects.names), new Map(writtenObjects.generated)];
    return { objects, history: run.history, outside, names, generated };
  }

  /** The invariants that do not hold now, and perhaps the check `atEnd`. */
  async #unmet(run: ScenarioRun, withEnd: boolean): Promise<Difference[]> {
    const { atEnd } = this.#options;
    const failure = withEnd && atEnd && (await run.failureOf(atEnd));
    const unmet = (place: string, cause: unknown): Difference => ({
      place,
      text: `${place} does not hold${because(cause)}`,
      inNumber: true,
    });
    const broken = await run.invariants.broken();
    return [
      ...broken.map(({ name, cause }) => unmet(`The invariant "${name}"`, cause)),
      ...(failure ? [unmet("atEnd", failure.cause)] : []),
    ];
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
  async #awaitConvergence(run: ScenarioRun, differ: Differ, unmet: Unmet): Promise<Judged[]> {
    const deadline = performance.now() + maxLag;
    const pending = [...jumps];
    let first: Judged | undefined;
    for (;;) {
      const state = { ...(await this.#read(run)), unmet: await unmet() };
      const differences = [...state.unmet, ...differ(state)];
      if (differences.length === 0 || run.invariants.violation) return [];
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
function lasting(states: readonly Judged[], differ: Differ): Difference[] {
  const [first = [], last = []] = states.map((state) => [...state.unmet, ...differ(state)]);
  const both = first.filter(({ place }) => last.some((each) => each.place === place));
  return both.length > 0 || last.length === 0 ? both : first;
}

function brokenInvariant({ name, when, cause }: Violation, fail: Fail, diagnosis: string): Error {
  const text = `"${name}" does not hold ${when}${because(cause)}`;
  return fail(`the invariant ${text}`, { differences: [`The invariant ${text}`], cause }, diagnosis);
}

function because(cause: unknown): string {
  return cause === undefined ? "" : `: ${messageOf(cause)}`;
}

function diagnosisOf(run: ScenarioRun): string {
  return run.explain(forgottenIn(run)).message;
}

function forgottenIn({ forgotten }: ScenarioRun): string {
  if (forgotten.size === 0) return "";
  return (
    `\n\nAs it started again, the operator lost what it had in: ${[...forgotten].join(", ")}. ` +
    "If one of these stands for the outside world, name it in the option `outside`."
  );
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
