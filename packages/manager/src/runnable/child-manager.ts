import { aborted } from "@keelson/api";
import { register, membersKey } from "./spec.ts";
import type { RunnableSpec } from "./spec.ts";
import type { ManagerHandle, Runnable } from "./runnable.ts";

/**
 * Groups runnables under one name, so that they start and stop together. They share the parent's connection and cache.
 * `setup` is called once, before this function returns. A failure inside stops the manager, unless the child is added
 * with `restart`.
 *
 * @example
 * ```ts
 * const acme = childManager("acme", (child) => {
 *   child.add(periodic("report", "1h", ({ log }) => log.info("Still here"))); // named acme/report
 * });
 * manager.add(acme, { restart: true });
 * ```
 */
export function childManager(name: string, setup: (child: Pick<ManagerHandle, "add">) => void): Runnable {
  const members: RunnableSpec[] = [];
  let open = true;
  const result: unknown = setup({
    add(runnable, options) {
      if (!open) throw new Error(`The set-up of "${name}" is over. Add through the context of one of its runnables`);
      return register(members, runnable, options);
    },
  });
  open = false;
  if (result instanceof Promise) throw new TypeError(`The set-up of the child manager "${name}" must not be async`);

  const child: Runnable & { [membersKey]: readonly RunnableSpec[] } = {
    name,
    // Each member says for itself whether it needs to lead, and so stays warm on a standby.
    leader: false,
    // Its controllers are spread only if it runs on every replica.
    spread: members.some(({ spread }) => spread) || undefined,
    [membersKey]: members,
    run({ manager, signal }) {
      for (const { runnable, ...options } of members) manager.add(runnable, options);
      return aborted(signal);
    },
  };
  return child;
}
