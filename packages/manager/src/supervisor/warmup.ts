import { resourceName } from "@keelson/api";
import type { ReadDeclaration } from "@keelson/api";
import type { Informer } from "@keelson/cache";
import type { ConnectedCluster } from "../cluster/cluster.ts";
import type { Fence } from "../runnable/leadership.ts";

/** Keeps a runnable's informers running on every replica, whether or not it runs. */
export class CacheWarmup {
  readonly #cluster: ConnectedCluster;
  readonly #reads: readonly ReadDeclaration[];
  #informers: Informer[] = [];
  #needed: boolean | undefined;
  #pending = new Set<Informer>();

  constructor(cluster: ConnectedCluster, reads: readonly ReadDeclaration[]) {
    this.#cluster = cluster;
    this.#reads = reads.filter(({ cache }) => cache !== "none");
  }

  /** While the runnable's own gates are closed its kinds are not needed, and may well be missing. */
  ensureStarted(needed: boolean): void {
    if (needed === this.#needed) return;
    this.#needed = needed;
    const before = this.#informers;
    this.#informers = [];
    try {
      for (const read of this.#reads) {
        // One namespace's trouble must not keep the replica unready, even if it keeps this runnable waiting.
        this.#informers.push(this.#cluster.cache.watch({ ...read, partial: true, optional: read.optional || !needed }));
      }
    } finally {
      for (const informer of before) informer.release();
    }
  }

  release(): void {
    for (const informer of this.#informers.splice(0)) informer.release();
  }

  /** The needed kinds whose first list is not in. */
  get unsynced(): string[] {
    return this.#needed ? this.#informers.filter(({ synced }) => !synced).map(({ kind }) => resourceName(kind)) : [];
  }

  /** What `waitForCacheSync` is waiting for. */
  get reason(): string {
    const kinds = new Set([...this.#pending].map(({ kind }) => resourceName(kind)));
    const errors = this.#cluster.cache
      .status()
      .flatMap(({ kind, error }) => (error && kinds.has(resourceName(kind)) ? [error.message] : []));
    return [`catching up on ${[...kinds].join(", ")}`, ...new Set(errors)].join(": ");
  }

  /** Resolves once the informers hold everything written before `fence` was acquired. */
  async waitForCacheSync(fence: Fence | undefined, signal: AbortSignal): Promise<void> {
    const informers = this.#reads.map((read) => this.#cluster.cache.watch(read));
    const pending = (this.#pending = new Set(informers));
    try {
      await Promise.all(
        informers.map(async (informer) => {
          await informer.whenSynced(signal);
          if (fence && this.#cluster.firstListedAt(informer.kind) < fence.acquiredAt) await informer.catchUp(signal);
          pending.delete(informer);
        }),
      );
    } finally {
      for (const informer of informers) informer.release();
    }
  }
}
