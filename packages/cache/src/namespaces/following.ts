import type { Placement, ReadDeclaration } from "@keelson/api";
import type { InformerCache } from "../cache.ts";
import type { NamespaceSelection } from "./selection.ts";

/** What handles and readers need in order to follow the selected namespaces. */
export interface Following {
  /** Has the informers, each confined to one namespace. */
  readonly cache: InformerCache;
  readonly selection: NamespaceSelection;
  readonly placement: Placement;
}

/** Whether a declaration holds wherever the operator watches. */
export function follows({ kind, namespace }: ReadDeclaration): boolean {
  return kind.scope === "Namespaced" && !namespace;
}
