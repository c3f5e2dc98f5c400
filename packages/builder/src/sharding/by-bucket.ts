// A controller's side of `--active-active`. The manager says which keys this replica has, and this acts on that.
import type { KeyShare, RunContext } from "@keelson/manager";
import type { DynamicWatches } from "../triggers/dynamic-watches.ts";
import type { Watches } from "../triggers/watches.ts";
import { lruMap } from "../util/lru.ts";
import type { KeyAssignment } from "./assignment.ts";
import type { Claims } from "./claims.ts";

/** A change this recent may have come while nobody had its key. A dead replica's keys wait for its Lease to expire. */
const recent = 60_000;
const mostRecent = 10_000;

/** What the assignment needs of its controller. */
interface BucketWorker {
  readonly controller: {
    readonly workers: Keyed;
    readonly deps: { readonly runnables: Keyed };
    dropLost(): Promise<void>;
  };
  readonly watches: Watches;
  readonly dynamic: DynamicWatches;
  readonly claims: Claims | undefined;
  /** Called when keys have come or gone. */
  readonly onMoved: (() => void) | undefined;
}

interface Keyed {
  keys(): Iterable<string>;
}

/** Narrows an assignment to the keys of this replica's buckets. It owns none until `start`. */
export function assignByBucket(
  inner: KeyAssignment,
  { shareKeys, clock, name: controllerName }: RunContext,
): KeyAssignment & Pick<KeyShare, "exclusive"> & { start(worker: BucketWorker): void } {
  /** When each of the others' keys last changed. */
  const changedAt = lruMap<number>(mostRecent);
  let share: KeyShare | undefined;

  return {
    ...inner,
    owns: (key) => share !== undefined && share.has(key) && inner.owns(key),
    passedOver(key, { priority }) {
      if (priority === "normal") changedAt.set(key, clock.monotonic());
    },
    exclusive: (name, owner) => share!.exclusive(`${controllerName}/${name}`, owner),
    start({ controller, watches, dynamic, claims, onMoved }) {
      const cause = "its bucket came to this replica";
      share = shareKeys!({
        // Versions have an order only within a kind, and a child that is not yet seen would be made again.
        async catchUp(signal) {
          dynamic.readLiveUntilCaughtUp();
          const caches = [...watches.all.map(({ informer }) => informer), ...(claims ? [claims] : [])];
          await Promise.all(caches.map((each) => each.catchUp(signal)));
        },
        onLost() {
          void controller.dropLost();
          onMoved?.();
        },
        busyKeys: () => [...controller.workers.keys(), ...controller.deps.runnables.keys()],
        onGained(isNew) {
          // Latest first, and ahead of the backlog.
          const since = clock.monotonic() - recent;
          const changed = [...changedAt].flatMap(([key, at]) =>
            at > since && isNew(key) && share!.has(key) ? [key] : [],
          );
          for (const key of changed) changedAt.delete(key);
          void watches.enqueueEach(changed, { cause, priority: "normal" });
          const queued = new Set(changed);
          const all = [watches.keysAtStart(), inner.keys()].values().flatMap((keys) => keys);
          const backlog = all.map((key) => (isNew(key) && !queued.has(key) ? key : undefined));
          void watches.enqueueEach(backlog, { cause, priority: "low" });
          onMoved?.();
        },
      });
    },
  };
}
