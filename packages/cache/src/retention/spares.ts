/** Objects that nobody has asked for are kept up to this size in all, so that a small kind is served from memory. */
const defaultUnusedBudget = 2 ** 20;
/** Objects that were read or written by name are kept up to this. */
const usedBudget = 16 * 2 ** 20;

/** Accounts for the objects that a store keeps although no rule wants them, least recently used first. */
export class Spares {
  readonly #entries = new Map<string, { readonly size: number; readonly used: boolean }>();
  readonly #unusedBudget: number;
  #total = 0;

  constructor(unusedBudget: number = defaultUnusedBudget) {
    this.#unusedBudget = unusedBudget;
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  /** Whether a spare object has been used, or `undefined` if it is not one. */
  isUsed(key: string): boolean | undefined {
    return this.#entries.get(key)?.used;
  }

  /** Records an object's new size. Gives false, and forgets it, if it is unused and there is no room. */
  tryAdd(key: string, size: number, used: boolean): boolean {
    const total = this.#total - (this.#entries.get(key)?.size ?? 0) + size;
    if (!used && total > this.#unusedBudget) {
      this.delete(key);
      return false;
    }
    this.#entries.set(key, { size, used });
    this.#total = total;
    return true;
  }

  /** Notes a read. */
  markUsed(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    this.#entries.set(key, entry.used ? entry : { ...entry, used: true });
  }

  delete(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    this.#total -= entry.size;
  }

  /** Forgets, and gives, the objects that are over the budget. */
  *takeOverflow(): Generator<string> {
    for (const key of this.#entries.keys()) {
      if (this.#total <= usedBudget) return;
      this.delete(key);
      yield key;
    }
  }
}

/** Roughly the bytes that a JSON value takes on the heap, if it shares nothing. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return 16 + value.length;
  if (typeof value !== "object" || value === null) return 0;
  let size = 24;
  for (const key in value) size += 8 + sizeOf((value as Record<string, unknown>)[key]);
  return size;
}
