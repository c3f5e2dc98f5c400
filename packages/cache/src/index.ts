// The informer cache of one cluster: what controller-runtime's pkg/cache and client-go's tools/cache are in Go.
//
// It keeps the declared kinds in memory by list and watch, and tells listeners of each change. Unlike client-go's, it
// shows this process's own writes at once, can prove that it is current, and can keep only the objects that are in use.
//
// Read informer/informer.ts first. Each part imports only those below it:
//
//   namespaces/  A cache on top of the one below, for namespaces that come and go by label. It is loaded only if used.
//   cache.ts     Shares informers between declarations, and counts their users.
//   reader/      Answers get and list: from memory where that is safe, and otherwise from the server.
//   informer/    One scope's informer, which joins the parts below, and the handles that its users hold.
//   reflector/   Lists and watches through faults. Its barrier proves that a store is current.
//   store/       Objects in memory, with their indexes, own writes and listeners. It does no I/O.
//   retention/   Which objects are kept whole, and which only by name and version.
//   scope/       What one list and watch cover, and what a query matches.
//   types.ts     The public interfaces.
//
// An event goes from reflector/reflector.ts to store/store.ts, and then to the listeners.
// A read goes from reader/reader.ts to reader/scope-reader.ts, and then to store/indexer.ts or the server.
// A write's reply goes from the client to cache.ts, and through store/store.ts into store/overlay.ts.
export { createCache, type CacheOptions, type OwnedCache } from "./cache.ts";
export { loadFollowingCache } from "./namespaces/load.ts";
export { memoryReader } from "./reader/memory-reader.ts";
export { isAbsentNamespace } from "./reflector/errors.ts";
export { matchesFields } from "./scope/field-selector.ts";
export { defineIndex, matchesQuery } from "./scope/query.ts";
export { appliedFields } from "./store/applied-fields.ts";
export type * from "./types.ts";
