import { request, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";

/** One JSON exchange on a connection of its own. Rejects unless the status is 2xx; a reply that is not JSON stays text. */
export function exchange(url: string, options: RequestOptions, body?: unknown): Promise<unknown> {
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const type = options.method === "PATCH" ? "application/merge-patch+json" : "application/json";
  const headers = {
    ...(payload !== undefined && { "content-type": type, "content-length": Buffer.byteLength(payload) }),
    ...(options.headers as Record<string, string> | undefined),
  };
  return new Promise((resolve, reject) => {
    const settings = { agent: false, signal: AbortSignal.timeout(60_000), ...options, headers };
    const call = request(url, settings, (response) => {
      text(response)
        .then((reply) => {
          const status = response.statusCode ?? 0;
          const json = response.headers["content-type"]?.includes("json") === true && reply !== "";
          const value: unknown = json ? JSON.parse(reply) : reply;
          if (status < 300) return value;
          const reason = (value as { message?: string }).message ?? reply;
          throw Object.assign(new Error(`${options.method ?? "GET"} ${url}: ${status} ${reason}`), { status });
        })
        .then(resolve, reject);
    });
    call.on("error", reject).end(payload);
  });
}
