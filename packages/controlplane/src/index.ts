export { resolveBinaries, type BinaryName, type BinaryOptions } from "./binaries.ts";
export type { KubeconfigOptions, ServiceAccountName, SharedControlPlane } from "./handle.ts";
export type { KeyPair } from "./pki.ts";
export { freePort } from "./ports.ts";
export { sharedControlPlane } from "./shared.ts";
export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from "./start.ts";
