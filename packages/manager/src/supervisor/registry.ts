import { assertFits } from "../rbac/describe.ts";
import type { AddOptions, Runnable } from "../runnable/runnable.ts";
import { isDisabled } from "../runnable/selection.ts";
import { freeName, keepersOf, nameTaken, specOf } from "../runnable/spec.ts";
import type { Addable, RunnableSpec } from "../runnable/spec.ts";
import { fullName, ManagedRunnable } from "./state.ts";
import type { Execution, SupervisorOptions } from "./state.ts";

/** Which runnables a running manager has, with the keepers that their gates need. */
export class RunnableRegistry {
  /** Removed ones stay until they have stopped. */
  readonly all: Set<ManagedRunnable> = new Set();
  readonly #options: SupervisorOptions;
  readonly #onChange: () => void;

  constructor(options: SupervisorOptions, onChange: () => void) {
    this.#options = options;
    this.#onChange = onChange;
  }

  /** Adds a runnable after start. */
  add(given: Addable, options: AddOptions | undefined, owner?: Execution): Runnable {
    const { description } = this.#options;
    const spec = specOf(given, options, (name) => this.#find(name, owner));
    if (isDisabled(spec.name, description.options.controllers)) return spec.runnable;
    const existing = this.#find(spec.alias ?? spec.name, owner);
    if (existing && existing.spec.runnable !== spec.runnable) throw nameTaken(existing.name);
    if (existing) existing.implicit = false;
    else {
      assertFits(spec, description);
      // An execution that is being stopped may still ask, as a reconcile does while it drains.
      if (!owner?.stopRequested) this.insert(spec, owner);
    }
    return spec.runnable;
  }

  /** Takes in a runnable whose name and rights have been checked. */
  insert(spec: RunnableSpec, owner?: Execution): ManagedRunnable {
    const managed = new ManagedRunnable(this.#options, spec, owner);
    for (const gate of managed.gates) {
      const unsubscribe = gate.subscribe(() => {
        if (!gate.isOpen) managed.requestStop(`the gate "${gate.name}" shut (${gate.reason})`);
        this.#onChange();
      });
      managed.cleanups.push(unsubscribe);
    }
    if (spec.runnable.known) managed.cleanups.push(spec.runnable.known.subscribe(this.#onChange));
    this.all.add(managed);
    owner?.children.add(managed);
    this.#onChange();
    return managed;
  }

  /** Resolves once the runnable has stopped, or at once where `caller` would be waiting for itself. */
  async remove(runnable: Runnable, caller?: Execution): Promise<void> {
    const matching = [...this.all].filter(({ spec }) => spec.runnable === runnable);
    const own = matching.filter(({ owner }) => owner === caller);
    const chosen = own.length > 0 ? own : matching;
    for (const managed of chosen) managed.markRemoved("it was removed");
    this.#onChange();
    const others = chosen.filter((managed) => !caller?.managed.isWithin(managed));
    await Promise.all(others.map(({ deleted }) => deleted.promise));
  }

  /** Adds the keepers that gates lack, and removes those that were added for a gate that no one waits for now. */
  syncKeepers(): void {
    const present = new Set<Runnable>();
    const needed = new Set<Runnable>();
    for (const { spec, removed } of this.all) if (!removed) present.add(spec.runnable);
    for (const managed of this.all) {
      for (const keeper of keepersOf(managed.spec)) {
        needed.add(keeper);
        if (managed.removed || present.has(keeper)) continue;
        present.add(keeper);
        this.insert(specOf(keeper, { name: freeName(keeper.name, (name) => this.#find(name)) })).implicit = true;
      }
    }
    for (const managed of this.all) {
      if (managed.implicit && !needed.has(managed.spec.runnable)) managed.markRemoved("nothing waits for its gate");
    }
  }

  /** Forgets a runnable that was removed and has stopped. */
  delete(managed: ManagedRunnable): void {
    this.all.delete(managed);
    managed.owner?.children.delete(managed);
    managed.dispose();
    this.#onChange();
  }

  #find(bareName: string, owner?: Execution): ManagedRunnable | undefined {
    const name = fullName(bareName, owner);
    return this.all.values().find((managed) => managed.name === name && !managed.removed);
  }
}
