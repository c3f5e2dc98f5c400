export { appliedFields } from "./applied.ts";
export { createCache, type CacheOptions, type OwnedCache } from "./cache.ts";
export { defineIndex, matchesQuery } from "./query.ts";
export { accessOf } from "./scope.ts";
export type * from "./types.ts";
export { isAbsentNamespace } from "./absent-namespace.ts";
export { matchesFields } from "./fields.ts";
