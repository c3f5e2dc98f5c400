/** Functions to call when something happens. One that is added twice is called twice. */
export class Listeners<Args extends unknown[] = []> {
  readonly #entries = new Set<{ listener: ((...args: Args) => void) | undefined }>();
  /** Kept until the next change, so that a busy `emit` copies nothing. */
  #snapshot: readonly { listener: ((...args: Args) => void) | undefined }[] | undefined;
  readonly #onError: ((error: unknown) => void) | undefined;

  /** With `onError`, a listener that throws keeps nothing from the others. Without it, `emit` throws. */
  constructor(onError?: (error: unknown) => void) {
    this.#onError = onError;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Returns a function that removes the listener. */
  add(listener: (...args: Args) => void): () => void {
    const entry = { listener: listener as typeof listener | undefined };
    this.#entries.add(entry);
    this.#snapshot = undefined;
    return () => {
      entry.listener = undefined;
      this.#entries.delete(entry);
      this.#snapshot = undefined;
    };
  }

  /** Calls them in the order of adding, except those that are added or removed meanwhile. */
  emit(...args: Args): void {
    this.#snapshot ??= [...this.#entries];
    for (const { listener } of this.#snapshot) {
      try {
        listener?.(...args);
      } catch (error) {
        if (!this.#onError) throw error;
        this.#onError(error);
      }
    }
  }
}
