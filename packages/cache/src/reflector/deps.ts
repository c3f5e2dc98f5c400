import { sleep } from "@keelson/api";
import type { Clock, Logger, Notifier, ThrottledLog } from "@keelson/api";
import type { Client } from "@keelson/client";
import type { Retention } from "../retention/retention.ts";
import type { WatchScope } from "../scope/scope.ts";
import type { WriteOverlay } from "../store/overlay.ts";
import type { Store } from "../store/store.ts";

/** Spreads the requests of many informers over time. */
export interface Pacer {
  /** Calls `work`, which lists, when it is this scope's turn. */
  list<T>(scope: WatchScope, work: () => Promise<T>, signal: AbortSignal): Promise<T>;
  /** Likewise for `work` that lists only names and versions. */
  compare<T>(scope: WatchScope, work: () => Promise<T>, signal: AbortSignal): Promise<T>;
  /** Waits after a failure, in place of `delay`. It never rejects. */
  backOff(scope: WatchScope, forbidden: boolean, delay: number, signal: AbortSignal): Promise<void>;
}

/** Lets every informer list at once, and back off by itself. */
export function unpaced(clock: Clock): Pacer {
  return {
    list: (_scope, work) => work(),
    compare: (_scope, work) => work(),
    backOff: (_scope, _forbidden, delay, signal) => sleep(clock, delay, signal),
  };
}

/** What the parts of one informer work on. */
export interface InformerDeps {
  readonly scope: WatchScope;
  readonly store: Store;
  readonly overlay: WriteOverlay;
  readonly retention: Retention;
  readonly client: Client;
  readonly clock: Clock;
  readonly pacer: Pacer;
  readonly log: Logger | undefined;
  readonly throttledLog: ThrottledLog;
  /** Notified after every list, event and error. */
  readonly notifier: Notifier;
  /** Aborted when the informer stops. */
  readonly stopped: AbortSignal;
}
