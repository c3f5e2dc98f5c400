import { LRUCache } from "lru-cache";

/** A map of the `limit` entries that were last used. Unlike the option `max`, this allocates nothing in advance. */
export function lruMap<Value extends {}>(limit: number): LRUCache<string, Value> {
  return new LRUCache({ maxSize: limit, sizeCalculation: () => 1 });
}
