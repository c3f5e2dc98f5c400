import { setTimeout as sleep } from "node:timers/promises";
import { resourceName } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { Client, WriteReport } from "@keelson/client";
import { controllersOf } from "../harness/diagnosis.ts";
import { messageOf, TestHarness } from "../harness/harness.ts";
import type { TestEnvironment } from "../harness/environment.ts";
import { ignoring } from "../cluster/poll.ts";
import type { WaitOptions } from "../cluster/poll.ts";
import type { Replica, RestoreOptions, Write } from "../harness/types.ts";
import { OwnerGraph } from "./owner-graph.ts";
import { WrittenObjects } from "./written-objects.ts";
import { isDataFault } from "./faults.ts";
import type { Step } from "./faults.ts";
import { FaultInjector } from "./fault-injector.ts";
import type { FaultPlan } from "./fault-injector.ts";
import { interceptedClient } from "./intercepted-client.ts";
import type { Interceptor, WriteCall } from "./intercepted-client.ts";

/** An operator that has sent nothing for `ms` has done what it will with stale data. One that goes on is cut short. */
const quiet = { ms: 40, atMost: 2000 };
/** The longest backoff that is jumped over, and how many times. */
const retries = { ms: 60_000, times: 5 };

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
  readonly #plan: FaultPlan | undefined;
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
    this.injector = new FaultInjector(this.proxy, this.operator, this.namespace, plan);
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
    if (!this.#plan) await this.#recordIdlePoint(undefined);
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
    for (const [controller, { runs, delayed }] of reports) {
      for (const { key, result, message = "" } of delayed > 0 ? runs : []) {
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
    this.#waited = true;
    this.#settleDeferred = false;
    if (!this.injector.fired || this.#retried) return;
    this.#retried = true;
    await this.retry();
  }

  override async eventually<T>(check: () => T | Promise<T>, options?: WaitOptions): Promise<Exclude<T, false>> {
    await this.#observe();
    const result = await super.eventually(async () => (this.#interruption ? (true as T) : check()), options);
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

  override restore(_backup: readonly KubeObject[], _options?: RestoreOptions): Promise<void> {
    return Promise.reject(new Error("explore makes its own restores. Test another with startOperator."));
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
    for (let tries = 1; ; tries++) {
      try {
        const reply = await send();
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

  /** Jumps over the backoff of runs that the fault made fail. */
  async retry(): Promise<void> {
    for (let times = 0; times < retries.times && this.failing.size > 0; times++) {
      const { untilNext } = this.clock;
      if (untilNext > retries.ms) return;
      this.clock.advance(Math.max(0, untilNext));
      await super.settled();
    }
  }
}
