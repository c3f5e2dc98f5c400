export * from "./gate.ts";
export type * from "./runnable.ts";
export { issueCertificate } from "./x509.ts";
export type { CertificateRequest, KeyPair } from "./x509.ts";
export type { LogDestination } from "./log.ts";
