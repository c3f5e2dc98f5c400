import { randomBytes } from "node:crypto";
import { formatKey, microTime, sleep } from "@keelson/api";
import type { Clock, KubeObject, Logger, Permission } from "@keelson/api";
import { Event } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { redactText } from "../observability/redact.ts";
import type { EventRecorder, Metrics, OperatorInfo } from "../runnable/runnable.ts";

/** What the recorder needs, wherever the operator watches. */
export const eventPermissions: readonly Permission[] = [{ kind: Event, verbs: ["create", "patch"] }];

/** Options of `createRecorder`. */
export interface RecorderOptions {
  readonly client: Client;
  readonly log: Logger;
  readonly clock: Clock;
  readonly metrics?: Pick<Metrics, "counter">;
  readonly operator: OperatorInfo;
  /** Names this replica. */
  readonly identity: string;
}

const limits = {
  /** Series that wait to be written, and series and objects that are remembered. */
  pending: 1000,
  remembered: 4096,
  perObject: { burst: 25, every: 60_000 },
  overall: { burst: 100, every: 50 },
  /** The count of a series is written at once the first time, then at intervals that double between these. */
  repeatAfter: { least: 10_000, most: 600_000 },
  attempts: 12,
  retryAfter: 10_000,
  closeWithin: 1000,
};

type Problem = "overflow" | "rate_limit" | "retry" | "refused" | "invalid";

/** Occurrences of one message about one object. */
interface Series {
  readonly key: string;
  /** The same for series that differ only in their message. */
  readonly topic: string;
  readonly object: string;
  readonly name: string;
  readonly namespace: string;
  readonly regarding: Record<"apiVersion" | "kind" | "name" | "uid", string> & { namespace?: string };
  readonly type: string;
  readonly reason: string;
  readonly note: string;
  readonly first: number;
  last: number;
  count: number;
  /** The count that the server has. */
  written: number;
  failures: number;
  interval: number;
  notBefore: number;
}

/** Makes a recorder that writes in the background, one request at a time. `close` gives it a second to finish. */
export function createRecorder(options: RecorderOptions): EventRecorder & { close(): Promise<void> } {
  const { client, log, clock, operator, identity } = options;
  const known = new Map<string, Series>();
  const pending = new Set<Series>();
  /** By topic, the one new message that waits for its object's rate limit. */
  const heldBack = new Map<string, Series>();
  const objectRates = new Map<string, Rate>();
  const overallRate = new Rate(limits.overall);
  const ended = new AbortController();
  let wake = new AbortController();
  let writing: Promise<void> | undefined;
  let closing = false;
  const complainedAt = new Map<Problem, number>();

  /** Each sort of problem is counted, and logged once a minute. */
  function complain(problem: Problem, fields: object, message: string): void {
    const help = "Events that were dropped, and writes of Events that failed";
    options.metrics
      ?.counter({ name: "keelson_event_failures_total", help, labelNames: ["reason"] })
      .inc({ reason: problem });
    const quiet = clock.monotonic() - (complainedAt.get(problem) ?? -Infinity) < 60_000;
    if (!quiet) complainedAt.set(problem, clock.monotonic());
    log[quiet ? "debug" : problem === "rate_limit" ? "info" : "warn"](fields, message);
  }

  function rateOf(object: string): Rate {
    return remember(objectRates, object, objectRates.get(object) ?? new Rate(limits.perObject));
  }

  function record(type: string, regarding: KubeObject, givenReason: string, message: string): void {
    if (closing) return;
    const { apiVersion, kind, metadata } = regarding;
    const { name, namespace, uid } = metadata;
    const reason = cut(givenReason || "Unknown", 128);
    const note = cut(redactText(String(message)), 1024);
    const object = `${kind} ${formatKey(metadata)}`;
    if (operator.dryRun) return log.info({ object, type, reason, note }, "Dry run: an event is not recorded");

    const topic = JSON.stringify([object, uid, type, reason]);
    const key = topic + note;
    const now = clock.now();
    const existing = known.get(key);
    if (existing) Object.assign(existing, { count: existing.count + 1, last: now });
    if (pending.size >= limits.pending && !(existing && pending.has(existing))) {
      return complain(
        "overflow",
        { object, reason },
        `An event is dropped: ${limits.pending} are waiting to be written`,
      );
    }
    const series = remember(
      known,
      key,
      existing ?? {
        key,
        topic,
        object,
        type,
        reason,
        note,
        first: now,
        last: now,
        count: 1,
        written: 0,
        failures: 0,
        interval: 0,
        notBefore: 0,
        name: eventName(name, now),
        namespace: namespace || "default",
        regarding: { apiVersion, kind, name, namespace, uid },
      },
    );
    if (pending.has(series)) return;
    if (series.written === 0) admit(series);
    pending.add(series);
    wake.abort();
    writing ??= writeAll();
  }

  /** Past its object's limit, a new message waits, and takes the place of an older one that is still waiting. */
  function admit(series: Series): void {
    const now = clock.monotonic();
    const older = heldBack.get(series.topic);
    if (older) {
      pending.delete(older);
      known.delete(older.key);
      const { object, reason, note } = older;
      complain(
        "rate_limit",
        { object, reason, note },
        "An event gives way to a newer one, since its object has had too many",
      );
    }
    series.notBefore = older?.notBefore ?? rateOf(series.object).reserve(now);
    if (older || series.notBefore > now) heldBack.set(series.topic, series);
  }

  async function writeAll(): Promise<void> {
    // Nothing is sent from the caller's stack, and a burst of repeats becomes one write.
    await Promise.resolve();
    while (pending.size > 0 && !ended.signal.aborted) {
      const now = clock.monotonic();
      const next = pending.values().find((series) => series.notBefore <= now || (closing && series.failures === 0));
      if (next) {
        const wait = overallRate.reserve(now) - now;
        if (wait > 0) await sleep(clock, wait, ended.signal);
        if (pending.has(next)) await write(next);
      } else if (closing) break;
      else {
        wake = new AbortController();
        await sleep(clock, Math.min(...pending.values().map((series) => series.notBefore)) - now, wake.signal);
      }
    }
    writing = undefined;
  }

  async function write(series: Series): Promise<void> {
    const { count, object, reason } = series;
    if (heldBack.get(series.topic) === series) heldBack.delete(series.topic);
    try {
      await send(series);
      const { least, most } = limits.repeatAfter;
      series.interval = count === 1 ? 0 : Math.min(most, Math.max(least, series.interval * 2));
      Object.assign(series, { written: count, failures: 0, notBefore: clock.monotonic() + series.interval });
      if (series.count === count) pending.delete(series);
    } catch (error) {
      const refused = isApiError(error) && error.code < 500 && error.code !== 429;
      series.notBefore = clock.monotonic() + limits.retryAfter;
      if (!refused && ++series.failures < limits.attempts) {
        if (!closing)
          complain("retry", { object, reason, err: error }, "An event could not be recorded yet, and is tried again");
        return;
      }
      series.failures = 0;
      pending.delete(series);
      // The object is going with its namespace, and nobody could read the event.
      if (isApiError(error, "NamespaceNotFound") || /is being terminated/.test(String(error))) return;
      const advice = isApiError(error, "Forbidden")
        ? `. Add permit({ kind: Event, verbs: ["create", "patch"], namespace: "${series.namespace}" })`
        : "";
      complain("refused", { object, reason, err: error }, `An event could not be recorded${advice}`);
    }
  }

  async function send({ name, namespace, regarding, type, reason, note, ...seen }: Series): Promise<void> {
    const call = { signal: ended.signal, timeout: 10_000 };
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
    const reporter = { reportingController: operator.name, reportingInstance: cut(identity, 128) };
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
        record(type, regarding, reason, message);
      } catch (error) {
        complain("invalid", { reason, err: error }, "An event is dropped: it must regard a stored object");
      }
    };

  return {
    normal: recorder("Normal"),
    warning: recorder("Warning"),
    async close() {
      closing = true;
      wake.abort();
      // Real time: a test's clock may stand still.
      const timer = setTimeout(() => ended.abort(), limits.closeWithin);
      await writing;
      clearTimeout(timer);
      const lost = [...pending].filter(({ written }) => written === 0).length;
      if (lost > 0) log.warn({ events: lost }, "Some events could not be recorded before the stop");
    },
  };
}

/** A token bucket, kept as the time at which it will be full again. */
class Rate {
  readonly #limit: { burst: number; every: number };
  #fullAt = -Infinity;

  constructor(limit: { burst: number; every: number }) {
    this.#limit = limit;
  }

  /** Takes a token, and gives the time from which it may be used. */
  reserve(now: number): number {
    const { burst, every } = this.#limit;
    this.#fullAt = Math.max(this.#fullAt, now) + every;
    return this.#fullAt - burst * every;
  }
}

/** Stores a value as the most recently used, and forgets the least recently used if there are too many. */
function remember<T>(map: Map<string, T>, key: string, value: T): T {
  map.delete(key);
  map.set(key, value);
  if (map.size > limits.remembered) map.delete(map.keys().next().value!);
  return value;
}

/** A DNS subdomain, whatever the object is called. */
function eventName(objectName: string, now: number): string {
  const labels = objectName.toLowerCase().slice(0, 200).split(".");
  const stem = labels.map((label) => label.replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "")).filter(Boolean);
  return [...stem, Math.floor(now).toString(16) + randomBytes(4).toString("hex")].join(".");
}

/** At most `bytes` of UTF-8, never ending inside a character. */
function cut(text: string, bytes: number): string {
  const whole = text.toWellFormed();
  if (Buffer.byteLength(whole) <= bytes) return whole;
  return `${whole.slice(0, new TextEncoder().encodeInto(whole, new Uint8Array(bytes - 3)).read)}...`;
}
