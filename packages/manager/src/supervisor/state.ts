// A runnable in a running manager, and the states that it goes through. Only `ManagedRunnable` changes a state.
//
//   waiting → syncing → running → finished      a request to stop takes syncing and running to stopping,
//      ↑                                        and finished to stopped
//      └── backoff ←── stopped ← stopping       backoff is skipped unless it failed and is to be restarted
import type { AsyncLocalStorage } from "node:async_hooks";
import { setMaxListeners } from "node:events";
import { backoffDelay, rulesOf } from "@keelson/api";
import type { Clock, Logger, Permission, ReadDeclaration } from "@keelson/api";
import type { ConnectedCluster } from "../cluster/cluster.ts";
import { causesOf } from "../observability/error-message.ts";
import { namespacePermissions } from "../rbac/describe.ts";
import type { Description } from "../rbac/describe.ts";
import { AccessGuard } from "../rbac/guard.ts";
import type { Fence, Leadership } from "../runnable/leadership.ts";
import type { Gate, Inspector, RunContext } from "../runnable/runnable.ts";
import type { Registrations } from "../runnable/selection.ts";
import { declarationsOf, membersOf } from "../runnable/spec.ts";
import type { RunnableSpec } from "../runnable/spec.ts";
import { CacheWarmup } from "./warmup.ts";

/** What a supervisor and its runnables work with. */
export interface SupervisorOptions extends Pick<
  RunContext,
  "log" | "metrics" | "clock" | "election" | "interceptStep" | "tracer"
> {
  readonly cluster: ConnectedCluster;
  readonly description: Description;
  readonly registrations: Registrations;
  /** Absent without leader election. */
  readonly leadership: Leadership | undefined;
  /** Holds the logger of the current async context. */
  readonly logContext: AsyncLocalStorage<Logger>;
  readonly flags: () => RunContext["flags"];
  readonly manager: { stop(reason: string): void; fail(error: unknown): void };
}

const restartBackoff = { initial: 500, max: 60_000 };

/** The backoff after a failure counts from the failure, and so can begin before the execution has stopped. */
interface Restartable {
  cancelBackoff?: () => void;
}

/** The execution must stop, even if the gate that closed opens again. */
export interface Stopping extends Restartable {
  readonly name: "stopping";
  readonly execution: Execution;
  readonly reason: Error;
  /** It still runs when another replica may lead. */
  outlivedLease?: boolean;
  /** It still runs long after its `forceSignal`. */
  ignoresForce?: boolean;
}

export type RunnableState =
  /** For its gates. */
  | { readonly name: "waiting" }
  /** Its gates are open, and its caches are catching up. */
  | { readonly name: "syncing"; readonly execution: Execution }
  | { readonly name: "running"; readonly execution: Execution }
  /** It returned of its own accord. What it added lives on. */
  | { readonly name: "finished"; readonly execution: Execution }
  | Stopping
  /** It has returned or was abandoned, and what it added has yet to stop. */
  | ({ readonly name: "stopped"; readonly execution: Execution } & Restartable)
  | { readonly name: "backoff"; readonly cancelBackoff: () => void };

/** One start of a runnable. It lasts until it is told to stop, has returned, and all that it added is gone. */
export class Execution {
  readonly managed: ManagedRunnable;
  /** What its writes depend on, if it is leader-only. */
  readonly fence: Fence | undefined;
  readonly stop: AbortController = new AbortController();
  readonly force: AbortController = new AbortController();
  readonly inspectors: Inspector[] = [];
  readonly children: Set<ManagedRunnable> = new Set();
  /** Cancels its timers and listeners. */
  readonly cleanups: (() => void)[] = [];
  startedAt = 0;

  constructor(managed: ManagedRunnable, fence: Fence | undefined) {
    this.managed = managed;
    this.fence = fence;
    setMaxListeners(0, this.stop.signal, this.force.signal);
  }

  get stopRequested(): boolean {
    const { execution, state } = this.managed;
    return execution !== this || state.name === "stopping" || state.name === "stopped";
  }

  /** The runnable's state, from the request to stop this execution until it returns. */
  get stopping(): Stopping | undefined {
    const { state } = this.managed;
    return state.name === "stopping" && state.execution === this ? state : undefined;
  }

  /** Whether `error` only says that one of its signals was aborted. */
  isCancellation(error: unknown): boolean {
    const signals = [this.stop.signal, this.force.signal];
    return causesOf(error).some((cause) => cause instanceof Error && signals.some(({ reason }) => reason === cause));
  }
}

/** A runnable's place in a running manager. */
export class ManagedRunnable {
  readonly spec: RunnableSpec;
  readonly name: string;
  /** The execution that added it. */
  readonly owner: Execution | undefined;
  /** The child manager that holds it. */
  readonly scope: ManagedRunnable | undefined;
  /** What a leader-only execution adds is leader-only too. */
  readonly leader: boolean;
  /** Whether it works on this replica's share of the keys. */
  readonly spread: boolean;
  /** What it works under, if it is leader-only. What a spread runnable adds works under the same. */
  readonly leadership: Leadership | undefined;
  /** All that it waits for: leadership if it needs that, and `spec.when`. */
  readonly gates: readonly Gate[];
  readonly log: Logger;
  readonly reads: readonly ReadDeclaration[];
  readonly guard: AccessGuard;
  readonly warmup: CacheWarmup;
  readonly deleted: PromiseWithResolvers<void> = Promise.withResolvers();
  readonly cleanups: (() => void)[] = [];
  /** Added only because a gate needs it, and removed when none does. */
  implicit = false;
  removed = false;
  lastError: string | undefined;
  /** Set while a log line about a long wait is due. */
  cancelWaitLog: (() => void) | undefined;
  #failures = 0;
  #state: RunnableState = { name: "waiting" };

  constructor(options: SupervisorOptions, spec: RunnableSpec, owner: Execution | undefined) {
    const { cluster, leadership, log, registrations } = options;
    const { operator } = options.description;
    this.spec = spec;
    this.owner = owner;
    this.scope = childManagerOf(owner);
    this.name = fullName(spec.alias ?? spec.name, owner);
    this.leader = spec.leader || (owner?.managed.leader ?? false);
    const spreads = spec.leader && spec.spread && !membersOf(spec.runnable) && runsEverywhere(owner);
    const membership = spreads ? leadership?.sharing?.membership : undefined;
    this.spread = membership !== undefined;
    this.leadership = this.leader ? (owner?.managed.leadership ?? membership ?? leadership) : undefined;
    this.gates = this.leadership ? [this.leadership, ...spec.when] : spec.when;
    this.log = log.child({ runnable: this.name });
    const { reads, permissions } = declarationsOf([spec], operator);
    this.reads = reads;
    const shared = [...registrations.permissions, ...inherited(this.scope), ...namespacePermissions(operator)];
    const rules = rulesOf({ reads, permissions: [...permissions, ...shared] }, operator);
    this.guard = new AccessGuard(this.name, rules, operator);
    this.warmup = new CacheWarmup(cluster, reads);
  }

  get state(): RunnableState {
    return this.#state;
  }

  get execution(): Execution | undefined {
    return "execution" in this.#state ? this.#state.execution : undefined;
  }

  /** Whether it is meant to run on the leader: it is not removed, and its gates apart from leadership are open. */
  get wanted(): boolean {
    return !this.removed && this.spec.when.every(({ isOpen }) => isOpen);
  }

  /** Whether it is `other`, or was added by it, however indirectly. */
  isWithin(other: ManagedRunnable): boolean {
    return this === other || (this.owner?.managed.isWithin(other) ?? false);
  }

  markSyncing(execution: Execution): void {
    this.#state = { name: "syncing", execution };
  }

  markRunning(execution: Execution): void {
    if (!execution.stopRequested) this.#state = { name: "running", execution };
  }

  /** Changes nothing for an execution that was abandoned before. */
  markReturned(execution: Execution): void {
    const { stopping, stopRequested } = execution;
    if (stopping) this.#state = { name: "stopped", execution, cancelBackoff: stopping.cancelBackoff };
    else if (!stopRequested) this.#state = { name: "finished", execution };
  }

  /** Only marks it, and what it added. The supervisor aborts the signals, in its own order. */
  requestStop(why: string): void {
    const { execution } = this;
    if (!execution || execution.stopRequested) return;
    const reason = new DOMException(`"${this.name}" was told to stop: ${why}`, "AbortError");
    this.#state =
      this.#state.name === "finished" ? { name: "stopped", execution } : { name: "stopping", execution, reason };
    for (const child of execution.children) child.markRemoved(why);
  }

  markRemoved(why: string): void {
    this.removed = true;
    this.requestStop(why);
  }

  /** After `requestStop`, delays its next start. Gives the delay, unless it is removed or backs off already. */
  startBackoff(clock: Clock, onEnd: () => void): number | undefined {
    const state = this.#state;
    if ((state.name !== "stopping" && state.name !== "stopped") || state.cancelBackoff || this.removed)
      return undefined;
    if (clock.monotonic() - state.execution.startedAt > restartBackoff.max) this.#failures = 0;
    const ms = backoffDelay(restartBackoff, this.#failures++);
    state.cancelBackoff = clock.after(ms, () => {
      if (this.#state.name === "backoff") this.#state = { name: "waiting" };
      else if ("cancelBackoff" in this.#state) this.#state.cancelBackoff = undefined;
      onEnd();
    });
    return ms;
  }

  /** Ends the execution if it has stopped and all that it added is gone. Gives whether it did. */
  tryEndExecution(): boolean {
    const state = this.#state;
    if (state.name !== "stopped" || state.execution.children.size > 0) return false;
    for (const cleanup of state.execution.cleanups) cleanup();
    const { cancelBackoff } = state;
    this.#state = cancelBackoff ? { name: "backoff", cancelBackoff } : { name: "waiting" };
    return true;
  }

  /** Releases what it holds, once it is removed and has no execution. */
  dispose(): void {
    for (const cleanup of this.cleanups) cleanup();
    if (this.#state.name === "backoff") this.#state.cancelBackoff();
    this.cancelWaitLog?.();
    this.warmup.release();
    this.deleted.resolve();
  }
}

/** Whether every replica has what this execution adds. */
function runsEverywhere(owner: Execution | undefined): boolean {
  return (
    !owner || (!owner.managed.leader && owner.managed.spec.spread !== false && runsEverywhere(owner.managed.owner))
  );
}

/** What a child manager is permitted, its members are. */
function inherited(scope: ManagedRunnable | undefined): Permission[] {
  return scope ? [...scope.spec.permissions, ...inherited(scope.scope)] : [];
}

/** The child manager in which `execution` adds things. */
export function childManagerOf(execution: Execution | undefined): ManagedRunnable | undefined {
  const managed = execution?.managed;
  return managed && (membersOf(managed.spec.runnable) ? managed : managed.scope);
}

/** A name, after those of the child managers around `owner`. */
export function fullName(name: string, owner: Execution | undefined): string {
  const scope = childManagerOf(owner);
  return scope ? `${scope.name}/${name}` : name;
}
