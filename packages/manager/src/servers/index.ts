export { parseAddress } from "../config/address.ts";
export { serveExplain } from "./explain.ts";
export { metricsPermissions, serveMetrics } from "./metrics.ts";
export { serveProbes } from "./probes.ts";
export type { Listening } from "./server.ts";
