import { once } from "node:events";
import { resourceName } from "@keelson/api";
import type { FaultProxy, ProxiedRequest } from "@keelson/controlplane";
import type { StepCall } from "@keelson/manager";
import { poll } from "../cluster/poll.ts";
import type { LocalReplica } from "../harness/replica.ts";
import { aimsAtOperator, Naming } from "./faults.ts";
import type { Action, Fault, Step, Trace } from "./faults.ts";
import type { EndTurn, Invariants } from "./invariants.ts";

/** A fault, and how to recognise its place. */
export interface FaultPlan {
  readonly fault: Fault;
  readonly naming: Naming;
}

/** The run that a fault is injected into. */
export interface Target {
  readonly proxy: FaultProxy;
  readonly operator: LocalReplica;
  readonly namespace: string;
  readonly invariants: Invariants;
  isOwnCrd(resource: string, name: string): boolean;
  /** Takes note of what a write has stored, though the operator has not heard. */
  noteUnanswered(): Promise<void>;
}

const verbs: Readonly<Record<string, string>> = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };
const reviewGroups = ["authentication.k8s.io", "authorization.k8s.io"];

/** Follows one run through the fault proxy and its calls of `ctx.step`, and injects its fault. */
export class FaultInjector {
  readonly trace: Trace = { writes: [], steps: [], watched: new Set(), idlePoints: [] };
  /** Whether the fault has happened. */
  fired = false;
  readonly #proxy: FaultProxy;
  readonly #replica: LocalReplica;
  readonly #namespace: string;
  readonly #target: Target;
  #plan: FaultPlan | undefined;
  /** Delivers the events that are being held back. */
  #release: (() => void) | undefined;
  /** The writes that were passed on to the API server. */
  readonly #sent: ProxiedRequest[] = [];
  #loseReplyTo: ProxiedRequest | undefined;
  /** The functions of `ctx.step` that are under way. */
  readonly #performing = new Set<Promise<unknown>>();
  readonly #turns = new Map<ProxiedRequest, EndTurn>();
  /** What a crashed operator sent. Some of it may still be waiting for its turn. */
  #dead = new Set<ProxiedRequest>();
  /** Resolves once the write that the fault struck has been looked at. */
  #noted: Promise<void> | undefined;
  #crashes = 0;
  #crashed = false;
  #skipped = 0;

  constructor(target: Target, plan: FaultPlan | undefined) {
    const { proxy } = (this.#target = target);
    this.#proxy = proxy;
    this.#replica = target.operator;
    this.#namespace = target.namespace;
    this.#plan = plan;
    proxy.gate(async (request) => {
      if (!this.#isWrite(request)) return;
      await this.#noted;
      this.#turns.set(request, await target.invariants.turn());
    });
    // The first filter sees every request.
    proxy.inject((request) => this.#arrived(request), { type: "hang" });
    proxy.inject((request) => request === this.#loseReplyTo, { type: "loseReply" });
    // Refused rather than left hanging, since a stop waits for the last Events.
    proxy.inject((request) => this.#crashed && request.resource === "events", { type: "status", code: 403 });
  }

  /** Whether the operator is being kept from seeing something. */
  get holding(): boolean {
    return this.#release !== undefined;
  }

  /** Notes a write that the scenario is about to send, and says whether events are to be held back from now on. */
  beforeStep(step: Step): boolean {
    const { steps } = this.trace;
    steps.push(step);
    if (!this.#plan || this.holding) return false;
    const { fault, naming } = this.#plan;
    if (!["stale", "down during", "unseen state after"].includes(fault.sort)) return false;
    return fault.target === undefined || (!this.fired && naming.ofLast(steps) === fault.target);
  }

  /** Holds back the events of a resource, by default those that the fault concerns. */
  hold(resource: string | undefined = this.#plan?.fault.resource): void {
    this.#skipped = 0;
    this.#release ??= this.#proxy.holdWatches((watch) => !resource || resourceOf(watch) === resource);
  }

  /** Called once a write of the scenario has succeeded. */
  afterStep(): void {
    if (!this.holding) return;
    const sort = this.#plan?.fault.sort;
    if (sort === "unseen state after" && ++this.#skipped < 2) return;
    this.#markFired();
    if (sort === "stale") return;
    // Either way the operator lists again, and never gets the events.
    if (sort === "down during" && this.#replica.state === "running") this.#crash();
    else this.#proxy.breakWatches("expire");
    this.release();
  }

  /** Lets the operator see everything. */
  release(): void {
    this.#release?.();
    this.#release = undefined;
  }

  /** Injects nothing further. */
  disarm(): void {
    this.#plan = undefined;
    this.release();
  }

  /** Resolves once nothing is being looked at for the fault. */
  async finished(): Promise<void> {
    await this.#noted;
  }

  /** Stands between a `ctx.step` and its function. */
  async intercept(call: StepCall, perform: () => Promise<unknown>): Promise<unknown> {
    const { name, key, reads, signal } = call;
    const life = this.#crashed ? undefined : this.#crashes;
    const isDead = (): boolean => this.#crashes !== life;
    // A dead process learns nothing, but must be able to stop.
    const silence = async (): Promise<never> => {
      if (!signal.aborted) await once(signal, "abort");
      throw signal.reason;
    };
    const endTurn = await this.#target.invariants.turn();
    let changed: string | undefined;
    try {
      // It is not awaited, here or below, so that the turn ends.
      if (isDead() || signal.aborted) return silence();
      let failed = false;
      const namespace = key.namespace === this.#namespace ? "" : (key.namespace ?? "");
      const action = { verb: "step", resource: JSON.stringify(name), namespace, name: key.name, reads };
      const sort = this.#note({ ...action, refused: () => failed });
      if (sort === "failure of") throw new Error("explore has made this step fail");
      if (sort !== "crash before") {
        changed = this.nameOfLast(this.trace.writes);
        const performing = perform();
        this.#performing.add(performing);
        failed = (await Promise.allSettled([performing]))[0].status === "rejected";
        this.#performing.delete(performing);
        if (!sort && !isDead()) return performing;
      }
      if (sort === "lost reply to") throw lostReply();
      if (sort === "timeout of") call.timeOut();
      else if (!isDead()) this.#crash();
      return silence();
    } finally {
      void endTurn(changed);
    }
  }

  /** The last of some actions, as a fault would name it. */
  nameOfLast(actions: readonly Action[]): string {
    return (this.#plan?.naming ?? new Naming([this.trace])).ofLast(actions);
  }

  /** Notes a request, and says whether it must never reach the API server. */
  #arrived(request: ProxiedRequest): boolean {
    if (request.watch) this.trace.watched.add(resourceOf(request));
    if (!this.#isWrite(request)) return false;
    const endTurn = this.#turns.get(request);
    this.#turns.delete(request);
    const dead = this.#crashed || this.#dead.has(request);
    const sort = dead ? undefined : this.#note(this.#actionOf(request));
    if (!dead) this.trace.steps.at(-1)?.touched.add(resourceOf(request));
    if (dead || sort === "crash before") {
      void endTurn?.();
      if (!dead) this.#crash();
      return true;
    }
    this.#sent.push(request);
    if (this.#target.invariants.active) {
      const name = this.nameOfLast(this.trace.writes);
      void landing([request]).then(() => endTurn?.(request.status! < 400 ? name : undefined));
    } else void endTurn?.();
    if (!sort) return false;
    this.#loseReplyTo = request;
    this.#noted = landing([request]).then(() => this.#target.noteUnanswered());
    if (sort === "crash after") this.#crash();
    return false;
  }

  /** Adds an action of the operator to the trace, and gives the sort of the fault if that strikes it. */
  #note(action: Action): Fault["sort"] | undefined {
    const { writes } = this.trace;
    writes.push(action);
    const plan = this.#plan;
    if (!plan || this.fired || !aimsAtOperator(plan.fault) || plan.naming.ofLast(writes) !== plan.fault.target)
      return undefined;
    this.#markFired();
    return plan.fault.sort;
  }

  #markFired(): void {
    if (!this.fired) this.#replica.restartsLeft = 3;
    this.fired = true;
  }

  /** From now on the operator sees and changes nothing. It stops once its last writes, which may need it, land. */
  #crash(): void {
    this.#crashed = true;
    this.#crashes++;
    const release = this.#proxy.holdWatches();
    const writesLanded = landing(this.#sent, this.#performing);
    this.#replica.crash(writesLanded, () => {
      // Also drops whatever the crashed replica sent that has not been read yet.
      this.#proxy.cut();
      this.#dead = new Set(this.#proxy.requests);
      this.#crashed = false;
      release();
    });
  }

  /** Whether a request may change what is compared. */
  #isWrite(request: ProxiedRequest): boolean {
    const { method, resource, group, name, query, body } = request;
    const dryRun = query.has("dryRun") || (method === "DELETE" && body.includes('"dryRun"'));
    if (dryRun || this.#target.isOwnCrd(resourceOf(request), name)) return false;
    return method in verbs && resource !== "events" && !reviewGroups.includes(group);
  }

  #actionOf(request: ProxiedRequest): Action {
    const { method, headers, subresource, namespace, name, body } = request;
    return {
      verb: headers["content-type"]?.includes("apply-patch") ? "apply" : verbs[method]!,
      resource: resourceOf(request),
      subresource,
      namespace: namespace === this.#namespace ? "" : namespace,
      name: decodeURIComponent(name) || (method === "POST" && nameIn(body)) || "",
      refused: () => (request.status ?? 0) >= 400,
    };
  }
}

/** Resolves once the server has answered these requests and those steps have ended, or at last gives up. */
async function landing(requests: readonly ProxiedRequest[], steps: ReadonlySet<unknown> = new Set()): Promise<void> {
  const landed = (): boolean => steps.size === 0 && requests.every(({ status }) => status !== undefined);
  await poll("the operator's last writes land", landed, { timeout: "10s" }).catch(() => {});
}

/** What a call throws that has taken effect, and whose connection then broke. */
function lostReply(): Error {
  return Object.assign(new Error("explore has lost this step's reply: read ECONNRESET"), { code: "ECONNRESET" });
}

function resourceOf({ group, resource }: ProxiedRequest): string {
  return resourceName({ group, plural: resource });
}

function nameIn(body: string): string | undefined {
  return (JSON.parse(body) as { metadata?: { name?: string } }).metadata?.name;
}
