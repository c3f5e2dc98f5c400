/** Functions to call when something happens. One that is added twice is called twice. */
export class Listeners<Args extends unknown[] = []> {
  /** Replaced on each change, so that `emit` copies nothing. */
  #entries: readonly { listener: ((...args: Args) => void) | undefined }[] = [];
  readonly #onError: ((error: unknown) => void) | undefined;

  /** With `onError`, a listener that throws keeps nothing from the others. Without it, `emit` throws. */
  constructor(onError?: (error: unknown) => void) {
    this.#onError = onError;
  }

  get size(): number {
    return this.#entries.length;
  }

  /** Returns a function that removes the listener. */
  add(listener: (...args: Args) => void): () => void {
    const entry = { listener: listener as typeof listener | undefined };
    this.#entries = [...this.#entries, entry];
    return () => {
      entry.listener = undefined;
      this.#entries = this.#entries.filter((each) => each !== entry);
    };
  }

  /** Calls them in the order of adding, except those that are added or removed meanwhile. */
  emit(...args: Args): void {
    for (const { listener } of this.#entries) {
      try {
        listener?.(...args);
      } catch (error) {
        if (!this.#onError) throw error;
        this.#onError(error);
      }
    }
  }
}
