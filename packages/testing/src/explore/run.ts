import { setTimeout as sleep } from "node:timers/promises";
import { parseDuration, resourceName } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { Client, WriteReport } from "@keelson/client";
import type { Manager, Operator } from "@keelson/manager";
import { controllersOf } from "../harness/diagnosis.ts";
import { messageOf, TestHarness } from "../harness/harness.ts";
import type { TestEnvironment } from "../harness/environment.ts";
import { ObjectHelpers } from "../harness/objects.ts";
import type { Forget } from "../memory/memory.ts";
import { defaultTimeout, ignoring } from "../cluster/poll.ts";
import type { WaitOptions } from "../cluster/poll.ts";
import type { HarnessOptions, Replica, RestoreOptions, Write } from "../harness/types.ts";
import { OwnerGraph } from "./owner-graph.ts";
import { WrittenObjects } from "./written-objects.ts";
import { isDataFault } from "./faults.ts";
import type { Step } from "./faults.ts";
import { FaultInjector } from "./fault-injector.ts";
import type { FaultPlan } from "./fault-injector.ts";
import { interceptedClient } from "./intercepted-client.ts";
import type { Interceptor, WriteCall } from "./intercepted-client.ts";
import { failureOf, Invariants } from "./invariants.ts";
import type { Check, ExploreOptions, Observer } from "./types.ts";

/** An operator that has sent nothing for `ms` has done what it will with stale data. One that goes on is cut short. */
const quiet = { ms: 40, atMost: 2000 };
/** The longest backoff that is jumped over, and how many times. */
const retries = { ms: 60_000, times: 5 };
/** Jumps of the clock, for an operator that waits to learn what became of a `ctx.step`. */
const doubts = [1000, 10_000, 30_000, 60_000, 120_000];

/**
 * One run of a scenario: a harness with a fault injector.
 *
 * While events are held back `settled` cannot mean what it says, so it returns once the operator is quiet, and the real
 * wait is deferred. The scenario may go on writing; as soon as it reads, the events are delivered and that wait is made.
 */
export class ScenarioRun extends TestHarness {
  readonly injector: FaultInjector;
  readonly writtenObjects: WrittenObjects = new WrittenObjects();
  /** Sees the cluster without the scenario being said to look. */
  readonly admin: Client;
  /** Whether the scenario took the operator for settled, in a way that could not be made good. */
  inconclusive = false;
  readonly invariants: Invariants;
  /** Makes the operator's variables those of a new process. */
  forget: Forget = () => [];
  /** The variables that a start of the operator has cleared. */
  readonly forgotten: Set<string> = new Set();
  /** What has been waited for while the operator was at rest. */
  readonly waits: Set<string> = new Set();
  /** The first clean run, unless this is it. */
  clean: Pick<ScenarioRun, "writtenObjects" | "waits"> | undefined;
  readonly #plan: FaultPlan | undefined;
  readonly #observer: Observer;
  readonly #checkTimeout: number;
  /** The objects as they were after a write whose reply was lost. */
  #unanswered: readonly KubeObject[] = [];
  /** The uids of the objects that the scenario wrote before the operator did, oldest first. */
  readonly #byScenario = new Set<string>();
  #playing = false;
  /** Whether the scenario has waited for the operator since its last step. */
  #waited = false;
  /** How many writes the operator had made at the last idle point. */
  #writesAtIdle = 0;
  #betweenStepsDone: Promise<void> | undefined;
  /** Thrown at the scenario to end it at the place of a data fault. */
  #interruption: Error | undefined;
  #settleDeferred = false;
  #retried = false;
  #catchingUp: Promise<void> | undefined;
  #lastKind: Kind | undefined;
  readonly #interceptor: Interceptor = {
    read: (send) => this.#observe().then(send),
    write: (call, send) => (this.#playing ? this.#step(call, send) : send()),
  };

  constructor(environment: TestEnvironment, plan: FaultPlan | undefined) {
    super(
      environment,
      interceptedClient(environment.connections[0], () => this.#interceptor),
    );
    this.admin = environment.connections[1];
    this.#plan = plan;
    environment.connections[0].onWrite((report) => {
      if (report.outcome !== "stored") return;
      const { uid } = report.object.metadata;
      if (!this.writes.some(({ object }) => object?.metadata.uid === uid)) this.#byScenario.add(uid);
    });
    const { invariants = {}, timeout = defaultTimeout } = environment.options as ExploreOptions;
    this.#observer = Object.defineProperty(new ObjectHelpers(this.admin, this.namespace), "operatorNamespace", {
      get: () => this.operatorNamespace,
    }) as ObjectHelpers & Observer;
    this.#checkTimeout = parseDuration(timeout);
    this.invariants = new Invariants(invariants, this.#observer, this.#checkTimeout);
    this.injector = new FaultInjector(this, plan);
    const advance = this.clock.advance.bind(this.clock);
    this.clock.advance = (by) => {
      this.inconclusive ||= this.#settleDeferred;
      this.#noteObserved();
      advance(by);
    };
  }

  /** Whether the scenario has been played up to the place of its data fault. */
  get arrived(): boolean {
    return this.#interruption !== undefined || this.#plan?.fault.target === undefined;
  }

  /** Starts the operator, plays the scenario or its part before a data fault, and lets the operator finish. */
  async play(scenario: (run: ScenarioRun) => unknown, start: boolean): Promise<void> {
    this.writtenObjects.clear();
    this.invariants.start();
    if (start) await this.operator.start();
    this.#playing = true;
    try {
      await scenario(this);
    } catch (error) {
      // It must have looked at something other than the cluster.
      this.inconclusive ||= this.#settleDeferred;
      if (!this.#interruption) throw error;
    } finally {
      this.#playing = false;
    }
    await this.#catchUp();
    await this.settled();
    this.injector.disarm();
    await this.retry();
    await this.injector.finished();
    if (!this.#plan) await this.#recordIdlePoint(undefined);
  }

  /** Every version of an object that the operator is known to have written. */
  get history(): KubeObject[] {
    return [...this.writes.flatMap(({ object }) => object ?? []), ...this.#unanswered];
  }

  async noteUnanswered(): Promise<void> {
    // The run may be ending.
    this.#unanswered = await this.writtenObjects
      .read(this.admin, this.created, this.clean?.writtenObjects)
      .catch(() => []);
  }

  /** How a check of the user's fails now, if it does. */
  failureOf(check: Check): ReturnType<typeof failureOf> {
    return failureOf(check, this.#observer, this.#checkTimeout);
  }

  /** Who made these objects, and which owns which. */
  ownerGraphOf(objects: readonly KubeObject[]): OwnerGraph {
    const written = new Set(this.writes.flatMap(({ object }) => object?.metadata.uid ?? []));
    const items = objects.flatMap((object) => {
      const kind = this.writtenObjects.kindOf(object);
      return kind && this.backups.covers(kind, object.metadata) ? [{ kind, object }] : [];
    });
    return new OwnerGraph(items, written, [...this.#byScenario]);
  }

  /** The keys whose latest run failed, with the error. */
  get failing(): Map<string, string> {
    const reports = this.operator.state === "running" ? controllersOf(this.operator.manager.inspect()) : [];
    const failing = new Map<string, string>();
    for (const [controller, { runs, delayed, failing: keys }] of reports) {
      for (const { key, result, message = "" } of delayed > 0 ? runs : []) {
        // A retry that finds its object gone leaves no report.
        if (!keys?.includes(key)) continue;
        if (result === "failed" || result === "retry") failing.set(`${controller} ${key}`, message);
        else failing.delete(`${controller} ${key}`);
      }
    }
    return failing;
  }

  override async settled(options?: WaitOptions): Promise<void> {
    if (this.injector.holding) {
      this.#settleDeferred = true;
      return this.quiet();
    }
    await super.settled(options);
    for (const each of this.#plan ? [] : this.#waits) this.waits.add(each);
    this.#waited = true;
    this.#settleDeferred = false;
    if (!this.injector.fired || this.#retried) return;
    this.#retried = true;
    await this.retry();
  }

  override async eventually<T>(check: () => T | Promise<T>, options?: WaitOptions): Promise<Exclude<T, false>> {
    await this.#observe();
    const result = await super.eventually(async () => {
      if (this.invariants.violation) this.#interruption ??= new Error("An invariant is broken");
      if (this.#interruption) return true as T;
      // Rather than wait for a timer in real time.
      if (this.injector.fired && !this.#retried && this.#callsOutside) await this.settled();
      return check();
    }, options);
    if (this.#interruption) throw this.#interruption;
    this.#waited = true;
    return result;
  }

  override async writesDuring(action: () => unknown): Promise<Write[]> {
    await this.#observe();
    return super.writesDuring(async () => {
      await action();
      await this.#observe();
    });
  }

  override addReplica(): Promise<Replica> {
    return Promise.reject(new Error("explore runs one replica. Test a second one with startOperator."));
  }

  override upgrade(): Promise<void> {
    return Promise.reject(
      new Error("explore runs one definition of the operator. Test an upgrade with startOperator."),
    );
  }

  override restore(_backup: readonly KubeObject[], _options?: RestoreOptions): Promise<void> {
    return Promise.reject(new Error("explore makes its own restores. Test another with startOperator."));
  }

  protected override async load(operator: Operator<unknown>, options: HarnessOptions): Promise<Manager> {
    for (const variable of this.forget()) this.forgotten.add(variable);
    const manager = await super.load(operator, options);
    manager.interceptSteps((step, perform) => this.injector.intercept(step, perform));
    return manager;
  }

  protected override wrote(report: WriteReport): void {
    super.wrote(report);
    this.writtenObjects.record(report);
  }

  async #step({ verb, kind, key, subresource }: WriteCall, send: () => Promise<unknown>): Promise<unknown> {
    await this.#catchingUp;
    await this.operator.recovery;
    await (this.#betweenStepsDone ??= this.#betweenSteps().finally(() => (this.#betweenStepsDone = undefined)));
    let refused = false;
    const resource = resourceName(kind);
    const namespace = key.namespace === this.namespace ? "" : (key.namespace ?? "");
    const action = { verb, resource, subresource, namespace, name: key.name ?? "", refused: () => refused };
    const step: Step = { ...action, touched: new Set([resource]), observed: false };
    if (this.injector.beforeStep(step)) {
      // Otherwise chance would decide whether the events of earlier steps are held back too.
      if (!this.injector.fired) await super.settled();
      this.injector.hold();
    }
    const name = this.invariants.active ? `the scenario's ${this.injector.nameOfLast(this.injector.trace.steps)}` : "";
    for (let tries = 1; ; tries++) {
      try {
        const reply = await this.#inTurn(name, send);
        this.#lastKind = kind;
        this.injector.afterStep();
        return reply;
      } catch (error) {
        // The step may need what the operator has not done yet, or a webhook that has just crashed.
        const crashed =
          this.injector.fired && tries < 5 && /failed calling webhook|conversion webhook/.test(messageOf(error));
        refused = !crashed && !this.#settleDeferred;
        await this.#observe();
        if (refused) throw error;
      }
    }
  }

  async #inTurn(name: string, send: () => Promise<unknown>): Promise<unknown> {
    const endTurn = await this.invariants.turn();
    let written: string | undefined;
    try {
      const reply = await send();
      written = name;
      return reply;
    } finally {
      // The scenario goes on at once, so that faults that follow this write come when they would without invariants.
      void endTurn(written);
    }
  }

  /** Records the idle point before a step in a clean run, or ends the scenario there if a data fault is due. */
  async #betweenSteps(): Promise<void> {
    const { steps } = this.injector.trace;
    const previous = steps.findLast((step) => !step.refused());
    const waited = this.#waited;
    this.#waited = false;
    if (previous && waited) {
      if (!this.#plan) await this.#recordIdlePoint(previous);
      else if (
        isDataFault(this.#plan.fault) &&
        this.#plan.naming.all(steps).get(this.#plan.fault.target!) === previous
      ) {
        this.#interruption ??= new Error("explore ends the scenario here, to bring its fault about");
      }
    }
    if (this.#interruption) throw this.#interruption;
  }

  async #recordIdlePoint(after: Step | undefined): Promise<void> {
    if (this.operator.state !== "running" || (after && this.writes.length === this.#writesAtIdle)) return;
    this.#writesAtIdle = this.writes.length;
    const graph = this.ownerGraphOf(await this.writtenObjects.read(this.admin, this.created));
    if (graph.canBackUp) this.injector.trace.idlePoints.push({ after, ...graph.resources });
  }

  async #observe(): Promise<void> {
    if (!this.#playing) return;
    if (this.#interruption) throw this.#interruption;
    this.#noteObserved();
    await this.#catchUp();
  }

  #noteObserved(): void {
    const step = this.injector.trace.steps.at(-1);
    if (step && this.#playing) step.observed = true;
  }

  #catchUp(): Promise<void> {
    const catchUp = async (): Promise<void> => {
      if (this.injector.holding && !this.#settleDeferred) await this.quiet();
      this.injector.release();
      await this.operator.recovery;
      if (this.#settleDeferred) await this.settled();
    };
    return (this.#catchingUp ??= catchUp().finally(() => (this.#catchingUp = undefined)));
  }

  /** Resolves once the operator has done what it will about the last write, of this kind, without what is held back. */
  async quiet(kind: Kind | undefined = this.#lastKind): Promise<void> {
    // The server answers this once its watches have the last step, which on a busy machine is most of the wait.
    const options = { namespace: kind?.scope === "Namespaced" ? this.namespace : undefined, metadataOnly: true };
    if (kind) await ignoring(["NotServed", "MethodNotAllowed"], this.admin.list(kind, options));
    const { requests } = this.proxy;
    const working = (): boolean =>
      requests.some(({ watch, endTime }) => !watch && endTime === undefined) ||
      controllersOf(this.operator.manager.inspect()).some(([, { running, queued }]) => running + queued > 0);
    // Counted in turns of the event loop, so that a stalled process does not pass for a quiet one.
    const deadline = performance.now() + quiet.atMost;
    for (let calm = 0; calm < quiet.ms && performance.now() < deadline && this.operator.everStarted;) {
      const before = requests.length;
      await sleep(5);
      calm = requests.length === before && !working() ? calm + 5 : 0;
    }
  }

  /** Jumps over the backoff of runs that the fault made fail, and over their waits for what is outside the cluster. */
  async retry(): Promise<void> {
    for (let times = 0; times < retries.times && this.failing.size > 0; times++) {
      const { untilNext } = this.clock;
      if (untilNext > retries.ms) break;
      this.clock.advance(Math.max(0, untilNext));
      await super.settled();
    }
    for (const jump of this.#plan && this.#callsOutside ? doubts : []) {
      if (this.#waits.every((each) => this.clean?.waits.has(each))) return;
      this.clock.advance(jump);
      await super.settled();
    }
  }

  get #callsOutside(): boolean {
    return this.injector.trace.writes.some(({ verb }) => verb === "step");
  }

  /** The controller and reason of each key that is `waiting`, perhaps for a timer. */
  get #waits(): string[] {
    const reports = this.operator.state === "running" ? controllersOf(this.operator.manager.inspect()) : [];
    return reports.flatMap(([controller, { runs, delayed }]) =>
      [...new Map(runs.map((run) => [run.key, run])).values()].flatMap(({ result, reason }) =>
        result === "waiting" && (delayed > 0 || !this.#plan) ? `${controller} ${reason}` : [],
      ),
    );
  }
}
