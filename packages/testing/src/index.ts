// Tests an operator against a real control plane: envtest with the operator's own RBAC and webhooks, and a search for
// the faults that it does not survive. It needs no particular test runner. A running operator never loads it.
//
// Each folder imports only from those below it.
//
//   explore/    `explore`: runs a scenario once for each fault, and compares how the runs end
//   memory/     Makes an operator in this process forget its variables, as a crash would
//   reconcile/  `callReconcile`: one real reconcile over objects in memory
//   harness/    `startOperator`: replicas in this process, a clock that jumps, and waits that explain a timeout
//   backup/     Backup and restore, as Velero does them
//   install/    The operator's CRDs, RBAC and webhook configurations, for one test
//   cluster/    Polling, a stand-in for the kubelet, and the removal of what a test created
//   webhooks/   `callWebhook` and `callConversion`, which need no cluster
//   versions/   `checkRoundTrips`, over objects generated from a kind's schemas
//   util/       Applies patches
//
// Tests share one control plane. Each has a namespace of its own, and a suffix for its cluster-scoped names. CRDs stay
// for the next test.
//
// Read harness/types.ts for what a test can do, then harness/harness.ts. For `explore`, read explore/explore.ts.
export { callConversion, callWebhook, type WebhookCall, type WebhookResult } from "./webhooks/call.ts";
export { callReconcile } from "./reconcile/call.ts";
export type * from "./reconcile/types.ts";
export { checkRoundTrips, type RoundTripOptions } from "./versions/round-trips.ts";
export type { TestClock } from "./harness/clock.ts";
export type { Installable } from "./install/crds.ts";
export { startOperator } from "./harness/harness.ts";
export { markJobComplete, markJobFailed, markPodReady, markRolledOut, runKubelet } from "./cluster/kubelet.ts";
export type { WaitOptions } from "./cluster/poll.ts";
export type * from "./harness/types.ts";
export { explore } from "./explore/explore.ts";
export { ExplorationError } from "./explore/types.ts";
export type { Check, Exploration, ExploreOptions, Observer, Scenario } from "./explore/types.ts";
