import { createCache } from "../../../packages/keelson/src/cache.ts";
import { connect } from "../../../packages/keelson/src/client.ts";
import type { Kind } from "../../../packages/keelson/src/index.ts";
import { report, serveReports } from "./report.ts";

/** Caches every object of a kind and then counts its events, as go/cache does with controller-runtime. */
export async function cacheAll(kind: Kind): Promise<void> {
  const client = await connect();
  const cache = createCache({ client });
  const informer = cache.watch({ kind });
  await informer.whenSynced(new AbortController().signal);
  report("synced", { objects: cache.status()[0]!.objects });
  let events = 0;
  informer.subscribe(({ via }) => (events += via === "watch" ? 1 : 0));
  serveReports({ events: () => ({ events }) });
}
