import type { createCache } from "../cache.ts";

/** Gives a `createCache` for the namespaces whose labels match `selector`. Its caches begin to list those at once. */
export async function loadFollowingCache(selector: string): Promise<typeof createCache> {
  const { FollowingCache } = await import("./following-cache.ts");
  return (options) => new FollowingCache(options, selector);
}
