// The manager runs runnables while their gates are open, and gives them a cluster, leadership, probes, metrics and
// configuration. It is controller-runtime's `manager` package. Controllers and webhook servers are runnables, built on
// what this file exports.
//
// Read `runnable/runnable.ts` first, for the contracts; then `manager.ts`, and `supervisor/supervisor.ts`.
//
// Each folder imports only from those below it:
//
//   operator/        An operator as a value, and as a process: arguments, signals and exit codes
//   manager.ts       The public class. It builds the parts below and owns their order
//   runtime.ts       Those parts once it has connected: their status, their drain, and the wait until they are idle
//   uninstall/       What a converted CRD needs before the operator goes, for `keelson uninstall` and the chart's hook
//   builtin/         Ready-made runnables: periodic, crdsServed, remoteCluster, configMapStore and storage migration
//   servers/         The manager's own endpoints: /healthz, /readyz, /metrics and /explain
//   supervisor/      Starts and stops runnables as their gates change, and makes their contexts
//   election/        Leader election: the Lease lock, the loop, and the fence that guards writes. `active/` shares the keys
//   rbac/            The rights that were declared, and the refusal of the rest
//   cluster/         One cluster's client, cache and event recorder
//   config/          Options, flags, environment and files, as typed values
//   observability/   Logs, redaction, metrics, traces, profiles and the types of `inspect()`
//   runnable/        The contracts: runnable, gate, leadership and child manager
//   tls/             Issues certificates
export * from "./runnable/gate.ts";
export type * from "./runnable/runnable.ts";
export type * from "./runnable/step.ts";
export { issueCertificate } from "./tls/certificate.ts";
export type { CertificateRequest, KeyPair } from "./tls/certificate.ts";
export { rewritten, type LogDestination } from "./observability/log.ts";
export type * from "./runnable/objects.ts";
export type { ObjectPage, ObjectQuery, ObjectRow } from "./observability/objects.ts";
export type { IncomingHeaders, Span, SpanAttributes, Tracer } from "./runnable/tracer.ts";
export { defineOperator, loadOperator } from "./operator/define.ts";
export type { LoadOptions, Operator } from "./operator/define.ts";
export { run } from "./operator/main.ts";
export { ConfigError, HelpRequested } from "./config/errors.ts";
export { configMapStore } from "./builtin/config-map-store.ts";
export type { ConfigMapStore, ConfigMapStoreOptions } from "./builtin/config-map-store.ts";
export * from "./manager.ts";
export { childManager } from "./runnable/child-manager.ts";
export { crdsServed, type CrdsServed } from "./builtin/crds-served.ts";
export { migrationPending } from "./builtin/migration/progress.ts";
export { selectedNamespace } from "./rbac/describe.ts";
export type { Description } from "./rbac/describe.ts";
export type { GateReport, Inspection, RunnableReport, WatchReport } from "./observability/inspection.ts";
export type { LeaseOptions, ManagerOptions, ResolvedOptions } from "./config/options.ts";
export { periodic } from "./builtin/periodic.ts";
export { remoteCluster, type RemoteCluster } from "./builtin/remote-cluster.ts";
export { redactText } from "./observability/redact.ts";
export { Redactor } from "./observability/redactor.ts";
export { messageOf } from "./observability/error-message.ts";
export { seatLabel, seatLabelValue, shardLabel } from "./config/shards.ts";
export { AccessGuard } from "./rbac/guard.ts";
export { createLogger } from "./observability/log.ts";
export { createMetrics } from "./observability/metrics/registry.ts";
export {
  convertedByAnnotation,
  injectCaAnnotation,
  issuedCertificatePath,
  leaveCrdsCommand,
  operatorAnnotation,
} from "./config/install.ts";
export { converts, leaveCrd, storedKind } from "./uninstall/conversion.ts";
export { configFileAsJson } from "./config/as-json.ts";
export { fieldsOf, type Field } from "./config/schema.ts";
