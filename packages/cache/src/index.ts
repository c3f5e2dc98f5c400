export { appliedFields } from "./store/applied-fields.ts";
export { createCache, type CacheOptions, type OwnedCache } from "./cache.ts";
export { defineIndex, matchesQuery } from "./scope/query.ts";
export { accessOf } from "./scope/scope.ts";
export type * from "./types.ts";
export { isAbsentNamespace } from "./absent-namespace.ts";
export { matchesFields } from "./scope/field-selector.ts";
