import type { KubeObject } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import { Blocked } from "../types/outcome.ts";
import type { Run } from "../state/state.ts";

const reportAfter = 30_000;

const reasons = ["Handover", "OutsideSelector"] as const;

interface Wait {
  readonly uid: string;
  readonly since: number;
  /** Set once it has been reported. */
  reason?: (typeof reasons)[number];
}

/** The objects that wait for another process. The status is that one's to write, so they are reported by other means. */
export class ClaimWaits {
  readonly #context: RunContext;
  readonly #waits = new Map<string, Wait>();
  readonly close: () => void;

  constructor(context: RunContext) {
    const { metrics, name: controller } = context;
    this.#context = context;
    const gauge = metrics.gauge({
      name: "keelson_claim_waiting_objects",
      help: "Objects that have waited more than 30 s for another process to release or finalize them",
      labelNames: ["controller", "reason"],
    });
    const stop = metrics.onScrape(() => {
      const waits = [...this.#waits.values()];
      for (const reason of reasons)
        gauge.set({ controller, reason }, waits.filter((each) => each.reason === reason).length);
    });
    this.close = () => {
      stop();
      for (const reason of reasons) gauge.remove({ controller, reason });
    };
  }

  /** How long an object has waited. The first call begins the wait. */
  age(run: Run, object: KubeObject): number {
    const { since } = this.#of(run, object);
    return this.#context.clock.monotonic() - since;
  }

  /** Gives the error that ends the run as waiting, and has the key run again after `ms`. */
  wait(run: Run, object: KubeObject, reason: (typeof reasons)[number], message: string, ms: number): Blocked {
    const wait = this.#of(run, object);
    if (this.age(run, object) >= reportAfter && wait.reason !== reason) {
      wait.reason = reason;
      run.log.warn(message);
      this.#context.events.warning(object, reason, message);
    }
    run.requeueWithin(ms);
    return new Blocked(reason, message);
  }

  end(key: string): void {
    this.#waits.delete(key);
  }

  #of({ id }: Run, { metadata: { uid } }: KubeObject): Wait {
    if (this.#waits.get(id)?.uid !== uid) this.#waits.set(id, { uid, since: this.#context.clock.monotonic() });
    return this.#waits.get(id)!;
  }
}
