import type { IncomingHttpHeaders } from "node:http";

/** A request that reached a fault proxy. Times are `Date.now()`. */
export interface ProxiedRequest {
  readonly method: string;
  /** The path as it was sent, without the query. */
  readonly path: string;
  readonly query: URLSearchParams;
  /** Without `authorization`, so that printing a request shows no credential. */
  readonly headers: IncomingHttpHeaders;
  readonly httpVersion: string;
  readonly body: string;
  readonly watch: boolean;
  /** What the path addresses. Each part is empty where the path has none; the core group is empty too. */
  readonly group: string;
  readonly namespace: string;
  readonly resource: string;
  readonly name: string;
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
