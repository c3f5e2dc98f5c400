import { resourceName } from "@keelson/api";
import type { FaultProxy, ProxiedRequest } from "@keelson/controlplane";
import { poll } from "../cluster/poll.ts";
import type { LocalReplica } from "../harness/replica.ts";
import type { Action, Fault, Naming, Step, Trace } from "./faults.ts";

/** A fault, and how to recognise its place. */
export interface FaultPlan {
  readonly fault: Fault;
  readonly naming: Naming;
}

const verbs: Readonly<Record<string, string>> = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };
const reviewGroups = ["authentication.k8s.io", "authorization.k8s.io"];

/** Follows one run through the fault proxy, and injects its fault. */
export class FaultInjector {
  readonly trace: Trace = { writes: [], steps: [], watched: new Set(), idlePoints: [] };
  /** Whether the fault has happened. */
  fired = false;
  readonly #proxy: FaultProxy;
  readonly #replica: LocalReplica;
  readonly #namespace: string;
  #plan: FaultPlan | undefined;
  /** Delivers the events that are being held back. */
  #release: (() => void) | undefined;
  /** The writes that were passed on to the API server. */
  readonly #sent: ProxiedRequest[] = [];
  #loseReplyTo: ProxiedRequest | undefined;
  #crashed = false;
  #skipped = 0;

  constructor(proxy: FaultProxy, replica: LocalReplica, namespace: string, plan: FaultPlan | undefined) {
    this.#proxy = proxy;
    this.#replica = replica;
    this.#namespace = namespace;
    this.#plan = plan;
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

  /** Notes a request, and says whether it must never reach the API server. */
  #arrived(request: ProxiedRequest): boolean {
    if (request.watch) this.trace.watched.add(resourceOf(request));
    if (!isWrite(request)) return false;
    if (this.#crashed) return true;
    const { writes, steps } = this.trace;
    writes.push(this.#actionOf(request));
    steps.at(-1)?.touched.add(resourceOf(request));

    const sort = this.fired ? undefined : this.#plan?.fault.sort;
    const aimsAtWrites = sort === "crash before" || sort === "crash after" || sort === "lost reply to";
    const hit = aimsAtWrites && this.#plan!.naming.ofLast(writes) === this.#plan!.fault.target;
    if (!hit || sort !== "crash before") this.#sent.push(request);
    if (!hit) return false;
    this.#markFired();
    if (sort !== "crash before") this.#loseReplyTo = request;
    if (sort !== "lost reply to") this.#crash();
    return sort === "crash before";
  }

  #markFired(): void {
    if (!this.fired) this.#replica.restartsLeft = 3;
    this.fired = true;
  }

  /** From now on the operator sees and changes nothing. It stops once its last writes, which may need it, land. */
  #crash(): void {
    this.#crashed = true;
    const release = this.#proxy.holdWatches();
    const landed = (): boolean => this.#sent.every(({ status }) => status !== undefined);
    const writesLanded = poll("the operator's last writes land", landed, { timeout: "10s" }).then(
      () => {},
      () => {},
    );
    this.#replica.crash(writesLanded, () => {
      // Also drops whatever the crashed replica sent that has not been read yet.
      this.#proxy.cut();
      this.#crashed = false;
      release();
    });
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

/** Whether a request may change what is compared. */
function isWrite({ method, resource, group, query, body }: ProxiedRequest): boolean {
  const dryRun = query.has("dryRun") || (method === "DELETE" && body.includes('"dryRun"'));
  return method in verbs && !dryRun && resource !== "events" && !reviewGroups.includes(group);
}

function resourceOf({ group, resource }: ProxiedRequest): string {
  return resourceName({ group, plural: resource });
}

function nameIn(body: string): string | undefined {
  return (JSON.parse(body) as { metadata?: { name?: string } }).metadata?.name;
}
