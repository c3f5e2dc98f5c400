import { STATUS_CODES } from "node:http";
import type { Framing } from "./framing.ts";

/** What a fault proxy does to a request. */
export type Fault =
  /** Answers with this HTTP error and a Status, in place of the API server. `retryAfter` is in seconds. */
  | {
      readonly type: "status";
      readonly code: number;
      readonly reason?: string;
      readonly message?: string;
      readonly retryAfter?: number;
    }
  /** Waits, then passes the request on, even if the client has given up: so a write lands late. */
  | { readonly type: "delay"; readonly ms: number }
  /** Drops the connection. The API server never sees the request. */
  | { readonly type: "cut" }
  /** Never answers. The API server never sees the request. */
  | { readonly type: "hang" }
  /** Lets the API server carry the request out, then drops the connection in place of the reply. */
  | { readonly type: "loseReply" }
  /** Answers as a watch from too old a resourceVersion is answered: 200, then an ERROR event with code 410. */
  | { readonly type: "expire" }
  /** Passes on half of the first event, or of the first piece of any other reply, then drops the connection. */
  | { readonly type: "tear" };

/**
 * How to break an open watch: `cut` drops its connection, `end` ends it cleanly, `expire` sends an ERROR event with
 * code 410, and `tear` sends half an event and then ends it.
 */
export type WatchFault = "cut" | "end" | "expire" | "tear";

const REASONS: Readonly<Record<number, string>> = {
  410: "Expired",
  422: "Invalid",
  500: "InternalError",
  504: "Timeout",
};

/** A Status, as the API server words one. */
export function statusOf({ code, reason, message, retryAfter }: Omit<Fault & { type: "status" }, "type">): object {
  return {
    kind: "Status",
    apiVersion: "v1",
    metadata: {},
    status: "Failure",
    message: message ?? "injected by the fault proxy",
    reason: reason ?? REASONS[code] ?? STATUS_CODES[code]?.replaceAll(" ", ""),
    ...(retryAfter !== undefined && { details: { retryAfterSeconds: retryAfter } }),
    code,
  };
}

/** What a watch sends last when it is broken in this way. */
export function finalBytes(fault: Exclude<WatchFault, "cut">, framing: Framing): Buffer {
  if (fault !== "expire") return Buffer.from(fault === "tear" ? framing.torn : "");
  return framing.error({ message: "too old resource version", reason: "Expired", code: 410 });
}
