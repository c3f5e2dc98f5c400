import { formatKey } from "@keelson/api";
import type { Kind, KubeObject, Logger } from "@keelson/api";
import type { ReconcileEnv } from "../types/env.ts";
import { decodeKey, describe } from "../types/keys.ts";
import type { OrphanReport, ReconcileResult, RunReport, StepReport } from "../types/report.ts";
import type { ReconcileRequest } from "../types/triggers.ts";
import type { ReconcileHistory } from "./history.ts";
import type { HotLoopDetector } from "./hot-loop.ts";
import type { ControllerMetrics } from "./metrics.ts";
import type { ReconcileObserver } from "./observer.ts";
import type { Orphans } from "./orphans.ts";

const mostNotes = 50;

/** Where the observations of one controller's reconciles end up. */
export interface Sinks {
  readonly metrics: ControllerMetrics;
  readonly history: ReconcileHistory;
  readonly hotLoops: HotLoopDetector;
  readonly orphans: Orphans;
}

/** The observer of a running operator: it feeds the metrics, `keelson explain` and the hot-loop detector. */
export class ReportingObserver implements ReconcileObserver {
  /** On the monotonic clock. */
  readonly began: number;
  readonly #startedAt: number;
  readonly #request: ReconcileRequest;
  readonly #log: Logger;
  readonly #env: ReconcileEnv;
  readonly #sinks: Sinks;
  readonly #reads: string[] = [];
  readonly #writes: string[] = [];
  #steps: { -readonly [Field in keyof StepReport]: StepReport[Field] }[] | undefined;

  constructor(request: ReconcileRequest, log: Logger, env: ReconcileEnv, sinks: Sinks) {
    this.began = env.clock.monotonic();
    this.#startedAt = env.clock.now();
    this.#request = request;
    this.#log = log;
    this.#env = env;
    this.#sinks = sinks;
  }

  /** The reconcile so far. */
  get report(): Omit<RunReport, keyof ReconcileResult> {
    const seconds = this.#elapsed();
    return {
      key: formatKey(decodeKey(this.#request.key)),
      cause: this.#request.cause,
      startedAt: new Date(this.#startedAt).toISOString(),
      seconds,
      reads: [...this.#reads],
      writes: [...this.#writes],
      steps: this.#steps?.map((step) => ({
        ...step,
        seconds: step.result === "running" ? seconds - step.at : step.seconds,
      })),
    };
  }

  #elapsed(): number {
    return (this.#env.clock.monotonic() - this.began) / 1000;
  }

  read(what: string): void {
    note(this.#reads, what);
  }

  wrote(verb: string, kind: Kind, before: KubeObject | undefined, after: KubeObject): void {
    const { name, operator, events } = this.#env;
    const object = describe(kind, after.metadata);
    note(this.#writes, `${verb} ${object}`);
    if (operator.dryRun || after.metadata.resourceVersion === before?.metadata.resourceVersion) return;
    const hotLoop = this.#sinks.hotLoops.recordWrite(object, before, after);
    if (!hotLoop) return;
    const message =
      `${name} keeps rewriting ${hotLoop.fields.join(", ")} of ${object}. ` +
      "Either another writer changes these too, or they differ on every run: leave them out, or make them stable";
    this.#sinks.metrics.counts.hotLoops++;
    this.#log.warn(hotLoop, message);
    events.warning(after, "WriteFight", message);
  }

  deleted(kind: Kind, object: KubeObject): void {
    note(this.#writes, `delete ${describe(kind, object.metadata)}`);
  }

  async step<T>(name: string, reads: boolean, work: () => Promise<T>): Promise<T> {
    const steps = (this.#steps ??= []);
    if (steps.push({ name, reads, at: this.#elapsed(), seconds: 0, result: "running" }) > mostNotes) steps.shift();
    const step = steps.at(-1)!;
    let result: StepReport["result"] = "failed";
    try {
      const value = await work();
      result = "done";
      return value;
    } finally {
      step.result = result;
      step.seconds = this.#elapsed() - step.at;
    }
  }

  foundOrphans(orphans: readonly OrphanReport[]): void {
    this.#sinks.orphans.set(this.#request.key, orphans);
  }

  reclaimed(ownerKey: string, object: string): void {
    this.#sinks.orphans.delete(ownerKey, object);
  }

  count(incident: "panics" | "slow" | "timeouts"): void {
    this.#sinks.metrics.counts[incident]++;
  }

  finished(ended: ReconcileResult, requeueAfter: number | undefined): void {
    const { metrics, history } = this.#sinks;
    const report = Object.assign(this.report, ended);
    history.record(this.#request.key, report);
    metrics.observe((this.began - this.#request.since) / 1000, report.seconds);

    const [{ counts }, { result }] = [metrics, ended];
    if (result === "failed" || result === "retry" || requeueAfter !== undefined) counts.retries++;
    if (result === "stalled") counts.terminal++;
    if (result === "failed" || result === "stalled") {
      counts.errors++;
      counts.error++;
    } else if (result === "retry") counts.requeue++;
    else counts[requeueAfter === undefined ? "success" : "requeue_after"]++;
  }
}

function note(notes: string[], what: string): void {
  if (notes.length < mostNotes) notes.push(what);
  else notes[mostNotes] = "and more";
}
