// A controller's objects, for the live page and the metrics. It reads the caches on request, and changes nothing.
import { findCondition, formatKey, paced } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { ObjectView, RunContext } from "@keelson/manager";
import { observeCensus } from "../observe/census-metrics.ts";
import type { Counted } from "../observe/census-metrics.ts";
import { conditionsIn, summarize, summarizeKey } from "../observe/census.ts";
import type { CensusRules } from "../observe/census.ts";
import { finalizerNames } from "../spec/spec.ts";
import type { Watches } from "../triggers/watches.ts";
import { decodeKey, encodeKey } from "../types/keys.ts";
import type { ChildReport, ObjectDetail } from "../types/report.ts";
import type { Controller } from "./controller.ts";
import { keyReport } from "./inspect.ts";

const mostChildren = 50;
const mostConditions = 32;
const longestMessage = 4096;

/** Shows a controller's objects, and counts them at each scrape until `close` is called. */
export function viewObjects(
  controller: Controller,
  watches: Watches,
  context: RunContext,
): ObjectView & { close(): void } {
  const { spec, ownership, assignment } = controller.deps;
  const { history } = controller.sinks;
  const finalizers = finalizerNames(spec, context.operator);
  const { reports } = spec;
  const rules: CensusRules = {
    condition: reports && (reports.type ?? "Ready"),
    optional: !reports?.type,
    finalizers,
    where: spec.where,
    history,
  };

  /** Gives `undefined` for what it passes over, so that the caller can pause there too. */
  function* counted(withConditions: boolean): Generator<Counted | undefined> {
    if (watches.primary) {
      for (const object of watches.primary.values()) {
        const summary = assignment.owns(encodeKey(object.metadata)) ? summarize(rules, object) : undefined;
        yield summary && { summary, conditions: withConditions ? conditionsIn(object) : [] };
      }
      return;
    }
    const seen = new Set<string>();
    for (const keys of [watches.eachKey(true), [...history.unsettled.keys()]]) {
      for (const key of keys) {
        yield seen.has(key) || !assignment.owns(key)
          ? undefined
          : { summary: summarizeKey(rules, decodeKey(key)), conditions: [] };
        seen.add(key);
      }
    }
  }

  async function childrenOf(id: string, signal: AbortSignal): Promise<Pick<ObjectDetail, "children" | "childCount">> {
    const children: ChildReport[] = [];
    let childCount = 0;
    for (const { informer, read } of watches.all.filter(({ role }) => role === "owns")) {
      await paced(informer.values(), signal, (child) => {
        if (ownership.ownerKeyOf(child) !== id || ++childCount > mostChildren) return;
        children.push({ kind: read.kind.kind, key: formatKey(child.metadata), ready: isReady(child) });
      });
    }
    return { children: children.sort((a, b) => `${a.kind} ${a.key}`.localeCompare(`${b.kind} ${b.key}`)), childCount };
  }

  async function detail(shown: string, signal: AbortSignal): Promise<ObjectDetail | undefined> {
    const find = (id: string): KubeObject | undefined => watches.primary?.get(decodeKey(id));
    const isKnown = (id: string): boolean =>
      find(id) !== undefined || history.all(id).length > 0 || controller.queue.stateOf(id) !== undefined;
    // The name of a key that is no object's may hold a slash.
    const ids = [...(shown.includes("/") ? [shown] : []), encodeKey({ name: shown })];
    const id =
      ids.find(isKnown) ?? (watches.primary ? undefined : watches.eachKey(true).find((key) => ids.includes(key)));
    if (id === undefined || !(assignment.owns(id) || controller.workers.reportOf(id))) return undefined;
    controller.sinks.changedFields?.watch(id);
    const children = await childrenOf(id, signal);
    const object = find(id);
    const conditions = (object ? conditionsIn(object) : []).slice(0, mostConditions);
    return {
      ...keyReport(controller, id),
      ...children,
      runs: history.all(id),
      kind: spec.primary?.kind,
      summary: watches.primary ? object && summarize(rules, object) : summarizeKey(rules, decodeKey(id)),
      conditions: conditions.map(({ type, status, reason, message, lastTransitionTime }) => ({
        type,
        status: String(status),
        reason,
        message: message?.slice(0, longestMessage),
        lastTransitionTime,
      })),
    };
  }

  // A count from half a list would look like objects that have gone.
  const synced = (): boolean => watches.primary?.synced ?? watches.all.every(({ informer }) => informer.synced);
  return {
    kind: spec.primary?.kind,
    each: () => (synced() ? counted(false).map((each) => each?.summary) : []),
    detail,
    close: observeCensus(context, rules.condition, () => (synced() ? counted(true) : undefined)),
  };
}

/** Most kinds have no such condition. */
function isReady(child: KubeObject): boolean | undefined {
  const conditions = conditionsIn(child);
  const condition = findCondition(conditions, "Ready") ?? findCondition(conditions, "Available");
  return condition && condition.status === "True";
}
