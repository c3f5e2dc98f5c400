export { callConversion, callWebhook, type WebhookCall, type WebhookResult } from "./call.ts";
export { certificates, type Certificates, type CertificatesOptions } from "./certs/certificates.ts";
export { deny, type Denial } from "./deny.ts";
export type { PatchOperation } from "./diff.ts";
export type { ClientCertificates } from "./listener.ts";
export { webhookServer, type WebhookServer, type WebhookServerOptions } from "./server.ts";
export type {
  AdmissionContext,
  AdmissionRequest,
  Conversion,
  Converted,
  DraftOf,
  DryRuns,
  MutateOptions,
  Operation,
  OperationOn,
  RawOptions,
  Tried,
  TryVerb,
  UserInfo,
  ValidateOptions,
  Verdict,
  WebhookOptions,
  WithClient,
} from "./types.ts";
