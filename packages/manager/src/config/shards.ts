import { digest, formatSelector } from "@keelson/api";

/** The label that assigns an object to a shard. */
export const shardLabel = "keelson.dev/shard";

/** What a shard adds to the name of the Lease. The default shard's is the same whichever others there are. */
export function leaseSuffix(selector: string): string {
  const others = /(?<=^|,)keelson\.dev\/shard(?:!=[^,]*| notin \([^)]*\))/;
  const text = formatSelector(formatSelector(selector).replace(others, `!${shardLabel}`));
  return `-${digest(text).slice(0, 10)}`;
}

/** The name that a Lease would have if its operator had no shards. */
export function withoutLeaseSuffix(lease: string): string {
  return lease.replace(/-[\da-f]{10}$/, "");
}

/** The label on the Leases that active replicas take beside the operator's own. */
export const seatLabel = "keelson.dev/lease";

/** Its value: the name of the operator's own Lease, or a digest of one that is too long for a label. */
export function seatLabelValue(lease: string): string {
  return lease.length <= 63 ? lease : digest(lease).slice(0, 20);
}
