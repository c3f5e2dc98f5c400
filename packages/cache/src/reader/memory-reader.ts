import { deepFreeze } from "@keelson/api";
import type { Kind, KubeObject, Placement, ReadDeclaration, ThrottledLog } from "@keelson/api";
import { matchesQuery } from "../scope/query.ts";
import { covers, scopesOf, selects, storageKey } from "../scope/scope.ts";
import { transformObject } from "../store/transform.ts";
import type { Reader } from "../types.ts";
import { DeclaredReader } from "./reader.ts";
import type { ScopeReader } from "./scope-reader.ts";

/** For tests: reads objects that are at hand, with a cache's scopes, transforms and refusals. */
export function memoryReader(
  declarations: readonly ReadDeclaration[],
  placement: Placement,
  objectsOf: (kind: Kind) => readonly KubeObject[],
  log: ThrottledLog,
): Reader {
  const readers = declarations.flatMap((declaration) =>
    scopesOf(declaration, placement).map((scope): Pick<ScopeReader, keyof ScopeReader> => {
      const { kind } = scope;
      const shape = { kind, metadataOnly: false, transform: declaration.transform };
      const visible = (): KubeObject[] =>
        objectsOf(kind)
          .filter((object) => covers(scope, object.metadata) && selects(scope, object) !== false)
          .map((object) => deepFreeze(transformObject(shape, object, log)));
      return {
        scope,
        declaration,
        get: (key) => visible().find(({ metadata }) => storageKey(kind, metadata) === storageKey(kind, key)),
        list: async (query) => visible().filter((object) => matchesQuery(query, object, () => {})),
      };
    }),
  );
  return new DeclaredReader(readers as ScopeReader[], []);
}
