import { formatKey } from "@keelson/api";
import type { KubeObject, LabelRequirement, ObjectKey } from "@keelson/api";
import type { Client, ObjectList } from "@keelson/client";
import type { Page, Store } from "../store/store.ts";
import type { Rule, Selection } from "../retention/retention.ts";
import { joinSelectors, listOptionsOf, selects, type WatchScope } from "../scope/scope.ts";

/** A list of whole objects may bring this many bytes that are not kept, and `wasteForEach` more for each object that is. */
const tolerableWaste = 2 * 2 ** 20;
const wasteForEach = 4096;
/** Up to this many objects are fetched one by one, which spares the server a search of the kind. */
const fewObjects = 100;
const concurrentGets = 8;

/** Ends a list of whole objects that mostly brings what nobody wants. */
export class WastefulListError extends Error {}

/** One list of a scope. */
export interface ListRequest {
  readonly client: Client;
  readonly scope: WatchScope;
  readonly signal: AbortSignal;
  readonly pageSize?: number | undefined;
}

/** The server's newest version, by a consistent read. */
export async function serverVersion({ client, scope, signal }: ListRequest): Promise<string> {
  // With a selector the server would search the kind for its one item.
  const options = listOptionsOf({ ...scope, labelSelector: "", fieldSelector: "" });
  for await (const page of client.pages(scope.kind, { ...options, metadataOnly: true, pageSize: 1, signal })) {
    return page.resourceVersion;
  }
  return "";
}

/** The objects of a scope that a selection may want, by namespace and labels. If `abridged`, only what rules judge by. */
export function pagesOf(
  { client, scope, signal, pageSize }: ListRequest,
  { namespace, terms }: Selection = { terms: [] },
  abridged = false,
): AsyncIterable<ObjectList<KubeObject>> {
  // `matchExpressions` cannot compare numbers. Asking only for the key brings more, which the callers filter.
  const matchExpressions = terms.map((term) => (isNumeric(term) ? { key: term.key, operator: "Exists" } : term));
  const labelSelector = joinSelectors([scope.labelSelector, { matchExpressions }]);
  const options = listOptionsOf({ ...scope, namespace: scope.namespace ?? namespace, labelSelector });
  const metadataOnly = abridged || scope.metadataOnly;
  return client.pages(scope.kind, { ...options, metadataOnly, abridged, lean: true, frozen: true, pageSize, signal });
}

/** Every object, whole. Throws `WastefulListError` once the store has left out too many of them. */
export async function* wholePages(request: ListRequest, store: Store): AsyncGenerator<Page> {
  for await (const page of pagesOf(request)) {
    yield page;
    const { kept, wastedBytes } = store.pendingList!;
    if (wastedBytes > tolerableWaste + kept.size * wasteForEach) throw new WastefulListError();
  }
}

/** The metadata of the objects that a store does not need, and then the others, whole and perhaps newer. */
export async function* sparsePages(request: ListRequest, store: Store): AsyncGenerator<Page> {
  const { retention } = store;
  const needed = new Map<Rule | undefined, Map<string, ObjectKey>>();
  let [resourceVersion, total] = ["", 0];
  for await (const page of pagesOf(request, undefined, true)) {
    resourceVersion ||= page.resourceVersion;
    total += page.items.length;
    const items = page.items.filter(({ metadata }) => {
      const rule = retention.ruleFor(metadata);
      if (!rule && !store.isUsed(formatKey(metadata))) return true;
      const keys = needed.get(rule) ?? new Map<string, ObjectKey>();
      needed.set(rule, keys.set(formatKey(metadata), { namespace: metadata.namespace, name: metadata.name }));
      return false;
    });
    yield { items, resourceVersion, leftOut: true };
  }
  for (const [rule, keys] of needed) {
    const selective = rule && (rule.terms.length > 0 || keys.size > total / 4);
    if (selective && keys.size > fewObjects) {
      for await (const { items } of pagesOf(request, rule)) {
        yield { items: items.filter(({ metadata }) => keys.delete(formatKey(metadata))), resourceVersion };
      }
    }
    for await (const items of getEach(request, [...keys.values()])) yield { items, resourceVersion };
  }
}

/** The objects of these names that are still in the scope. */
export async function* getEach(
  { client, scope, signal }: ListRequest,
  keys: ObjectKey[],
): AsyncGenerator<KubeObject[]> {
  while (keys.length > 0) {
    const found = await Promise.all(keys.splice(-concurrentGets).map((key) => client.get(scope.kind, key, { signal })));
    yield found.filter((object): object is KubeObject => object !== undefined && selects(scope, object) === true);
  }
}

function isNumeric({ operator }: LabelRequirement): boolean {
  return operator === "Gt" || operator === "Lt";
}
