import type { LRUCache } from "lru-cache";
import { resourceName } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { Trigger } from "../types/triggers.ts";
import { lruMap } from "../util/lru.ts";

/** The event of a write that comes later than this many further writes only costs a reconcile. */
const writesRemembered = 10_000;

/** The most events that are deferred for one reconcile. Further ones enqueue the key. */
const mostDeferred = 5000;

/** Identifies the write that left an object at this version. A delete is identified by the object's uid. */
export function writeIdOf(kind: Kind, object: KubeObject): string {
  return `${resourceName(kind)}@${object.metadata.resourceVersion}`;
}

/** A controller's recent writes, so that the event of a write does not enqueue the key that made it. */
export class OwnWrites {
  /** By a child's uid, what its last apply left, where its fields do not show that. */
  readonly applied: LRUCache<string, string> = lruMap(writesRemembered);
  /** The key that made each write. */
  readonly #writers = lruMap<string>(writesRemembered);
  /** An event can arrive before the reply to its write, so only at the end of a reconcile is it known whose it is. */
  readonly #deferred = new Map<string, Trigger[]>();

  record(writeId: string, key: string): void {
    this.#writers.set(writeId, key);
  }

  /** Whether an event is the key's own write, or may be and has been deferred. Either way it is not to be queued. */
  intercept(key: string, trigger: Trigger): boolean {
    if (trigger.writeId === undefined) return false;
    if (this.#writers.peek(trigger.writeId) === key) return true;
    const deferred = this.#deferred.get(key);
    if (!deferred || deferred.length >= mostDeferred) return false;
    deferred.push(trigger);
    return true;
  }

  /** Defers a key's events from now on. The returned function ends that, and gives those that were others' writes. */
  defer(key: string): () => Trigger[] {
    const deferred: Trigger[] = [];
    this.#deferred.set(key, deferred);
    return () => {
      this.#deferred.delete(key);
      return deferred.filter(({ writeId }) => this.#writers.peek(writeId!) !== key);
    };
  }

  /** After a restore of etcd, the versions that these writes got may be given again, to others' writes. */
  clear(): void {
    for (const map of [this.#writers, this.applied]) if (map.size > 0) map.clear();
  }
}
