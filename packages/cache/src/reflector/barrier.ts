import { compareVersions, formatKey } from "@keelson/api";
import type { Clock, ObjectKey } from "@keelson/api";
import type { Client } from "@keelson/client";
import type { Mirror } from "../store/store.ts";
import { passes, selection, type Scope } from "../scope/scope.ts";
import { paced, reached, type Conditions } from "../waiting.ts";

/** Up to this many objects, listing them all costs about as much as asking for the version alone. */
const smallStore = 200;
const pageSize = 1000;
/** A watch that owes changes and brings none for this long is given up on. */
const patience = 3000;

/** What is needed to compare a mirror with the server. */
export interface Subject {
  readonly scope: Scope;
  readonly mirror: Mirror;
  readonly client: Client;
  readonly clock: Clock;
  /** Checked after every event. */
  readonly conditions: Conditions;
}

/** How a list compares with a mirror. An object that agrees once does so until the watch has passed the list. */
interface Listed {
  count: number;
  readonly differing: Map<string, ObjectKey & { readonly resourceVersion: string }>;
}

/** The server's newest version, by a consistent read. */
export async function serverVersion({ scope, client }: Subject, signal: AbortSignal): Promise<string> {
  // With a selector the server would search the kind for its one item.
  const options = selection({ ...scope, labelSelector: "", fieldSelector: "" });
  for await (const page of client.pages(scope.kind, { ...options, metadataOnly: true, pageSize: 1, signal })) {
    return page.resourceVersion;
  }
  return "";
}

/**
 * Waits until the watch has brought everything written before this call, and tells the mirror so. Gives false if only a
 * new list can do that: the watch is stuck, versions have no order, or the server has gone back in time.
 *
 * A quiet kind's watch never reaches the server's newest version, and no bookmark can be asked for. So this lists names
 * and versions, and waits until the store has exactly those or has moved past the list.
 */
export async function verify(subject: Subject, signal: AbortSignal): Promise<boolean> {
  const { scope, mirror, client } = subject;
  const moment = mirror.store.now();
  const start = mirror.version ?? "";
  const confirm = (version: string): true => {
    signal.throwIfAborted();
    mirror.confirm(version, moment);
    return true;
  };
  if (mirror.size > smallStore) {
    const newest = await serverVersion(subject, signal);
    if (!follows(newest, start)) return false;
    if (reached(mirror.version, newest)) return confirm(newest);
  }
  const listed: Listed = { count: 0, differing: new Map() };
  let version = "";
  const options = { ...selection(scope), metadataOnly: true, lean: true, abridged: true, pageSize, signal };
  for await (const page of client.pages(scope.kind, options)) {
    version = page.resourceVersion;
    if (!follows(version, start)) return false;
    if (reached(mirror.version, version)) return confirm(version);
    for (const { metadata } of page.items.filter((item) => passes(scope, item))) {
      const { namespace, name, resourceVersion } = metadata;
      listed.count++;
      if (mirror.versionOf(metadata) === resourceVersion) continue;
      listed.differing.set(formatKey(metadata), { namespace, name, resourceVersion });
    }
  }
  return converge(subject, listed, version, signal, confirm);
}

function follows(version: string, earlier: string): boolean {
  return compareVersions(version, "1") !== undefined && reached(version, earlier);
}

async function converge(
  { mirror, clock, conditions }: Subject,
  { count, differing }: Listed,
  version: string,
  signal: AbortSignal,
  confirm: (version: string) => true,
): Promise<boolean> {
  const compare = (key: string): void => {
    const wanted = differing.get(key);
    if (wanted && mirror.versionOf(wanted) === wanted.resourceVersion) differing.delete(key);
  };
  // A mirror that has every listed object, and as many as were listed, has no others.
  const done = (): boolean => (differing.size === 0 && mirror.size === count) || reached(mirror.version, version);
  const unsubscribe = mirror.subscribe(({ old, object }) => compare(formatKey((object ?? old)!.metadata)));
  try {
    await paced(differing.keys(), signal, compare);
    while (!done()) {
      const before = mirror.version;
      let late = false;
      const cancel = clock.after(patience, () => {
        late = true;
        conditions.check();
      });
      await conditions.until(() => late || done(), signal).finally(cancel);
      if (late && mirror.version === before) return false;
    }
    // In the same turn as the last comparison, so that no event comes between.
    return confirm(version);
  } finally {
    unsubscribe();
  }
}
