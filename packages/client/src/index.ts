export { retryOnConflict, type RetryOnConflictOptions } from "./conflict.ts";
export { connect, type Connection, type ConnectOptions } from "./connect.ts";
export { ApiError, ConnectionError, isApiError, type ApiErrorReason, type Status, type StatusCause } from "./errors.ts";
export type { RateLimit } from "./rate-limit.ts";
export { inCluster } from "./target.ts";
export type { ResponseInfo } from "./transport.ts";
export type * from "./types.ts";
export { parseManifests, readManifests } from "./bundle.ts";
