/** A promise that knows whether anyone has asked for its result. `await` calls `then` only on a subclass. */
class TrackedPromise<T> extends Promise<T> {
  awaited = false;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.awaited = true;
    return super.then(fulfilled, rejected);
  }

  /** Rejects without counting as an unhandled rejection. */
  rejectHandled(reject: (reason: unknown) => void, reason: unknown): void {
    super.then(undefined, () => {});
    reject(reason);
  }
}

/** The calls that one reconcile has made on its context. A failure that nobody awaited fails the reconcile. */
export class PendingCalls {
  readonly #pending = new Set<Promise<void>>();
  readonly #failures: { readonly error: unknown; readonly promise: TrackedPromise<unknown>; readonly late: boolean }[] =
    [];
  #ended = false;

  get ended(): boolean {
    return this.#ended;
  }

  track<T>(call: Promise<T>): Promise<T> {
    const promise: TrackedPromise<T> = new TrackedPromise((resolve, reject) => {
      const settled: Promise<void> = call.then(
        (value) => {
          this.#pending.delete(settled);
          resolve(value);
        },
        (error: unknown) => {
          this.#pending.delete(settled);
          this.#failures.push({ error, promise, late: this.#ended });
          promise.rejectHandled(reject, error);
        },
      );
      this.#pending.add(settled);
    });
    return promise;
  }

  /** Waits for the calls under way. Gives the errors of those, and of earlier ones that nobody awaited. */
  async end(): Promise<unknown[]> {
    this.#ended = true;
    if (this.#pending.size > 0) await Promise.all(this.#pending);
    return this.#failures.filter(({ promise, late }) => late || !promise.awaited).map(({ error }) => error);
  }
}
