// Admission and conversion webhooks, and their serving certificate: controller-runtime's `pkg/webhook` and
// `pkg/certwatcher`, with a certificate rotator. It gives the manager two runnables, `certificates()` and
// `webhookServer()`. Both run on every replica, and the server runs while the certificates' gate is open.
//
// Each folder imports only from those below it.
//
//   builder/      The chain of `webhookServer`, which only checks and collects data
//   server/       The runnable: its declarations, TLS, request limits and metrics
//   certs/        The serving certificate: rotated through a Secret, or read from files
//   conversion/   From a ConversionReview to its response; no sockets. `@keelson/webhook/conversion` is its convert.ts
//   admission/    From an AdmissionReview to its response; no sockets
//   review/       What both sorts of review share: the envelope and the memory budgets
//   json/         Exact numbers, JSON Patch and the shape of a kind
//
// A request goes through server/listener.ts (TLS, status codes), server/body.ts (its bytes, within a budget) and
// server/routes.ts (parsing, metrics) to admission/admit.ts or conversion/review.ts.
//
// Read admission/admit.ts first. For certificates, read certs/rotation.ts, then certs/rotator.ts.
export { deny, type Denial } from "./admission/deny.ts";
export type * from "./admission/types.ts";
export { webhookServer, type WebhookServer } from "./builder/builder.ts";
export type * from "./builder/options.ts";
export { certificates, type Certificates, type CertificatesOptions } from "./certs/certificates.ts";
export type * from "./conversion/types.ts";
export type { PatchOperation } from "./json/patch.ts";
export type { ClientCertificates } from "./server/listener.ts";
export type { WebhookServerOptions } from "./server/runnable.ts";

// For `callWebhook` and `callConversion`, in the testing package.
export { admit } from "./admission/admit.ts";
export type { HandlerDeps, Webhook } from "./admission/webhook.ts";
export { handlersOf } from "./builder/builder.ts";
