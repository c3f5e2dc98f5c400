import type { RunContext } from "@keelson/manager";
import type { Claims } from "./sharding/claims.ts";
import type { Dependencies } from "./triggers/dependencies.ts";
import type { Fights } from "./observe/hot-loop.ts";
import type { FoundKinds } from "./triggers/dynamic-watches.ts";
import type { Kept } from "./runnables/registry.ts";
import type { ControllerMetrics } from "./observe/metrics.ts";
import type { Orphans } from "./observe/orphans.ts";
import type { Ownership } from "./ownership/ownership.ts";
import type { Handler, Plan, Settings } from "./spec/spec.ts";
import type { Priority } from "./controller/queue.ts";
import type { Recent } from "./util/bounded-map.ts";
import type { Schemas } from "./schema/schemas.ts";
import type { Watches } from "./triggers/watches.ts";

/** Why a key should run. */
export interface Wake {
  readonly cause: string;
  readonly priority: Priority;
  /** Identifies the write behind a change, which does not wake the key that made it. */
  readonly write?: string;
}

/** What the runs of one started controller share. */
export interface Services {
  readonly plan: Plan;
  readonly settings: Settings;
  readonly reconcile: Handler;
  readonly context: RunContext;
  readonly ownership: Ownership;
  readonly watches: Watches;
  readonly foundKinds: FoundKinds;
  readonly schemas: Schemas;
  readonly dependencies: Dependencies;
  /** Absent where objects cannot pass to another process. */
  readonly claims: Claims | undefined;
  readonly kept: Kept;
  readonly fights: Fights;
  readonly orphans: Orphans;
  readonly metrics: ControllerMetrics;
  /** The key that made each recent write. */
  readonly authors: Recent<string>;
  /** For children whose fields do not show it: what was applied, and the version that came of it. */
  readonly applied: Recent<string>;
  /** In a shard, the uid of the object under each key whose children are known to be in the shard too. */
  readonly gathered: Map<string, string>;
  wake(key: string, wake: Wake): void;
}
