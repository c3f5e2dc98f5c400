export { admit } from "./admission/admit.ts";
export type { Environment } from "./admission/context.ts";
export type { Hook } from "./builder/webhook.ts";
export { handlersOf } from "./builder/builder.ts";
export { certificates, type Certificates, type CertificatesOptions } from "./certs/certificates.ts";
export { deny, type Denial } from "./admission/deny.ts";
export type { PatchOperation } from "./json/patch.ts";
export type { ClientCertificates } from "./server/listener.ts";
export { webhookServer, type WebhookServer, type WebhookServerOptions } from "./builder/builder.ts";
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
} from "./admission/types.ts";
