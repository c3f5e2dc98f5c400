import { setTimeout as sleep } from "node:timers/promises";
import { resourceName } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { Client, WriteReport } from "@keelson/client";
import { controllersOf } from "../harness/diagnosis.ts";
import { messageOf, TestHarness } from "../harness/harness.ts";
import type { Parts } from "../harness/environment.ts";
import { ignoring } from "../cluster/poll.ts";
import type { WaitOptions } from "../cluster/poll.ts";
import type { Replica, RestoreOptions, Write } from "../harness/types.ts";
import { Family } from "./owner-graph.ts";
import { Footprint } from "./written-objects.ts";
import { isIncident } from "./faults.ts";
import type { Step } from "./faults.ts";
import { Saboteur } from "./fault-injector.ts";
import type { Plan } from "./fault-injector.ts";
import { watchedClient } from "./intercepted-client.ts";
import type { Watcher, WriteCall } from "./intercepted-client.ts";

/** An operator that has sent nothing for `ms` has done what it will with stale data. One that goes on is cut short. */
const quiet = { ms: 40, atMost: 2000 };
/** The longest backoff that is jumped over, and how many times. */
const retries = { ms: 60_000, times: 5 };

/**
 * One run of a scenario: a harness that puts a fault in the operator's way.
 *
 * While events are held back `settled` cannot mean what it says, so it returns once the operator is quiet, in debt. The
 * scenario may go on writing; as soon as it looks at anything the events are delivered and the debt is paid.
 */
export class Run extends TestHarness {
  readonly saboteur: Saboteur;
  readonly footprint: Footprint = new Footprint();
  /** Sees the cluster without the scenario being said to look. */
  readonly admin: Client;
  /** Whether the scenario took the operator for settled, in a way that could not be made good. */
  misled = false;
  readonly #plan: Plan | undefined;
  /** The uids of the objects that the scenario wrote before the operator did, oldest first. */
  readonly #byScenario = new Set<string>();
  #playing = false;
  /** Whether the scenario has waited for the operator since its last step. */
  #waited = false;
  /** How many writes the operator had made at the last rest. */
  #writesAtRest = 0;
  #resting: Promise<void> | undefined;
  /** Thrown at the scenario to end it at the place of an incident. */
  #interruption: Error | undefined;
  #inDebt = false;
  #retried = false;
  #paying: Promise<void> | undefined;
  #lastKind: Kind | undefined;
  readonly #watcher: Watcher = {
    read: (send) => this.#observe().then(send),
    write: (call, send) => (this.#playing ? this.#step(call, send) : send()),
  };

  constructor(parts: Parts, plan: Plan | undefined) {
    super(
      parts,
      watchedClient(parts.connections[0], () => this.#watcher),
    );
    this.admin = parts.connections[1];
    this.#plan = plan;
    parts.connections[0].onWrite((report) => {
      if (report.outcome !== "stored") return;
      const { uid } = report.object.metadata;
      if (!this.writes.some(({ object }) => object?.metadata.uid === uid)) this.#byScenario.add(uid);
    });
    this.saboteur = new Saboteur(this.proxy, this.operator, this.namespace, plan);
    const advance = this.clock.advance.bind(this.clock);
    this.clock.advance = (by) => {
      this.misled ||= this.#inDebt;
      this.#noteObserved();
      advance(by);
    };
  }

  /** Whether the scenario has been played up to the place of its incident. */
  get arrived(): boolean {
    return this.#interruption !== undefined || this.#plan?.fault.target === undefined;
  }

  /** Starts the operator, plays the scenario or its part before an incident, and lets the operator finish undisturbed. */
  async play(scenario: (run: Run) => unknown, start: boolean): Promise<void> {
    this.footprint.clear();
    if (start) await this.operator.start();
    this.#playing = true;
    try {
      await scenario(this);
    } catch (error) {
      // It must have looked at something other than the cluster.
      this.misled ||= this.#inDebt;
      if (!this.#interruption) throw error;
    } finally {
      this.#playing = false;
    }
    await this.#catchUp();
    await this.settled();
    this.saboteur.disarm();
    await this.retry();
    if (!this.#plan) await this.#noteRest(undefined);
  }

  /** Who made these objects, and which owns which. */
  familyOf(objects: readonly KubeObject[]): Family {
    const written = new Set(this.writes.flatMap(({ object }) => object?.metadata.uid ?? []));
    const items = objects.flatMap((object) => {
      const kind = this.footprint.kindOf(object);
      return kind && this.backups.covers(kind, object.metadata) ? [{ kind, object }] : [];
    });
    return new Family(items, written, [...this.#byScenario]);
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
    if (this.saboteur.holding) {
      this.#inDebt = true;
      return this.quiet();
    }
    await super.settled(options);
    this.#waited = true;
    this.#inDebt = false;
    if (!this.saboteur.struck || this.#retried) return;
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
    this.footprint.note(report);
  }

  async #step({ verb, kind, key, subresource }: WriteCall, send: () => Promise<unknown>): Promise<unknown> {
    await this.#paying;
    await this.operator.recovery;
    await (this.#resting ??= this.#betweenSteps().finally(() => (this.#resting = undefined)));
    let refused = false;
    const resource = resourceName(kind);
    const namespace = key.namespace === this.namespace ? "" : (key.namespace ?? "");
    const action = { verb, resource, subresource, namespace, name: key.name ?? "", refused: () => refused };
    const step: Step = { ...action, touched: new Set([resource]), observed: false };
    if (this.saboteur.beforeStep(step)) {
      // Otherwise chance would decide whether the events of earlier steps are held back too.
      if (!this.saboteur.struck) await super.settled();
      this.saboteur.hold();
    }
    for (let tries = 1; ; tries++) {
      try {
        const reply = await send();
        this.#lastKind = kind;
        this.saboteur.afterStep();
        return reply;
      } catch (error) {
        // The step may need what the operator has not done yet, or a webhook that has just crashed.
        const crashed =
          this.saboteur.struck && tries < 5 && /failed calling webhook|conversion webhook/.test(messageOf(error));
        refused = !crashed && !this.#inDebt;
        await this.#observe();
        if (refused) throw error;
      }
    }
  }

  /** Notes the rest before a step in a clean run, or ends the scenario there if an incident is due. */
  async #betweenSteps(): Promise<void> {
    const { steps } = this.saboteur.trace;
    const previous = steps.findLast((step) => !step.refused());
    const waited = this.#waited;
    this.#waited = false;
    if (previous && waited) {
      if (!this.#plan) await this.#noteRest(previous);
      else if (
        isIncident(this.#plan.fault) &&
        this.#plan.naming.all(steps).get(this.#plan.fault.target!) === previous
      ) {
        this.#interruption ??= new Error("explore ends the scenario here, to bring its fault about");
      }
    }
    if (this.#interruption) throw this.#interruption;
  }

  async #noteRest(after: Step | undefined): Promise<void> {
    if (this.operator.state !== "running" || (after && this.writes.length === this.#writesAtRest)) return;
    this.#writesAtRest = this.writes.length;
    const family = this.familyOf(await this.footprint.read(this.admin, this.leftovers));
    if (family.atRest) this.saboteur.trace.rests.push({ after, ...family.resources });
  }

  async #observe(): Promise<void> {
    if (!this.#playing) return;
    if (this.#interruption) throw this.#interruption;
    this.#noteObserved();
    await this.#catchUp();
  }

  #noteObserved(): void {
    const step = this.saboteur.trace.steps.at(-1);
    if (step && this.#playing) step.observed = true;
  }

  #catchUp(): Promise<void> {
    const pay = async (): Promise<void> => {
      if (this.saboteur.holding && !this.#inDebt) await this.quiet();
      this.saboteur.release();
      await this.operator.recovery;
      if (this.#inDebt) await this.settled();
    };
    return (this.#paying ??= pay().finally(() => (this.#paying = undefined)));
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
    for (let calm = 0; calm < quiet.ms && performance.now() < deadline && this.operator.begun;) {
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
