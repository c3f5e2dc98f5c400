import { compareVersions, formatKey } from "../../api/src/index.ts";
import type { Clock } from "../../api/src/index.ts";
import type { Client } from "../../client/src/index.ts";
import type { Mirror } from "./mirror.ts";
import { passes, selection, type Scope } from "./scope.ts";
import { paced, reached, type Conditions } from "./waiting.ts";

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
  if (mirror.store.told.size > smallStore) {
    const newest = await serverVersion(subject, signal);
    if (!follows(newest, start)) return false;
    if (reached(mirror.version, newest)) return confirm(newest);
  }
  const listed = new Map<string, string>();
  let version = "";
  const options = { ...selection(scope), metadataOnly: true, lean: true, pageSize, signal };
  for await (const page of client.pages(scope.kind, options)) {
    version = page.resourceVersion;
    if (!follows(version, start)) return false;
    if (reached(mirror.version, version)) return confirm(version);
    for (const { metadata } of page.items.filter((item) => passes(scope, item)))
      listed.set(formatKey(metadata), metadata.resourceVersion);
  }
  return converge(subject, listed, version, signal, confirm);
}

function follows(version: string, earlier: string): boolean {
  return compareVersions(version, "1") !== undefined && reached(version, earlier);
}

async function converge(
  { mirror, clock, conditions }: Subject,
  listed: ReadonlyMap<string, string>,
  version: string,
  signal: AbortSignal,
  confirm: (version: string) => true,
): Promise<boolean> {
  const { told } = mirror.store;
  const differing = new Set<string>();
  const compare = (key: string): void => {
    if (told.get(key)?.object.metadata.resourceVersion === listed.get(key)) differing.delete(key);
    else differing.add(key);
  };
  const done = (): boolean => differing.size === 0 || reached(mirror.version, version);
  const unsubscribe = mirror.subscribe(({ old, object }) => compare(formatKey((object ?? old)!.metadata)));
  try {
    await paced(listed.keys(), signal, compare);
    await paced(told.keys(), signal, compare);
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
