import { formatKey, helpAt } from "@keelson/api";
import type { Kind, KubeObject, Logger } from "@keelson/api";
import { messageOf, redactText, rewritten } from "@keelson/manager";
import type { Span } from "@keelson/manager";
import { writeIdOf } from "../triggers/own-writes.ts";
import type { ReconcileEnv } from "../types/env.ts";
import { decodeKey, describe } from "../types/keys.ts";
import { WaitingError } from "../types/outcome.ts";
import type { OrphanReport, ReconcileResult, RunReport, StepReport } from "../types/report.ts";
import { StepTimeoutError } from "../types/step.ts";
import type { ReconcileRequest } from "../types/triggers.ts";
import type { ChangedFields } from "./changed-fields.ts";
import type { ReconcileHistory } from "./history.ts";
import type { HotLoopDetector } from "./hot-loop.ts";
import type { ControllerMetrics } from "./metrics.ts";
import type { ReconcileObserver } from "./observer.ts";
import type { Orphans } from "./orphans.ts";
import type { ReconcileTraces } from "./traces.ts";

const mostNotes = 50;
const longestMessage = 1024;
const created = ["(a new object)"];

/** Where the observations of one controller's reconciles end up. */
export interface Sinks {
  readonly metrics: ControllerMetrics;
  readonly history: ReconcileHistory;
  readonly hotLoops: HotLoopDetector;
  readonly orphans: Orphans;
  readonly changedFields?: ChangedFields;
  /** Absent while tracing is off. */
  readonly traces?: ReconcileTraces;
  /** Whether the controller tells how each reconcile ended in a condition. */
  readonly reportsCondition?: boolean;
}

/** The observer of a running operator: it feeds the metrics, the traces, `keelson explain` and the hot-loop detector. */
export class ReportingObserver implements ReconcileObserver {
  /** On the monotonic clock. */
  readonly began: number;
  readonly #startedAt: number;
  readonly #request: ReconcileRequest;
  readonly #log: Logger;
  readonly #env: ReconcileEnv;
  readonly #sinks: Sinks;
  readonly #span: Span | undefined;
  readonly #reads: string[] = [];
  readonly #writes: string[] = [];
  #writtenAt: number[] | undefined;
  #changed: Record<number, readonly string[]> | undefined;
  #steps: { -readonly [Field in keyof StepReport]: StepReport[Field] }[] | undefined;

  constructor(request: ReconcileRequest, log: Logger, env: ReconcileEnv, sinks: Sinks, span?: Span) {
    this.began = env.clock.monotonic();
    this.#startedAt = env.clock.now();
    this.#request = request;
    this.#log = log;
    this.#env = env;
    this.#sinks = sinks;
    this.#span = span;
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
      writtenAt: this.#writtenAt?.slice(),
      changed: this.#changed,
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
    const at = this.#noteWrite(`${verb} ${object}`);
    if (!before && at < mostNotes) (this.#changed ??= {})[at] = created;
    else if (before && at < mostNotes) {
      const fields = this.#sinks.changedFields?.of(this.#request.key, before, after, verb.includes("status"));
      if (fields) (this.#changed ??= {})[at] = fields.map((path) => rewritten(this.#log, path));
    }
    if (operator.dryRun || after.metadata.resourceVersion === before?.metadata.resourceVersion) return;
    this.#span?.wrote(writeIdOf(kind, after));
    const hotLoop = this.#sinks.hotLoops.recordWrite(object, before, after);
    if (!hotLoop) return;
    const message =
      `${name} keeps rewriting ${hotLoop.fields.join(", ")} of ${object}. ` +
      "Either another writer changes these too, or they differ on every run: leave them out, or make them stable";
    this.#sinks.metrics.counts.hotLoops++;
    this.#log.warn({ ...hotLoop, ...helpAt("writefight") }, message);
    events.warning(after, "WriteFight", message);
  }

  deleted(kind: Kind, object: KubeObject): void {
    this.#noteWrite(`delete ${describe(kind, object.metadata)}`);
    if (!this.#env.operator.dryRun) this.#span?.wrote(object.metadata.uid);
  }

  /** Gives its index. */
  #noteWrite(what: string): number {
    note(this.#writes, what);
    const at = this.#writes.length - 1;
    (this.#writtenAt ??= [])[at] = this.#elapsed();
    return at;
  }

  async step<T>(given: string, reads: boolean, work: () => Promise<T>): Promise<T> {
    const name = this.#redact(given);
    const steps = (this.#steps ??= []);
    if (steps.push({ name, reads, at: this.#elapsed(), seconds: 0, result: "running" }) > mostNotes) steps.shift();
    const step = steps.at(-1)!;
    const span = this.#sinks.traces?.step(name, reads);
    let failure: string | undefined;
    try {
      const value = await (span ? span.within(work) : work());
      step.result = "done";
      return value;
    } catch (error) {
      const skipped = error instanceof WaitingError && error.outcome.reason === "DryRun";
      step.result = skipped ? "skipped" : error instanceof StepTimeoutError ? "timeout" : "failed";
      if (span && !skipped) failure = this.#redact(messageOf(error)).slice(0, longestMessage);
      throw error;
    } finally {
      step.seconds = this.#elapsed() - step.at;
      this.#sinks.metrics.observeStep(step);
      span?.end({ "keelson.result": step.result }, failure);
    }
  }

  /** The run's logger knows the Secrets that it has handled. */
  #redact(text: string): string {
    return redactText(rewritten(this.#log, text));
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

  finished(ended: ReconcileResult | undefined, requeueAfter: number | undefined): void {
    const { metrics, history } = this.#sinks;
    if (this.#span) this.#endSpan(this.#span, ended);
    if (ended?.result !== "retry") this.#noteStanding(ended);
    if (!ended) return;
    const report = Object.assign(this.report, ended);
    history.record(this.#request.key, report);
    metrics.observe((this.began - this.#request.since) / 1000, report.seconds);

    const [{ counts }, { result }] = [metrics, ended];
    counts[result]++;
    if (result === "failed" || result === "retry" || requeueAfter !== undefined) counts.retries++;
    if (result === "stalled") counts.terminal++;
    if (result === "failed" || result === "stalled") {
      counts.errors++;
      counts.error++;
    } else if (result === "retry") counts.requeue++;
    else counts[requeueAfter === undefined ? "success" : "requeue_after"]++;
  }

  /** A failure is kept even where a condition should tell of it, since writing that may be what failed. */
  #noteStanding(ended: ReconcileResult | undefined): void {
    const [{ history, reportsCondition }, { key }] = [this.#sinks, this.#request];
    if (!ended || ended.result === "done" || (reportsCondition && ended.result !== "failed")) {
      if (history.unsettled.size > 0) history.unsettled.delete(key);
      return;
    }
    const { result, reason, message } = ended;
    const since = history.unsettled.peek(key)?.since ?? this.#startedAt;
    history.unsettled.set(key, { result, reason, message: message?.slice(0, longestMessage), since });
  }

  #endSpan(span: Span, ended: ReconcileResult | undefined): void {
    const { result = "nothing to do", reason, message = "" } = ended ?? {};
    const queued = (this.began - this.#request.since) / 1000;
    const attributes = { "keelson.result": result, "keelson.reason": reason, "keelson.queued_seconds": queued };
    span.end(attributes, result === "failed" || result === "stalled" ? message.slice(0, longestMessage) : undefined);
  }
}

function note(notes: string[], what: string): void {
  if (notes.length < mostNotes) notes.push(what);
  else notes[mostNotes] = "and more";
}
