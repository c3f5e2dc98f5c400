// Which of the runnables that set-up registered are run, as `--controllers` says.
import type { Permission } from "@keelson/api";
import { keepersOf, membersOf, withDescendants } from "./spec.ts";
import type { RunnableSpec } from "./spec.ts";

/** What set-up has told a manager. */
export interface Registrations {
  readonly added: RunnableSpec[];
  /** Declared now, to be added later. */
  readonly declaredOnly: RunnableSpec[];
  /** What `manager.permit` opened to every runnable. */
  readonly permissions: Permission[];
}

/** Every runnable that set-up told of, whether or not it is switched on. */
export function allSpecs({ added, declaredOnly }: Registrations): RunnableSpec[] {
  return withDescendants([...added, ...declaredOnly]);
}

/** These and their descendants, less those that are switched off. */
export function withEnabledDescendants(specs: readonly RunnableSpec[], controllers: readonly string[]): RunnableSpec[] {
  return withDescendants(specs, ({ name }) => !isDisabled(name, controllers));
}

/** Whether `--controllers` says `-name`. */
export function isDisabled(name: string, controllers: readonly string[]): boolean {
  return controllers.includes(`-${name}`);
}

/**
 * The added runnables that `--controllers` leaves on. A list of names chooses among leader-only runnables and child
 * managers; what runs on every replica, or opens a gate that is needed, stays on.
 */
export function enabledSpecs(registrations: Registrations, controllers: readonly string[]): RunnableSpec[] {
  const { added } = registrations;
  const known = new Set(allSpecs(registrations).map(({ name }) => name));
  const unknown = controllers.find((each) => each !== "*" && !known.has(each.replace(/^-/, "")));
  if (unknown !== undefined) {
    const names = [...known].toSorted().join(", ") || "none";
    throw new Error(`--controllers names "${unknown.replace(/^-/, "")}", which is not known. The known ones: ${names}`);
  }
  const rest = controllers.includes("*") || controllers.every((each) => each.startsWith("-"));
  const chosen = added.filter((spec) => {
    const group = membersOf(spec.runnable) && withDescendants([spec]);
    if (isDisabled(spec.name, controllers)) return false;
    if (rest || (!spec.leader && !group)) return true;
    return (group ?? [spec]).some(({ name }) => controllers.includes(name));
  });
  const needed = new Set<RunnableSpec>(chosen);
  for (const spec of needed) {
    for (const waiter of withEnabledDescendants([spec], controllers)) {
      for (const keeper of keepersOf(waiter)) {
        const explicit = added.find(({ runnable }) => runnable === keeper);
        const { name } = explicit ?? keeper;
        if (isDisabled(name, controllers)) {
          throw new Error(`--controllers switches off "${name}", but "${waiter.name}" waits for its gate`);
        }
        if (explicit) needed.add(explicit);
      }
    }
  }
  return added.filter((spec) => needed.has(spec));
}
