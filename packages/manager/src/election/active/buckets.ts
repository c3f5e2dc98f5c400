// Which bucket a key is in, and which replica is to have each bucket. There is no I/O here.
import { crc32 } from "node:zlib";

/** Up to six replicas get equal shares of it. A bucket's Lease is written only when it moves, so many cost little. */
export const bucketCount = 60;

/** Replicas work together only if they agree on this. */
export const scheme = `${bucketCount}-buckets-crc32`;

/** Of `namespace/name`, whatever the controller, so that all that is done for one object is done on one replica. */
export function hashOf(key: string): number {
  return crc32(key);
}

export function bucketOf(hash: number): number {
  return hash % bucketCount;
}

/** How many of `count` buckets each candidate is to have. */
export function sharesOf(count: number, candidates: readonly string[]): Map<string, number> {
  const { length } = candidates;
  return new Map(candidates.toSorted().map((id, at) => [id, Math.floor(count / length) + Number(at < count % length)]));
}

/**
 * Gives the replica that is to have each bucket, given who has it now. It moves as few as it can, and none away from a
 * replica that is within its share. All replicas that see the same come to the same.
 *
 * `holders` has `undefined` for a free bucket. Those of a replica that is not a candidate are not dealt until they are
 * free, but count towards the shares.
 */
export function deal(holders: readonly (string | undefined)[], candidates: readonly string[]): (string | undefined)[] {
  const room = sharesOf(holders.length, candidates);
  const seat = (id: string | undefined): string | undefined => {
    const left = id === undefined ? 0 : (room.get(id) ?? 0);
    if (left === 0) return undefined;
    room.set(id!, left - 1);
    return id;
  };
  const kept = holders.map(seat);
  return kept.map((id, bucket) =>
    holders[bucket] === undefined ? seat(room.entries().find(([, left]) => left > 0)?.[0]) : id,
  );
}
