export { countCalls, type CallCounter } from "./rest/client.ts";
export { retryOnConflict, type RetryOnConflictOptions } from "./rest/conflict.ts";
export { connect, type Connection, type ConnectOptions } from "./connect.ts";
export {
  ApiError,
  ConnectionError,
  isApiError,
  type ApiErrorReason,
  type Status,
  type StatusCause,
} from "./errors/errors.ts";
export type { RateLimit } from "./transport/rate-limit.ts";
export { inCluster } from "./config/config.ts";
export type { ResponseInfo } from "./transport/transport.ts";
export type * from "./types.ts";
export { manifestFiles, parseManifests, readManifests, readManifestText } from "./files/manifests.ts";
export { exactDigits } from "./codec/json/crd-numbers.ts";
export { parseJson, plain, resolveScalar, Unquoted } from "./files/scalar.ts";
export { FileError, readText } from "./files/text.ts";
export { parseYaml } from "./files/yaml.ts";
