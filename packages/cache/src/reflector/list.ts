import { formatKey, formatSelector } from "@keelson/api";
import type { KubeObject, ObjectKey } from "@keelson/api";
import type { Client, ObjectList } from "@keelson/client";
import type { Mirror, Page } from "../store/store.ts";
import type { Rule, Selection } from "../retention/retention.ts";
import { joinSelectors, selection, selects, type Scope } from "../scope/scope.ts";

/** A list of whole objects may bring this many bytes that are not kept, and `wasteForEach` more for each object that is. */
const tolerableWaste = 2 * 2 ** 20;
const wasteForEach = 4096;
/** Up to this many objects are fetched one by one, which spares the server a search of the kind. */
const fewObjects = 100;
const concurrentGets = 8;

/** Ends a list of whole objects that mostly brings what nobody wants. */
export class Crowded extends Error {}

/** One list of a scope. */
export interface Listing {
  readonly client: Client;
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly pageSize?: number | undefined;
}

/** The objects of a scope that a selection's namespace and labels choose. To `skim` gives only enough to tell what they are. */
export function pagesOf(
  { client, scope, signal, pageSize }: Listing,
  { namespace, terms }: Selection = { terms: [] },
  skim = false,
): AsyncIterable<ObjectList<KubeObject>> {
  const labelSelector = joinSelectors([scope.labelSelector, formatSelector({ matchExpressions: terms })]);
  const options = selection({ ...scope, namespace: scope.namespace ?? namespace, labelSelector });
  const metadataOnly = skim || scope.metadataOnly;
  return client.pages(scope.kind, { ...options, metadataOnly, abridged: skim, lean: true, pageSize, signal });
}

/** Every object, whole. Throws `Crowded` once the mirror has dropped too many of them. */
export async function* wholePages(listing: Listing, mirror: Mirror): AsyncGenerator<Page> {
  for await (const page of pagesOf(listing)) {
    yield page;
    const { kept, wasted } = mirror.draft!;
    if (wasted > tolerableWaste + kept.size * wasteForEach) throw new Crowded();
  }
}

/** The metadata of the objects that a mirror does not need, and then the others, whole and perhaps newer. */
export async function* sparsePages(listing: Listing, mirror: Mirror): AsyncGenerator<Page> {
  const needed = new Map<Rule | undefined, Map<string, ObjectKey>>();
  let [resourceVersion, total] = ["", 0];
  for await (const page of pagesOf(listing, undefined, true)) {
    resourceVersion ||= page.resourceVersion;
    total += page.items.length;
    const items = page.items.filter(({ metadata }) => {
      const rule = mirror.retention.ruleFor(metadata);
      if (!rule && !mirror.isUsed(formatKey(metadata))) return true;
      const keys = needed.get(rule) ?? new Map<string, ObjectKey>();
      needed.set(rule, keys.set(formatKey(metadata), { namespace: metadata.namespace, name: metadata.name }));
      return false;
    });
    yield { items, resourceVersion, omitted: true };
  }
  for (const [rule, keys] of needed) {
    const selective = rule && (rule.terms.length > 0 || keys.size > total / 4);
    if (selective && keys.size > fewObjects) {
      for await (const { items } of pagesOf(listing, rule)) {
        yield { items: items.filter(({ metadata }) => keys.delete(formatKey(metadata))), resourceVersion };
      }
    }
    for await (const items of eachOf(listing, [...keys.values()])) yield { items, resourceVersion };
  }
}

/** The objects of these names that are still in the scope. */
export async function* eachOf({ client, scope, signal }: Listing, keys: ObjectKey[]): AsyncGenerator<KubeObject[]> {
  while (keys.length > 0) {
    const found = await Promise.all(keys.splice(-concurrentGets).map((key) => client.get(scope.kind, key, { signal })));
    yield found.filter((object): object is KubeObject => object !== undefined && selects(scope, object) === true);
  }
}
