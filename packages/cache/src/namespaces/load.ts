import type { CacheOptions, OwnedCache } from "../cache.ts";

/** Makes a cache that watches the namespaces whose labels match `selector`. It begins to list those at once. */
export async function createFollowingCache(options: CacheOptions, selector: string): Promise<OwnedCache> {
  const { FollowingCache } = await import("./following-cache.ts");
  return new FollowingCache(options, selector);
}
