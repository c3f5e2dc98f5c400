import type { Counter, Gauge } from "prom-client";
import type { RunContext } from "@keelson/manager";

/** What shows that a certificate is not being kept. */
export interface CertificateMetrics {
  readonly expiry: Gauge;
  readonly lifetime: Gauge;
  readonly errors: Counter;
  readonly missing: Gauge<"kind" | "name">;
}

/** Registers them, or finds them registered. */
export function certificateMetrics(metrics: RunContext["metrics"]): CertificateMetrics {
  return {
    expiry: metrics.gauge({
      name: "keelson_webhook_certificate_expiration_timestamp_seconds",
      help: "When the served certificate expires, in Unix seconds.",
    }),
    lifetime: metrics.gauge({
      name: "keelson_webhook_certificate_lifetime_seconds",
      help: "How long the served certificate was issued for.",
    }),
    errors: metrics.counter({
      name: "keelson_webhook_certificate_errors_total",
      help: "Failed attempts to maintain the certificate's Secret or a caBundle.",
    }),
    missing: metrics.gauge({
      name: "keelson_webhook_configuration_missing",
      help: "Whether a webhook configuration or a converted CRD of this operator does not exist.",
      labelNames: ["kind", "name"],
    }),
  };
}
