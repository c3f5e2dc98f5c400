const longestValue = 200;

/** Keeps text that users choose from making series without end: the first values to come are the ones that have one. */
export class BoundedLabels {
  readonly #limit: number;
  readonly #admitted = new Set<string>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  admits(value: string): boolean {
    if (this.#admitted.has(value)) return true;
    if (this.#admitted.size >= this.#limit || value.length > longestValue) return false;
    this.#admitted.add(value);
    return true;
  }
}
