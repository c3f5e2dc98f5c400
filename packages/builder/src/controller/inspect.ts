// What a running controller tells the metrics, healthz, the test harness and `keelson explain`. It changes nothing.
import { formatKey } from "@keelson/api";
import type { Subject } from "@keelson/manager";
import type { Load } from "../observe/metrics.ts";
import { hasFixedKeys } from "../spec/spec.ts";
import type { Watches } from "../triggers/watches.ts";
import { decodeKey, encodeKey } from "../types/keys.ts";
import type { ControllerReport, ObjectReport } from "../types/report.ts";
import type { Controller } from "./controller.ts";

const mostActive = 50;

export function loadOf({ queue, workers, deps }: Controller): Load {
  return { ...queue.counts, ...workers.counts, workers: deps.settings.workers, ages: workers.ages };
}

/** An abandoned reconcile that has been reported is waited for no longer, nor are the keys that it keeps waiting. */
export function isBusy({ queue, workers }: Controller): boolean {
  return workers.busy || (workers.hasRoom && queue.ready > 0);
}

/** Why the controller cannot work until the process is restarted, if that is so. */
export function whyStuck({ workers, deps: { spec } }: Controller): string | undefined {
  const { stuck } = workers.counts;
  const needed = Math.min(workers.limit, hasFixedKeys(spec) ? new Set(spec.keys.map(encodeKey)).size : Infinity);
  if (stuck === 0 || stuck < needed) return undefined;
  const keys = workers.reports.slice(0, 5).map(({ key }) => key);
  return `it can run nothing, since runs that ignore their timeout go on for ${keys.join(", ")}${stuck > 5 ? " and more" : ""}`;
}

export function controllerReport({ queue, workers, rateLimiter, deps, sinks }: Controller): ControllerReport {
  const { running, delayed } = queue.counts;
  const active = workers.reports;
  const counts = { workers: deps.settings.workers, running, queued: queue.ready, delayed };
  return {
    type: "controller",
    ...counts,
    active: active.slice(0, mostActive),
    slow: active.filter(({ state }) => state !== "running"),
    failing: rateLimiter
      .failing()
      .take(mostActive)
      .map((id) => formatKey(decodeKey(id)))
      .toArray(),
    fights: sinks.hotLoops.reports,
    orphans: sinks.orphans.reports,
    runs: [...sinks.history.latest],
  };
}

/** What the controller knows of the object that `keelson explain` asks about, if anything. */
export function objectReport(controller: Controller, watches: Watches, subject: Subject): ObjectReport | undefined {
  const { workers } = controller;
  const { history, orphans } = controller.sinks;
  const { primary, name: ownName } = controller.deps.spec;
  const [name, ...group] = subject.kind.toLowerCase().split(".");
  const matches = primary
    ? [primary.kind.toLowerCase(), primary.plural].includes(name!) && [primary.group, ""].includes(group.join("."))
    : subject.kind === ownName;
  if (!matches) return undefined;
  const isKnown = (key: string): unknown =>
    workers.reportOf(key) ||
    (controller.deps.assignment.owns(key) &&
      (history.of(key).length + orphans.of(key).length > 0 || watches.primary?.get(decodeKey(key))));
  const id = [watches.keyOf(subject), encodeKey({ name: subject.name })].find(isKnown);
  return id === undefined ? undefined : keyReport(controller, id);
}

/** What the controller knows of one of its keys. */
export function keyReport({ env, queue, workers, rateLimiter, sinks }: Controller, id: string): ObjectReport {
  const { history, orphans } = sinks;
  const state = queue.stateOf(id) ?? "on a change";
  return {
    type: "object",
    key: formatKey(decodeKey(id)),
    next: typeof state === "number" ? new Date(env.clock.now() + state).toISOString() : state,
    failures: rateLimiter.failures(id),
    active: workers.reportOf(id),
    orphans: orphans.of(id),
    runs: history.of(id),
  };
}
