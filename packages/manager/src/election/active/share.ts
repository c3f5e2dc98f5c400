import type { KeyShare, KeyWorker } from "../../runnable/runnable.ts";
import { bucketOf, hashOf } from "./buckets.ts";

/** A set of keys: those of some buckets, but for those that another replica is finishing. */
export class Holding {
  readonly buckets: Set<number>;
  /** Hashes. */
  readonly withheld: Set<number>;

  constructor(buckets: Iterable<number> = [], withheld: Iterable<number> = []) {
    this.buckets = new Set(buckets);
    this.withheld = new Set([...withheld].filter((hash) => this.buckets.has(bucketOf(hash))));
  }

  has(key: string): boolean {
    const hash = hashOf(key);
    return this.buckets.has(bucketOf(hash)) && !this.withheld.has(hash);
  }

  isWithin(other: Holding): boolean {
    const excluded = (hash: number): boolean => this.withheld.has(hash) || !this.buckets.has(bucketOf(hash));
    return this.buckets.isSubsetOf(other.buckets) && other.withheld.values().every(excluded);
  }

  and(other: Holding): Holding {
    return new Holding(this.buckets.intersection(other.buckets), this.withheld.union(other.withheld));
  }
}

/** One runnable's part of what its replica holds. It loses a key at once, and gains one when it has caught up. */
export class Share implements KeyShare {
  readonly worker: KeyWorker;
  readonly exclusive: KeyShare["exclusive"];
  readonly release: () => void;
  readonly #ended = new AbortController();
  readonly #onError: (error: unknown) => void;
  #held = new Holding();
  #working = new Holding();
  /** What has been held without a break since the catch-up under way began. */
  #coming: Holding | undefined;

  constructor(
    worker: KeyWorker,
    host: Pick<Share, "exclusive" | "release"> & { onError(this: void, error: unknown): void },
  ) {
    this.worker = worker;
    this.exclusive = host.exclusive;
    this.#onError = host.onError;
    this.release = () => {
      this.#ended.abort();
      host.release();
    };
  }

  get catchingUp(): boolean {
    return this.#coming !== undefined;
  }

  has(key: string): boolean {
    return this.#working.has(key);
  }

  /** Takes in what the replica holds now. */
  update(held: Holding): void {
    this.#held = held;
    this.#coming &&= this.#coming.and(held);
    if (!this.#working.isWithin(held)) {
      this.#working = this.#working.and(held);
      this.worker.onLost();
    }
    if (!this.#coming) this.#gain().catch((error: unknown) => this.#ended.signal.aborted || this.#onError(error));
  }

  async #gain(): Promise<void> {
    const { signal } = this.#ended;
    while (!this.#held.isWithin(this.#working)) {
      this.#coming = this.#held;
      await this.worker.catchUp(signal);
      signal.throwIfAborted();
      const before = this.#working;
      this.#working = this.#coming;
      this.worker.onGained((key) => !before.has(key));
    }
    this.#coming = undefined;
  }
}
