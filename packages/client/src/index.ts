// Talks to one API server: finds it, signs in, and carries out Kubernetes' verbs. It caches no objects. It also holds
// the one reading of text and YAML files, which kubeconfigs, settings and manifests share.
//
// Read `types.ts` first, for what a `Client` promises, and then `rest/client.ts`. Each folder imports only from those
// below it.
//
//   connect.ts   Puts the parts together
//   rest/        The verbs: paths, pages, watches, writes, discovery, and when to ask for protobuf
//   transport/   HTTP: deadlines, retries, connections and tunnels. `undici.ts` has all that relies on undici's internals
//   config/      Where the server is and how to sign in: kubeconfigs, plugins, OIDC, the choice of a proxy
//   files/       Bytes to text, YAML to values, and manifests to objects
//   codec/       Bytes to objects and back, by `Content-Type`, with a folder for each encoding
//   errors/      `ApiError`, `ConnectionError`, and what a Status means
//   types.ts     The `Client` interface and its options
//
// A call goes down that list: `rest/` describes it, `codec/` encodes its body, `transport/` sends it with the
// credentials of `config/`, and the codec that the reply names decodes that.
export { exactDigits } from "./codec/json/crd-numbers.ts";
export { inCluster } from "./config/load.ts";
export { connect, type Connection, type ConnectOptions } from "./connect.ts";
export { ApiError, ConnectionError, isApiError, unlessForbidden } from "./errors/errors.ts";
export type { ApiErrorReason, Status, StatusCause } from "./errors/errors.ts";
export { manifestFiles, parseManifests, readManifests, readManifestText } from "./files/manifests.ts";
export { parseJson, plain, resolveScalar, Unquoted } from "./files/scalar.ts";
export { decodeText, FileError, readText } from "./files/text.ts";
export { parseYaml } from "./files/yaml.ts";
export { countCalls, type CallCounter } from "./rest/client.ts";
export { retryOnConflict, type RetryOnConflictOptions } from "./rest/conflict.ts";
export type { RateLimit, ResponseInfo } from "./transport/transport.ts";
export type * from "./types.ts";
