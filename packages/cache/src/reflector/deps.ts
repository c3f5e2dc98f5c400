import type { Clock, Logger, Notifier, ThrottledLog } from "@keelson/api";
import type { Client } from "@keelson/client";
import type { Retention } from "../retention/retention.ts";
import type { WatchScope } from "../scope/scope.ts";
import type { WriteOverlay } from "../store/overlay.ts";
import type { Store } from "../store/store.ts";

/** What the parts of one informer work on. */
export interface InformerDeps {
  readonly scope: WatchScope;
  readonly store: Store;
  readonly overlay: WriteOverlay;
  readonly retention: Retention;
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger | undefined;
  readonly throttledLog: ThrottledLog;
  /** Notified after every list, event and error. */
  readonly notifier: Notifier;
  /** Aborted when the informer stops. */
  readonly stopped: AbortSignal;
}
