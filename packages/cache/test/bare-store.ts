import { systemClock } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { termsOf } from "../src/scope/query.ts";
import { Interner } from "../src/store/intern.ts";
import { Indexer } from "../src/store/indexer.ts";
import type { Query } from "../src/types.ts";

/** A store and its indexes, filled by hand. */
export function newStore() {
  const store = new Indexer(new Interner(systemClock), () => {});
  return {
    set: (name: string, object?: KubeObject) => store.observe(name, object && { object, live: true }, "1"),
    candidates: (query: Query) => [...store.indexes.candidates(query, termsOf(query), store)!],
    list(query: Query) {
      const found: KubeObject[] = [];
      store.collect(query, termsOf(query), store, found);
      return found.map(({ metadata }) => metadata.name).sort();
    },
  };
}
