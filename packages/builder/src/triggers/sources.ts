import { Pace, sleep } from "@keelson/api";
import type { Services } from "../services.ts";
import type { Source } from "./mappers.ts";

/** Nothing says that a source's key has ceased to exist, so only the latest are remembered. */
const mostKeys = 50_000;
const longestDelay = 30_000;

/** Queues the keys that a source yields until the controller stops, and starts the source again if it throws. */
export async function followSource(source: Source, services: Services, wakeAll: () => Promise<void>): Promise<void> {
  const { context, metrics } = services;
  const { signal, clock, log } = context;
  const pace = new Pace();
  let warned = false;
  for (let failures = 0; !signal.aborted; failures++) {
    const began = clock.monotonic();
    try {
      for await (const target of source(context)) {
        if (signal.aborted) break;
        if (target === "all") await wakeAll();
        else {
          const key = services.watches.keyOf(target);
          services.wake(key, { cause: "a source", priority: "fresh" });
          if (!services.plan.primary && remember(services.watches.sourceKeys, key) && !warned) {
            warned = true;
            log.warn(`Sources have yielded over ${mostKeys} keys. Resync and "all" reach only the latest ${mostKeys}`);
          }
        }
        if (pace.due) await pace.rest();
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      // Having yielded is no sign of health: a source may give its first keys and fail, every time.
      if (clock.monotonic() - began > longestDelay) failures = 0;
      metrics.counts.sourceErrors++;
      log.error({ err: error }, "A source of keys failed, and is started again");
      await sleep(clock, Math.min(longestDelay, 100 * 2 ** failures), signal);
    }
  }
}

/** Makes a key the latest. Says whether the oldest had to go. */
function remember(keys: Set<string>, key: string): boolean {
  keys.delete(key);
  return keys.add(key).size > mostKeys && keys.delete(keys.values().next().value!);
}
