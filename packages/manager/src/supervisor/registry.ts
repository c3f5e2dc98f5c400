import type { Permission } from "@keelson/api";
import type { Services } from "./context.ts";
import { assertFits, switchedOff } from "../rbac/describe.ts";
import type { Description } from "../rbac/describe.ts";
import { Entry, fullName } from "./state.ts";
import type { Run } from "./state.ts";
import { freeName, isAnonymous, keepersOf, memberOf, nameTaken } from "../runnable/spec.ts";
import type { Addable, Member } from "../runnable/spec.ts";
import type { AddOptions, Runnable } from "../runnable/runnable.ts";

/** Which runnables a running manager has, with the keepers that their gates need. */
export class Roster {
  /** Removed ones stay until they have stopped. */
  readonly entries = new Set<Entry>();
  readonly #services: Services;
  readonly #description: Description;
  readonly #permitted: readonly Permission[];
  readonly #changed: () => void;

  constructor(services: Services, description: Description, permitted: readonly Permission[], changed: () => void) {
    this.#services = services;
    this.#description = description;
    this.#permitted = permitted;
    this.#changed = changed;
  }

  /** Takes in the members of set-up. */
  fill(members: readonly Member[]): void {
    for (const member of members) this.#insert(member, undefined);
  }

  /** Adds a runnable after start. */
  add(given: Addable, options: AddOptions | undefined, owner?: Run): Runnable {
    let member = memberOf(given, options);
    if (isAnonymous(given, options)) {
      member = memberOf(given, {
        ...options,
        name: freeName(member.name, (name) => !!this.#named(fullName(name, owner))),
      });
    }
    const { runnable, name } = member;
    if (switchedOff(name, this.#services.options)) return runnable;
    const twin = this.#named(fullName(name, owner));
    if (twin && options?.qualifier !== undefined) {
      const alias = freeName(`${options.qualifier}/${name}`, (each) => !!this.#named(fullName(each, owner)));
      member = { ...member, alias };
    } else if (twin) {
      if (twin.member.runnable !== runnable) throw nameTaken(twin.name);
      twin.implicit = false;
      return runnable;
    }
    assertFits(member, this.#description);
    // A run that is being stopped may still ask, as a reconcile does while it drains.
    if (!owner?.doom) this.#insert(member, owner);
    return runnable;
  }

  /** Resolves once the runnable has stopped, or at once where `caller` would be waiting for itself. */
  async remove(runnable: Runnable, caller?: Run): Promise<void> {
    const all = [...this.entries].filter(({ member }) => member.runnable === runnable);
    const own = all.filter(({ owner }) => owner === caller);
    const chosen = own.length > 0 ? own : all;
    for (const entry of chosen) entry.retire("it was removed");
    this.#changed();
    const others = chosen.filter((entry) => !caller?.entry.within(entry));
    await Promise.all(others.map(({ gone }) => gone.promise));
  }

  /** Adds the keepers that gates lack, and retires those that were added for a gate that no one waits for now. */
  tendKeepers(): void {
    const present = new Set<Runnable>();
    const needed = new Set<Runnable>();
    for (const { member, removed } of this.entries) if (!removed) present.add(member.runnable);
    for (const entry of this.entries) {
      for (const keeper of keepersOf(entry.member)) {
        needed.add(keeper);
        if (entry.removed || present.has(keeper)) continue;
        present.add(keeper);
        const name = freeName(keeper.name, (each) => !!this.#named(each));
        this.#insert(memberOf(keeper, { name }), undefined).implicit = true;
      }
    }
    for (const entry of this.entries) {
      if (entry.implicit && !needed.has(entry.member.runnable)) entry.retire("nothing waits for its gate");
    }
  }

  /** Forgets an entry that was removed and has stopped. */
  drop(entry: Entry): void {
    this.entries.delete(entry);
    entry.owner?.children.delete(entry);
    for (const undo of entry.undo) undo();
    entry.cancelBackoff?.();
    entry.cancelReport?.();
    entry.warmth.release();
    entry.gone.resolve();
    this.#changed();
  }

  #named(name: string): Entry | undefined {
    for (const entry of this.entries) if (entry.name === name && !entry.removed) return entry;
    return undefined;
  }

  #insert(member: Member, owner: Run | undefined): Entry {
    const entry = new Entry(this.#services, member, owner, this.#permitted);
    for (const gate of member.when) {
      entry.undo.push(
        gate.subscribe(() => {
          if (!gate.isOpen) entry.run?.condemn(`the gate "${gate.name}" shut (${gate.reason})`);
          this.#changed();
        }),
      );
    }
    if (member.runnable.known) entry.undo.push(member.runnable.known.subscribe(this.#changed));
    this.entries.add(entry);
    owner?.children.add(entry);
    this.#changed();
    return entry;
  }
}
