import { paced, parseSelector } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { Informer } from "@keelson/cache";
import { shardLabel } from "@keelson/manager";
import type { RunContext } from "@keelson/manager";
import { describe, encodeKey } from "../types/keys.ts";

/**
 * In the default shard, reports each of our objects whose label names no shard, until the controller stops. Gives a
 * function to call when keys have come or gone.
 */
export function reportUnknownShards(
  context: RunContext,
  primary: Informer,
  owns: (key: string) => boolean,
): (() => void) | undefined {
  const { operator, metrics, log, events, signal, name: controller } = context;
  const terms = parseSelector(operator.watchLabelSelector ?? "");
  const shards = terms.find(({ key, operator }) => key === shardLabel && operator === "NotIn")?.values;
  if (!shards || signal.aborted) return undefined;

  const help = "Objects that the default shard serves because their label names no shard";
  const gauge = metrics.gauge({ name: "keelson_unknown_shard_objects", help, labelNames: ["controller"] });
  /** The label's value, by uid. */
  const reported = new Map<string, string>();
  const check = (object: KubeObject, present = true): void => {
    const { uid, labels } = object.metadata;
    const value = present && owns(encodeKey(object.metadata)) ? labels?.[shardLabel] : undefined;
    if (value === reported.get(uid)) return;
    if (value === undefined) reported.delete(uid);
    else {
      reported.set(uid, value);
      const message =
        `${describe(primary.kind, object.metadata)} has the label ${shardLabel}=${value}, which names no shard, ` +
        `so the default Deployment serves it. Remove the label, or set it to one of ${shards.join(", ")}`;
      log.warn(message);
      events.warning(object, "UnknownShard", message);
    }
    gauge.set({ controller }, reported.size);
  };
  gauge.set({ controller }, 0);
  const unsubscribe = primary.subscribe(({ old, object }) => check((object ?? old)!, object !== undefined));
  signal.addEventListener("abort", () => {
    unsubscribe();
    gauge.remove({ controller });
  });
  const checkAll = (): void =>
    void paced(primary.values(), signal, check).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  checkAll();
  return checkAll;
}
