// A real Kubernetes control plane on this machine, and proxies that inject faults: controller-runtime's `envtest`, with
// a controller manager. The harness, `keelson dev` and the other packages' tests run on it.
//
// It imports no other package, so that each of them can be tested against it. A running operator never loads it.
//
// Each folder imports only from those below it.
//
//   proxies/    The fault proxy, between a client and the API server; a stand-in for a Service
//   servers/    etcd, kube-apiserver and kube-controller-manager: flags, certificates, start, stop and sharing
//   binaries/   Finds those programs and kubectl, or downloads them
//   host/       Child processes that end with this one, and free ports
//
// Nothing that it starts outlives the process that started it, even after SIGKILL, and everything listens on loopback.
//
// Read servers/start.ts first. A new fault goes in proxies/faults.ts, and is carried out by fault-proxy.ts or relay.ts.
export { resolveBinaries, type BinaryOptions } from "./binaries/binaries.ts";
export { startFaultProxy, type FaultProxy, type FaultRule } from "./proxies/fault-proxy.ts";
export type { Fault, WatchFault } from "./proxies/faults.ts";
export type { KubeconfigOptions, ServiceAccountName, SharedControlPlane } from "./servers/handle.ts";
export type { KeyPair } from "./servers/pki.ts";
export { canBind, freePort } from "./host/ports.ts";
export type { ProxiedRequest, RequestFilter } from "./proxies/requests.ts";
export { startServiceProxy, type ServiceProxy } from "./proxies/service-proxy.ts";
export { sharedControlPlane } from "./servers/shared.ts";
export type { BinaryName, DownloadProgress } from "./binaries/sources.ts";
export type { ControlPlaneOptions } from "./servers/programs.ts";
export { startControlPlane, type ControlPlane } from "./servers/start.ts";
