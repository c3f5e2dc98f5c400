const concurrentCalls = 16;

/** Lets so many calls run at once, and the rest in order. */
export class Semaphore {
  readonly #queue = new Set<() => void>();
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  async run<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#queue.add(resolve));
    try {
      signal.throwIfAborted();
      return await work();
    } finally {
      const [next] = this.#queue;
      if (next && this.#queue.delete(next)) next();
      else this.#free++;
    }
  }
}

/** Calls `work` for each item, a few at a time, and stops at the first failure. */
export function mapBounded<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const semaphore = new Semaphore(concurrentCalls);
  const failed = new AbortController();
  const attempt = (item: T): Promise<R> =>
    work(item).catch((error: unknown) => {
      failed.abort(error);
      throw error;
    });
  return Promise.all(items.map((item) => semaphore.run(() => attempt(item), failed.signal)));
}
