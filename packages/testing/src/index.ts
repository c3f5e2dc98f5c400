export { callConversion, callWebhook, type WebhookCall, type WebhookResult } from "./webhooks/call.ts";
export type { TestClock } from "./harness/clock.ts";
export type { Installable } from "./install/crds.ts";
export { startOperator } from "./harness/harness.ts";
export { markJobComplete, markJobFailed, markPodReady, markRolledOut, runKubelet } from "./cluster/kubelet.ts";
export type { WaitOptions } from "./cluster/poll.ts";
export type * from "./harness/types.ts";
export { explore } from "./explore/explore.ts";
export { ExplorationError, type Exploration, type ExploreOptions, type Scenario } from "./explore/types.ts";
