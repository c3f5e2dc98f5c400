export { callConversion, callWebhook, type WebhookCall, type WebhookResult } from "./webhooks/call.ts";
export type { TestClock } from "./clock.ts";
export type { Installable } from "./crds.ts";
export { startOperator } from "./harness.ts";
export { markJobComplete, markJobFailed, markPodReady, markRolledOut, runKubelet } from "./kubelet.ts";
export type { WaitOptions } from "./poll.ts";
export type * from "./types.ts";
export { explore } from "./explore/explore.ts";
export { ExplorationError, type Exploration, type ExploreOptions, type Scenario } from "./explore/types.ts";
