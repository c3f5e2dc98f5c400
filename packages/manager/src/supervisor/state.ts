import { setMaxListeners } from "node:events";
import { rulesOf } from "@keelson/api";
import type { Logger, Permission, ReadDeclaration } from "@keelson/api";
import { AccessGuard } from "../rbac/guard.ts";
import type { Services } from "./context.ts";
import { namespacePermissions } from "../rbac/describe.ts";
import type { Gate } from "../runnable/gate.ts";
import { declarationsOf, membersOf } from "../runnable/spec.ts";
import type { Member } from "../runnable/spec.ts";
import type { Inspector } from "../runnable/runnable.ts";
import type { Term } from "../election/fence.ts";
import { Warmth } from "./warmup.ts";

/** One start of a runnable. It lasts until it is told to stop, has returned, and all that it added is gone. */
export class Run {
  readonly entry: Entry;
  readonly term: Term | undefined;
  readonly stop = new AbortController();
  readonly force = new AbortController();
  readonly inspectors: Inspector[] = [];
  readonly children = new Set<Entry>();
  /** Cancels its timers and listeners. */
  readonly undo: (() => void)[] = [];
  phase: "catching up" | "running" | "returned" = "catching up";
  startedAt = 0;
  /** Why it must stop. It stays set even if the gate that shut opens again. */
  doom: Error | undefined;
  /** Whether it outlasted `forceSignal` by too long. */
  stuck = false;
  /** Likewise, where the lease is not the reason. */
  ignoresForce = false;

  constructor(entry: Entry, term: Term | undefined) {
    this.entry = entry;
    this.term = term;
    setMaxListeners(0, this.stop.signal, this.force.signal);
  }

  /** Marks it, and what it added, to be stopped. */
  condemn(why: string): void {
    if (this.doom) return;
    this.doom = new DOMException(`"${this.entry.name}" was told to stop: ${why}`, "AbortError");
    for (const child of this.children) child.retire(why);
  }

  /** Whether `error` only says that it obeyed one of its signals. */
  obeyed(error: unknown): boolean {
    const reasons = [this.stop, this.force]
      .filter(({ signal }) => signal.aborted)
      .map(({ signal }) => signal.reason as unknown);
    let cause = error;
    for (let depth = 0; cause instanceof Error && depth < 8; depth++, cause = cause.cause) {
      if (reasons.includes(cause)) return true;
    }
    return false;
  }
}

/** A runnable's place in a running manager. */
export class Entry {
  readonly member: Member;
  readonly name: string;
  /** The run that added it. */
  readonly owner: Run | undefined;
  /** The child manager that holds it. */
  readonly scope: Entry | undefined;
  /** What a leader-only run adds is leader-only too. */
  readonly leader: boolean;
  readonly log: Logger;
  readonly reads: readonly ReadDeclaration[];
  readonly guard: AccessGuard;
  readonly warmth: Warmth;
  readonly gone: PromiseWithResolvers<void> = Promise.withResolvers();
  readonly undo: (() => void)[] = [];
  /** Added only because a gate needs it, and removed when none does. */
  implicit = false;
  removed = false;
  run: Run | undefined;
  failures = 0;
  lastError: string | undefined;
  /** Set while it waits to be restarted. */
  cancelBackoff: (() => void) | undefined;
  /** Set while a report of a long wait is due. */
  cancelReport: (() => void) | undefined;

  constructor(services: Services, member: Member, owner: Run | undefined, permitted: readonly Permission[]) {
    const { operator } = services;
    this.member = member;
    this.owner = owner;
    this.scope = scopeOf(owner);
    this.name = fullName(member.alias ?? member.name, owner);
    this.leader = member.leader || (owner?.entry.leader ?? false);
    this.log = services.log.child({ runnable: this.name });
    const { reads, permissions } = declarationsOf([member], operator);
    this.reads = reads;
    const granted = [...permissions, ...permitted, ...inherited(this.scope), ...namespacePermissions(operator)];
    const rules = rulesOf({ reads, permissions: granted }, operator);
    this.guard = new AccessGuard(this.name, rules, operator);
    this.warmth = new Warmth(services, reads);
  }

  /** Its own gates that are shut. */
  get shut(): Gate[] {
    return this.member.when.filter(({ isOpen }) => !isOpen);
  }

  retire(why: string): void {
    this.removed = true;
    this.run?.condemn(why);
  }

  /** Whether it is `other`, or was added by it, however indirectly. */
  within(other: Entry): boolean {
    return this === other || (this.owner?.entry.within(other) ?? false);
  }
}

/** What a child manager is permitted, its members are. */
function inherited(scope: Entry | undefined): Permission[] {
  return scope ? [...scope.member.permissions, ...inherited(scope.scope)] : [];
}

/** The child manager in which `run` adds things. */
export function scopeOf(run: Run | undefined): Entry | undefined {
  return run && (membersOf(run.entry.member.runnable) ? run.entry : run.entry.scope);
}

/** A name, after those of the child managers around `owner`. */
export function fullName(name: string, owner: Run | undefined): string {
  const scope = scopeOf(owner);
  return scope ? `${scope.name}/${name}` : name;
}
