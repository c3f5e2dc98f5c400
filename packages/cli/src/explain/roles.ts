// Which replicas are at work. The live page uses this too, so it imports only types.
import type { Inspection } from "@keelson/manager";

/** An active replica reconciles its share of the objects, and leaves the rest of the work to the leader. */
export function roleOf({ leading, buckets }: Inspection): "leader" | "active" | "standby" {
  return leading ? "leader" : buckets ? "active" : "standby";
}

/** Those that work. Without any, the standbys can at least say what they wait for. */
export function atWork<T extends Inspection>(replicas: readonly T[]): T[] {
  const working = replicas.filter((each) => roleOf(each) !== "standby");
  return working.length > 0 ? working : [...replicas];
}
