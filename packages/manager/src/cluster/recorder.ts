// Writes the Events that the correlator holds. Recording never throws or waits. What is lost is counted and logged.
import { formatKey, microTime, Notifier, sleep, ThrottledLog, TokenBucket } from "@keelson/api";
import type { Clock, KubeObject, Logger, Permission } from "@keelson/api";
import { Event } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { redactText } from "../observability/redact.ts";
import type { EventRecorder, Metrics, OperatorInfo } from "../runnable/runnable.ts";
import { EventCorrelator, maxPending } from "./correlator.ts";
import type { Series } from "./correlator.ts";

/** What the recorder needs, wherever the operator watches. */
export const eventPermissions: readonly Permission[] = [{ kind: Event, verbs: ["create", "patch"] }];

/** Options of `createRecorder`. */
export interface RecorderOptions {
  readonly client: Client;
  readonly log: Logger;
  readonly clock: Clock;
  readonly metrics: Pick<Metrics, "counter">;
  readonly operator: Pick<OperatorInfo, "name" | "dryRun">;
  /** Names this replica. */
  readonly identity: string;
}

const overallRate = { qps: 20, burst: 100 };
const closeTimeout = 1000;

type Problem = "overflow" | "rate_limit" | "retry" | "refused" | "invalid";

/** Makes a recorder that writes in the background, one request at a time. `close` gives it a second to finish. */
export function createRecorder(options: RecorderOptions): EventRecorder & { close(): Promise<void> } {
  const { client, log, clock, metrics, operator, identity } = options;
  const correlator = new EventCorrelator(clock, (why, { object, reason, note }) => {
    if (why === "overflow")
      report(why, { object, reason }, `An event is dropped: ${maxPending} are waiting to be written`);
    else report(why, { object, reason, note }, "An event gives way to a newer one, since its object has had too many");
  });
  const { pending } = correlator;
  const limiter = new TokenBucket(overallRate, clock);
  const throttledLog = new ThrottledLog(log, clock);
  const changes = new Notifier();
  const closed = new AbortController();
  let writing: Promise<void> | undefined;
  let closing = false;

  /** Each sort of problem is counted, and logged once a minute. */
  function report(problem: Problem, fields: object, message: string): void {
    const help = "Events that were dropped, and writes of Events that failed";
    metrics.counter({ name: "keelson_event_failures_total", help, labelNames: ["reason"] }).inc({ reason: problem });
    const level = problem === "rate_limit" ? "info" : "warn";
    if (!throttledLog.report(level, problem, message, fields)) log.debug(fields, message);
  }

  function record(
    type: string,
    { apiVersion, kind, metadata }: KubeObject,
    givenReason: string,
    message: string,
  ): void {
    const { name, namespace, uid } = metadata;
    const reason = truncate(givenReason || "Unknown", 128);
    const note = truncate(redactText(String(message)), 1024);
    const object = `${kind} ${formatKey(metadata)}`;
    if (operator.dryRun) return log.info({ object, type, reason, note }, "Dry run: an event is not recorded");
    if (!correlator.add({ object, regarding: { apiVersion, kind, name, namespace, uid }, type, reason, note })) return;
    changes.notify();
    writing ??= writeAll();
  }

  async function writeAll(): Promise<void> {
    // Nothing is sent from the caller's stack, and a burst of repeats becomes one write.
    await Promise.resolve();
    while (pending.size > 0 && !closed.signal.aborted) {
      const now = clock.monotonic();
      const next = pending.values().find((series) => series.notBefore <= now || (closing && series.failures === 0));
      if (next) {
        const wait = limiter.reserve();
        if (wait > 0) await sleep(clock, wait, closed.signal);
        if (pending.has(next)) await write(next);
      } else if (closing) break;
      else {
        const ms = Math.min(...pending.values().map((series) => series.notBefore)) - now;
        await changes.wait(undefined, { clock, ms });
      }
    }
    writing = undefined;
  }

  async function write(series: Series): Promise<void> {
    const { count, object, reason } = series;
    correlator.markSending(series);
    try {
      await send(series);
      correlator.markWritten(series, count);
    } catch (error) {
      const fields = { object, reason, err: error };
      const refused = isApiError(error) && error.code < 500 && error.code !== 429;
      if (correlator.markFailed(series, !refused)) {
        if (!closing) report("retry", fields, "An event could not be recorded yet, and is tried again");
        return;
      }
      // The object is going with its namespace, and nobody could read the event.
      if (isApiError(error, "NamespaceNotFound") || /is being terminated/.test(String(error))) return;
      const advice = isApiError(error, "Forbidden")
        ? `. Add permit({ kind: Event, verbs: ["create", "patch"], namespace: "${series.namespace}" })`
        : "";
      report("refused", fields, `An event could not be recorded${advice}`);
    }
  }

  async function send({ name, namespace, regarding, type, reason, note, ...seen }: Series): Promise<void> {
    const call = { signal: closed.signal, timeout: 10_000 };
    const series = seen.count > 1 ? { count: seen.count, lastObservedTime: microTime(seen.last) } : undefined;
    const patch = (): Promise<unknown> => client.patch(Event, { namespace, name }, { merge: { series } }, call);
    try {
      if (seen.written > 0) {
        await patch();
        return;
      }
    } catch (error) {
      // The server keeps an event for an hour.
      if (!isApiError(error, "NotFound")) throw error;
    }
    const reporter = { reportingController: operator.name, reportingInstance: truncate(identity, 128) };
    const eventTime = microTime(seen.first);
    const event = { metadata: { namespace, name }, regarding, type, reason, action: reason, note, eventTime, series };
    try {
      await client.create(Event, { ...event, ...reporter }, call);
    } catch (error) {
      // An earlier attempt landed, and its reply was lost.
      if (!isApiError(error, "AlreadyExists")) throw error;
      if (series) await patch();
    }
  }

  const recorder =
    (type: string): EventRecorder["normal"] =>
    (regarding, reason, message) => {
      try {
        if (!closing) record(type, regarding, reason, message);
      } catch (error) {
        report("invalid", { reason, err: error }, "An event is dropped: it must regard a stored object");
      }
    };

  return {
    normal: recorder("Normal"),
    warning: recorder("Warning"),
    async close() {
      closing = true;
      changes.notify();
      // Real time: a test's clock may stand still.
      const timer = setTimeout(() => closed.abort(), closeTimeout);
      await writing;
      clearTimeout(timer);
      const lost = [...pending].filter(({ written }) => written === 0).length;
      if (lost > 0) log.warn({ events: lost }, "Some events could not be recorded before the stop");
    },
  };
}

/** At most `bytes` of UTF-8, never ending inside a character. */
function truncate(text: string, bytes: number): string {
  const whole = text.toWellFormed();
  if (Buffer.byteLength(whole) <= bytes) return whole;
  return `${whole.slice(0, new TextEncoder().encodeInto(whole, new Uint8Array(bytes - 3)).read)}...`;
}
