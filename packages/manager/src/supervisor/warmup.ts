import { resourceName } from "@keelson/api";
import type { ReadDeclaration } from "@keelson/api";
import type { Informer } from "@keelson/cache";
import type { Services } from "./context.ts";
import type { Term } from "../election/fence.ts";

/** Holds a runnable's informers on every replica, whether or not it runs. */
export class Warmth {
  readonly #services: Services;
  readonly #reads: readonly ReadDeclaration[];
  #informers: Informer[] = [];
  #needed: boolean | undefined;
  #behind = new Set<Informer>();

  constructor(services: Services, reads: readonly ReadDeclaration[]) {
    this.#services = services;
    this.#reads = reads.filter(({ cache }) => cache !== "none");
  }

  /** While the runnable's own gates are shut its kinds are not needed, and may well be missing. */
  hold(needed: boolean): void {
    if (needed === this.#needed) return;
    this.#needed = needed;
    const before = this.#informers;
    this.#informers = [];
    try {
      for (const read of this.#reads) {
        // One namespace's trouble must not keep the replica unready, even if it keeps this runnable waiting.
        this.#informers.push(
          this.#services.cache.watch({ ...read, partial: true, optional: read.optional || !needed }),
        );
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

  /** What `catchUp` is waiting for. */
  get reason(): string {
    const kinds = new Set([...this.#behind].map(({ kind }) => resourceName(kind)));
    const errors = this.#services.cache
      .status()
      .flatMap(({ kind, error }) => (error && kinds.has(resourceName(kind)) ? [error.message] : []));
    return [`catching up on ${[...kinds].join(", ")}`, ...new Set(errors)].join(": ");
  }

  /** Resolves once the informers hold everything written before `term` began. */
  async catchUp(term: Term | undefined, signal: AbortSignal): Promise<void> {
    const informers = this.#reads.map((read) => this.#services.cache.watch(read));
    const behind = (this.#behind = new Set(informers));
    try {
      await Promise.all(
        informers.map(async (informer) => {
          await informer.whenSynced(signal);
          if (term && this.#services.firstListed(informer.kind) < term.began) await informer.catchUp(signal);
          behind.delete(informer);
        }),
      );
    } finally {
      for (const informer of informers) informer.release();
    }
  }
}
