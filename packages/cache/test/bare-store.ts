import { systemClock } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { termsOf } from "../src/scope/query.ts";
import { Sharing } from "../src/store/intern.ts";
import { Store } from "../src/store/indexer.ts";
import type { Query } from "../src/types.ts";

/** A store and its indexes, filled by hand. */
export function newStore() {
  const store = new Store(new Sharing(systemClock), () => {});
  return {
    set: (name: string, object?: KubeObject) => store.tell(name, object && { object, live: true }, "1"),
    candidates: (query: Query) => [...store.indexes.candidates(query, termsOf(query), store)!],
    list(query: Query) {
      const found: KubeObject[] = [];
      store.collect(query, termsOf(query), store, found);
      return found.map(({ metadata }) => metadata.name).sort();
    },
  };
}
