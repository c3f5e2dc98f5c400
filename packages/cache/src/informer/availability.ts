// What `partial` means: a handle over several namespaces is of use while some of them are failing.
import { setMaxListeners } from "node:events";
import type { Placement, ReadDeclaration } from "@keelson/api";
import type { WatchScope } from "../scope/scope.ts";
import type { SharedInformer } from "./informer.ts";

/** How many of a declaration's namespaces may be failing without holding it up. */
export type Tolerance = "none" | "all but one" | "all";

/** A failure in every watched namespace, or in the operator's own, is a fault of the installation. */
export function toleranceOf(
  declaration: ReadDeclaration,
  scopes: readonly WatchScope[],
  placement: Placement,
): Tolerance {
  const namespaces = new Set(scopes.flatMap((scope) => scope.namespace ?? []));
  if (!declaration.partial || namespaces.size === 0) return "none";
  if (namespaces.size > 1) return "all but one";
  return declaration.namespace && !namespaces.has(placement.namespace) ? "all" : "none";
}

function isFailing({ scope, state }: SharedInformer): boolean {
  return scope.namespace !== undefined && (state === "forbidden" || state === "failing");
}

/** Whether every informer is `ready`, but for those whose failure is tolerated. */
export function isAvailable(
  informers: readonly SharedInformer[],
  tolerance: Tolerance,
  ready: (informer: SharedInformer) => boolean,
): boolean {
  if (informers.every(ready)) return true;
  if (tolerance === "none" || !informers.every((each) => ready(each) || isFailing(each))) return false;
  return tolerance === "all" || informers.some(ready);
}

/** Waits for every informer, but for those whose failure is tolerated. Those are read live until they have caught up. */
export async function whenAvailable(
  informers: readonly SharedInformer[],
  tolerance: Tolerance,
  wait: (informer: SharedInformer, signal: AbortSignal) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  if (tolerance === "none") {
    await Promise.all(informers.map((each) => wait(each, signal)));
    return;
  }
  const over = new AbortController();
  const until = AbortSignal.any([signal, over.signal]);
  setMaxListeners(0, until);
  const behind = new Set(informers);
  const waits = informers.map((each) => wait(each, until).then(() => void behind.delete(each)));
  try {
    do {
      await Promise.all(
        informers.map((each, at) => Promise.race([waits[at], each.until(() => isFailing(each), until)])),
      );
      if (tolerance === "all but one") await Promise.race(waits);
    } while (![...behind].every(isFailing));
    for (const informer of behind) informer.markDirty();
  } finally {
    over.abort();
  }
}
