import type { IncomingHttpHeaders } from "node:http";

/** A request that reached a fault proxy. Times are `Date.now()`. */
export interface ProxiedRequest {
  /** The HTTP method. */
  readonly method: string;
  /** The path as it was sent, without the query. */
  readonly path: string;
  /** The parameters of the URL. */
  readonly query: URLSearchParams;
  /** Without `authorization`, so that printing a request shows no credential. */
  readonly headers: IncomingHttpHeaders;
  /** The version of HTTP, such as `2.0`. */
  readonly httpVersion: string;
  /** The body, as text. */
  readonly body: string;
  /** Whether it is a watch. */
  readonly watch: boolean;
  /** The API group in the path. It is empty for the core group, and each of these parts is where the path has none. */
  readonly group: string;
  /** The namespace in the path. */
  readonly namespace: string;
  /** The resource in the path, such as `pods`. */
  readonly resource: string;
  /** The object's name in the path. */
  readonly name: string;
  /** The subresource in the path, such as `status`. */
  readonly subresource: string;
  /** When it arrived. */
  readonly time: number;
  /** The status of the reply, once there is one, even if it was then lost. */
  readonly status?: number;
  /** When the exchange ended, for whatever reason. */
  readonly endTime?: number;
}

/** Chooses requests. */
export type RequestFilter = (request: ProxiedRequest) => boolean;

type Address = Pick<ProxiedRequest, "group" | "namespace" | "resource" | "name" | "subresource">;

/** What an API path addresses, as the API server reads it. */
export function addressOf(path: string): Address {
  const [, root, ...rest] = path.split("/");
  const group = root === "apis" ? (rest.shift() ?? "") : "";
  const parts = root === "api" || root === "apis" ? rest.slice(1) : [];
  const inNamespace = parts[0] === "namespaces" && parts.length > 2 && !["status", "finalize"].includes(parts[2]!);
  const namespace = inNamespace ? parts.splice(0, 2)[1]! : "";
  const [resource = "", name = "", subresource = ""] = parts;
  return { group, namespace, resource, name, subresource };
}
