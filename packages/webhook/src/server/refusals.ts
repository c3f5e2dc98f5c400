import type { Counter } from "prom-client";
import { helpAt, systemClock, ThrottledLog } from "@keelson/api";
import type { Logger } from "@keelson/api";
import type { RunContext } from "@keelson/manager";

/** Why a call gets 404. */
export const unknownPath = "no webhook is served at this path";

/** Reports calls that reached no handler. Anyone can cause one, so each reason is a warning only once a minute. */
export class Refusals {
  readonly #log: Logger;
  readonly #total: Counter<"reason">;
  readonly #warnings: ThrottledLog;

  constructor({ log, metrics }: Pick<RunContext, "log" | "metrics">) {
    this.#log = log;
    this.#warnings = new ThrottledLog(log, systemClock);
    this.#total = metrics.counter({
      name: "keelson_webhook_refusals_total",
      help: "Calls that the webhook server could not take, by HTTP status, or tls for a failed handshake.",
      labelNames: ["reason"],
    });
  }

  request(url: string, code: number, problem: string): void {
    this.#report(
      `${code}`,
      { path: url.split("?")[0]!.slice(0, 256), code, problem, ...helpAt("webhook-failed") },
      "Refused a webhook request",
    );
  }

  handshake(error: NodeJS.ErrnoException): void {
    // A TCP probe connects and leaves. A caller that distrusts the certificate says so with an alert.
    if (!error.code?.startsWith("ERR_SSL_")) return this.#log.debug({ err: error }, "TLS handshake failed");
    const message = "TLS handshake failed. If the caller is the API server, check the caBundle and the host names.";
    this.#report("tls", { problem: error.code, ...helpAt("x509") }, message);
  }

  #report(reason: string, fields: Record<string, unknown>, message: string): void {
    this.#total.inc({ reason });
    if (!this.#warnings.report("warn", reason, message, fields)) this.#log.debug(fields, message);
  }
}
