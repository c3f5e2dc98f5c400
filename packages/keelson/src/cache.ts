// What the package exports only for those above it is left out.
export { createCache, defineIndex } from "@keelson/cache";
export type {
  Cache,
  CacheOptions,
  Change,
  Index,
  Informer,
  InformerStatus,
  OwnedCache,
  Query,
  Reader,
  SelectedNamespaces,
} from "@keelson/cache";
