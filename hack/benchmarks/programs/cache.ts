import { createCache } from "../../../packages/keelson/src/cache.ts";
import { connect } from "../../../packages/keelson/src/client.ts";
import { Pod } from "../../../packages/keelson/src/kinds.ts";
import { report, serveReports } from "./report.ts";

const client = await connect();
const cache = createCache({ client, namespace: client.namespace });
await cache.watch({ kind: Pod }).whenSynced(new AbortController().signal);
report("synced", { objects: cache.status()[0]!.objects });
serveReports();
