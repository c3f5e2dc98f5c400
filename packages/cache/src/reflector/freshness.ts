import { formatKey, paced } from "@keelson/api";
import type { ObjectKey } from "@keelson/api";
import { listOptionsOf, passesFilter } from "../scope/scope.ts";
import { isAtLeast, isOrdered } from "../store/versions.ts";
import type { InformerDeps } from "./deps.ts";
import { serverVersion } from "./list.ts";

/** Up to this many objects, listing them all costs about as much as asking for the version alone. */
const smallStore = 200;
const pageSize = 1000;
/** A watch that is behind and brings nothing for this long is stuck. */
const progressTimeout = 3000;

/**
 * Waits until the watch has brought everything written before this call, and advances the store. Gives false if only a
 * new list can do that: the watch is stuck, versions have no order, or the server has gone back in time.
 *
 * A quiet kind's watch never reaches the server's newest version, and no bookmark can be asked for. So this lists names
 * and versions, and waits until the store has exactly those or has moved past the list.
 */
export async function waitUntilFresh(deps: InformerDeps, signal: AbortSignal): Promise<boolean> {
  const { scope, store, overlay, client, clock, notifier } = deps;
  const sequence = overlay.nextSequence();
  const start = store.version ?? "";
  const followsStart = (version: string): boolean => isOrdered(version) && isAtLeast(version, start);
  const advance = (version: string): true => {
    signal.throwIfAborted();
    store.advanceTo(version, sequence);
    return true;
  };
  if (store.size > smallStore) {
    const newest = await serverVersion({ client, scope, signal });
    if (!followsStart(newest)) return false;
    if (isAtLeast(store.version, newest)) return advance(newest);
  }

  // An object that agrees with the list once does so until the watch has passed the list.
  const differing = new Map<string, ObjectKey & { readonly resourceVersion: string }>();
  let [version, count] = ["", 0];
  const options = { ...listOptionsOf(scope), metadataOnly: true, lean: true, abridged: true, pageSize, signal };
  for await (const page of client.pages(scope.kind, options)) {
    version = page.resourceVersion;
    if (!followsStart(version)) return false;
    if (isAtLeast(store.version, version)) return advance(version);
    for (const { metadata } of page.items.filter((item) => passesFilter(scope, item))) {
      const { namespace, name, resourceVersion } = metadata;
      count++;
      if (store.versionOf(metadata) === resourceVersion) continue;
      differing.set(formatKey(metadata), { namespace, name, resourceVersion });
    }
  }

  const compare = (key: string): void => {
    const wanted = differing.get(key);
    if (wanted && store.versionOf(wanted) === wanted.resourceVersion) differing.delete(key);
  };
  // A store that has every listed object, and as many as were listed, has no others.
  const done = (): boolean => (differing.size === 0 && store.size === count) || isAtLeast(store.version, version);
  const unsubscribe = store.subscribe(({ old, object }) => compare(formatKey((object ?? old)!.metadata)));
  try {
    await paced(differing.keys(), signal, compare);
    while (!done()) {
      const before = store.version;
      let late = false;
      const cancel = clock.after(progressTimeout, () => {
        late = true;
        notifier.notify();
      });
      await notifier.until(() => late || done(), signal).finally(cancel);
      if (late && store.version === before) return false;
    }
    // In the same turn as the last comparison, so that no event comes between.
    return advance(version);
  } finally {
    unsubscribe();
  }
}
