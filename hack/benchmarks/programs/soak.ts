import { createCache, defineIndex } from "../../../packages/keelson/src/cache.ts";
import { connect } from "../../../packages/keelson/src/client.ts";
import { ConfigMap } from "../../../packages/keelson/src/kinds.ts";
import { report, serveReports } from "./report.ts";

const { signal } = new AbortController();
const client = await connect();
const cache = createCache({ client });
const byKey = defineIndex(ConfigMap, ({ data }) => Object.keys(data ?? {}));
let events = 0;
for (let index = 0; index < Number(process.argv[2]); index++) {
  // Each selector matches everything, and makes an informer of its own.
  const informer = cache.watch({ kind: ConfigMap, namespace: "default", labelSelector: `!absent-${index}` });
  informer.subscribe(({ via }) => (events += via === "watch" ? 1 : 0));
  informer.list({ index: [byKey, ""] });
  informer.list({ labelSelector: "value=none" });
}
await cache.catchUp(signal);
report("synced");
serveReports({ events: () => cache.catchUp(signal).then(() => ({ events })) });
