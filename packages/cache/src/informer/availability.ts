// What `partial` means: an informer over several namespaces is of use while some of them are in trouble.
import type { Reflector } from "../reflector/reflector.ts";
import { everyKey } from "../store/indexer.ts";

/** How many of a declaration's namespaces may be in trouble without holding it up. */
export type Tolerance = "none" | "all but one" | "all";

function inTrouble({ scope, state }: Reflector): boolean {
  return scope.namespace !== undefined && (state === "forbidden" || state === "failing");
}

/** Whether every reflector is `ready`, but for those whose trouble is tolerated. */
export function isAvailable(
  reflectors: readonly Reflector[],
  tolerance: Tolerance,
  ready: (reflector: Reflector) => boolean,
): boolean {
  if (reflectors.every(ready)) return true;
  if (tolerance === "none" || !reflectors.every((each) => ready(each) || inTrouble(each))) return false;
  return tolerance === "all" || reflectors.some(ready);
}

/** Waits for every reflector, but for those whose trouble is tolerated. Those are read live until they have caught up. */
export async function whenAvailable(
  reflectors: readonly Reflector[],
  tolerance: Tolerance,
  wait: (reflector: Reflector, signal: AbortSignal) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  if (tolerance === "none") {
    await Promise.all(reflectors.map((each) => wait(each, signal)));
    return;
  }
  const over = new AbortController();
  const until = AbortSignal.any([signal, over.signal]);
  const behind = new Set(reflectors);
  const waits = reflectors.map((each) => wait(each, until).then(() => void behind.delete(each)));
  try {
    do {
      await Promise.all(
        reflectors.map((each, at) => Promise.race([waits[at], each.conditions.until(() => inTrouble(each), until)])),
      );
      if (tolerance === "all but one") await Promise.race(waits);
    } while (![...behind].every(inTrouble));
    for (const { mirror } of behind) mirror.store.doubt(everyKey);
  } finally {
    over.abort();
  }
}
