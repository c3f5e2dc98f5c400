import type { KubeObject } from "@keelson/api";
import type { ControllerMetrics } from "../observe/metrics.ts";
import type { ReconcileState } from "../state/state.ts";
import { WaitingError } from "../types/outcome.ts";

const reportAfter = 30_000;

const reasons = ["Handover", "OutsideSelector"] as const;
type Reason = (typeof reasons)[number];

interface Wait {
  readonly uid: string;
  readonly since: number;
  /** Set once it has been reported. */
  reason?: Reason;
}

/**
 * The objects that wait for another process. The status is that one's to write, so they are reported by other means.
 */
export class ClaimWaits {
  readonly #waits = new Map<string, Wait>();

  constructor(metrics: ControllerMetrics) {
    const help = "Objects that have waited more than 30 s for another process to release or finalize them";
    for (const reason of reasons) {
      const count = (): number => [...this.#waits.values()].filter((each) => each.reason === reason).length;
      metrics.gauge("keelson_claim_waiting_objects", help, count, { reason });
    }
  }

  /** How long an object has waited. The first call begins the wait. */
  age({ queueKey, env: { clock } }: ReconcileState, { metadata: { uid } }: KubeObject): number {
    if (this.#waits.get(queueKey)?.uid !== uid) this.#waits.set(queueKey, { uid, since: clock.monotonic() });
    return clock.monotonic() - this.#waits.get(queueKey)!.since;
  }

  /** Gives the error that ends the reconcile as waiting, and requeues the key after `ms`. */
  wait(state: ReconcileState, object: KubeObject, reason: Reason, message: string, ms: number): WaitingError {
    const age = this.age(state, object);
    const wait = this.#waits.get(state.queueKey)!;
    if (age >= reportAfter && wait.reason !== reason) {
      wait.reason = reason;
      state.log.warn(message);
      state.env.events.warning(object, reason, message);
    }
    state.requeueWithin(ms);
    return new WaitingError(reason, message);
  }

  end(key: string): void {
    this.#waits.delete(key);
  }
}
