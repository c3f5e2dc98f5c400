import type { Field } from "./schema.ts";

/** The bytes that it keeps. It starts small, since most lists are short. */
const [minArenaSize, maxArenaSize] = [2 ** 14, 2 ** 20];
const bytesForSlot = 64;
const maxEntrySize = 2 ** 16;
/** A field whose value was new this often in a row is left alone for the rest of `missCycle` values. */
const maxMisses = 32;
const missCycle = 256;

/**
 * What some bytes have decoded to, so that the objects of one list share their equal parts and each is decoded once.
 *
 * The bytes are kept and compared in full: trusting a hash would give one object another's data. Its size is bounded,
 * and it goes with its list, so that nothing of a deleted object stays behind in it.
 */
export class Memo {
  /** The bytes that are being decoded. */
  source: DataView = new DataView(new ArrayBuffer(0));
  #arena = new DataView(new ArrayBuffer(minArenaSize));
  #used = 0;
  /** For each slot: the hash, the key, and the offset and length of the bytes in the arena. */
  #entries = new Int32Array((minArenaSize / bytesForSlot) * 4);
  #values = Array<unknown>(minArenaSize / bytesForSlot).fill(undefined);

  /** Whether a value of this field and size is worth looking for. */
  wants(field: Field, size: number): boolean {
    if (field.misses < maxMisses) return size <= maxEntrySize;
    field.misses = (field.misses + 1) % missCycle;
    return false;
  }

  /** `key` tells apart the meanings that the same bytes can have. */
  hash(key: number, from: number, to: number): number {
    const { source } = this;
    let hash = key;
    for (; from + 4 <= to; from += 4) {
      hash = Math.imul(hash ^ source.getInt32(from, true), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    for (; from < to; from++) hash = Math.imul(hash ^ source.getUint8(from), 0x01000193);
    return (hash ^ (hash >>> 16)) & 0x3fffffff;
  }

  get(hash: number, key: number, from: number, to: number): unknown {
    const entries = this.#entries;
    const slot = hash & (this.#values.length - 1);
    if (entries[slot * 4] !== hash || entries[slot * 4 + 1] !== key || entries[slot * 4 + 3] !== to - from) {
      return undefined;
    }
    const { source } = this;
    const arena = this.#arena;
    let at = entries[slot * 4 + 2]!;
    for (; from + 4 <= to; from += 4, at += 4) {
      if (source.getInt32(from, true) !== arena.getInt32(at, true)) return undefined;
    }
    while (from < to) if (source.getUint8(from++) !== arena.getUint8(at++)) return undefined;
    return this.#values[slot];
  }

  set(hash: number, key: number, from: number, to: number, value: unknown): void {
    if (this.#used + to - from > this.#arena.byteLength) this.#startOver();
    const { source } = this;
    const arena = this.#arena;
    const entries = this.#entries;
    const slot = hash & (this.#values.length - 1);
    let at = this.#used;
    entries[slot * 4] = hash;
    entries[slot * 4 + 1] = key;
    entries[slot * 4 + 2] = at;
    entries[slot * 4 + 3] = to - from;
    this.#values[slot] = value;
    for (; from + 4 <= to; from += 4, at += 4) arena.setInt32(at, source.getInt32(from, true), true);
    while (from < to) arena.setUint8(at++, source.getUint8(from++));
    this.#used = at;
  }

  #startOver(): void {
    if (this.#arena.byteLength < maxArenaSize) {
      this.#arena = new DataView(new ArrayBuffer(maxArenaSize));
      this.#entries = new Int32Array((maxArenaSize / bytesForSlot) * 4);
      this.#values = Array<unknown>(maxArenaSize / bytesForSlot);
    }
    this.#values.fill(undefined);
    this.#used = 0;
  }
}
