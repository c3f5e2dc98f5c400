import { copy, deepEqual, isFields } from "@keelson/api";
import type { Clock, Fields, KubeObject } from "@keelson/api";
import { appliedFields, attachAppliedFields } from "./applied-fields.ts";

/** A stored object. Other objects may share its parts until it is released. */
export interface InternedObject {
  object: KubeObject;
  live: boolean;
}

const ways = 4;
const minSlots = 1 << 10;
/** Unique parts fill a table of any size, so past this it grows only with the number of objects. */
const usualSlots = 1 << 14;
const maxSlots = 1 << 16;
const maxHits = 3;
const sweepDelay = 1000;
/** V8's JSON parser already shares strings of up to this length. */
const shortString = 10;

/**
 * Freezes objects and makes them share equal strings and subtrees.
 *
 * An object shares all that it can with its own previous version. Between objects, sharing goes through a table of
 * bounded size that favours the parts that recur: an exact table would spend more on each object's unique parts than
 * it saved. Every slot names an object that holds its part, and is cleared soon after that object is released.
 */
export class Interner {
  readonly #clock: Clock;
  #hashes = new Int32Array(0);
  /** 0 for an empty slot; otherwise one more than the slot's recent hits. */
  #ranks = new Uint8Array(0);
  #parts: unknown[] = [];
  #holders: (InternedObject | undefined)[] = [];
  #used = 0;
  #objects = 0;
  #cancelSweep: (() => void) | undefined;
  // The state of one walk. `#hash` is the second result of `#walk`.
  #hash = 0;
  #holder: InternedObject | undefined;
  #predecessor: InternedObject | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#resize(minSlots);
  }

  /**
   * Takes over a JSON object that nothing else refers to, and likewise its applied fields. If it equals `previous`, the
   * result holds that object. Parts that are frozen may be referred to, and are taken to be shared already.
   */
  intern(object: KubeObject, previous?: InternedObject, applied?: object): InternedObject {
    const slots = this.#parts.length;
    const limit = ++this.#objects > usualSlots ? maxSlots : usualSlots;
    if (this.#used * 2 > slots && slots < limit) this.#resize(slots * 4);
    const entry: InternedObject = { object, live: true };
    this.#holder = entry;
    this.#predecessor = previous;
    if (applied) attachAppliedFields(object, this.#walk(applied, previous && appliedFields(previous.object)) as object);
    entry.object = this.#walk(object, previous?.object) as KubeObject;
    this.#holder = this.#predecessor = undefined;
    return entry;
  }

  /** Records that an object is no longer stored. */
  release(entry: InternedObject | undefined): void {
    if (!entry?.live) return;
    this.#objects--;
    entry.live = false;
    this.#cancelSweep ??= this.#clock.after(sweepDelay, () => this.sweep());
  }

  /** Forgets the parts of released objects now. */
  sweep(): void {
    this.#cancelSweep?.();
    this.#cancelSweep = undefined;
    const holders = this.#holders;
    for (let slot = 0; slot < holders.length; slot++) {
      if (holders[slot]?.live !== false) continue;
      holders[slot] = this.#parts[slot] = undefined;
      this.#ranks[slot] = 0;
      this.#used--;
    }
  }

  #walk(value: unknown, previous: unknown): unknown {
    if (typeof value === "string") {
      this.#hash = hashText(value);
      if (value.length <= shortString) return value;
      return value === previous ? this.#canonical(previous, true) : this.#canonical(value, false);
    }
    if (typeof value !== "object" || value === null) {
      this.#hash = typeof value === "number" ? value | 0 : value ? -1 : -2;
      return value;
    }
    if (Object.isFrozen(value)) {
      this.#hash = 0;
      if (previous === undefined) return value;
      return deepEqual(value, previous) ? previous : this.#walk(copy(value), previous);
    }
    return Array.isArray(value) ? this.#walkArray(value, previous) : this.#walkFields(value as Fields, previous);
  }

  #walkArray(items: unknown[], previous: unknown): unknown {
    const before = Array.isArray(previous) ? (previous as unknown[]) : undefined;
    let same = before?.length === items.length;
    let hash = 7;
    for (let at = 0; at < items.length; at++) {
      const old = before !== undefined && at < before.length ? before[at] : undefined;
      const item = (items[at] = this.#walk(items[at], old));
      same &&= item === old;
      hash = mix(hash, this.#hash);
    }
    this.#hash = hash;
    return this.#canonical(same ? before : items, same);
  }

  #walkFields(fields: Fields, previous: unknown): unknown {
    // Asking an object for a `__proto__` field that it lacks gives its prototype.
    const before = isFields(previous) && previous !== Object.prototype ? previous : undefined;
    let same = before !== undefined;
    let hash = 11;
    let count = 0;
    for (const key in fields) {
      const old = before?.[key];
      const given = fields[key];
      const field = this.#walk(given, old);
      // Equal strings cannot be told apart, so a long one is always stored.
      if (typeof field === "string" ? field.length > shortString : field !== given) fields[key] = field;
      same &&= field === old;
      hash = mix(hash + key.length + (key.charCodeAt(key.length - 1) << 8), this.#hash);
      count++;
    }
    same &&= countFields(before!) === count;
    this.#hash = hash;
    return this.#canonical(same ? before : fields, same);
  }

  /** Gives the table's equal of `part`, or enters it. A `reused` part is from the previous version: frozen, and never exchanged. */
  #canonical(part: unknown, reused: boolean): unknown {
    const hash = this.#hash;
    const ranks = this.#ranks;
    const first = firstSlot(hash, ranks.length);
    let victim = first;
    for (let slot = first; slot < first + ways; slot++) {
      const rank = ranks[slot]!;
      if (rank !== 0 && this.#hashes[slot] === hash) {
        const known = this.#parts[slot];
        if (known === part || (!reused && sameMembers(part, known))) {
          if (rank <= maxHits) ranks[slot] = rank + 1;
          const holder = this.#holders[slot]!;
          if (!holder.live || holder === this.#predecessor) this.#holders[slot] = this.#holder;
          return reused ? part : known;
        }
      }
      if (rank < ranks[victim]!) victim = slot;
    }
    if (ranks[victim] === 0) this.#used++;
    else if (ranks[victim]! > 1) for (let slot = first; slot < first + ways; slot++) ranks[slot]!--;
    ranks[victim] = 1;
    this.#hashes[victim] = hash;
    this.#parts[victim] = part;
    this.#holders[victim] = this.#holder;
    return reused || typeof part === "string" ? part : Object.freeze(part);
  }

  #resize(slots: number): void {
    const [hashes, ranks, parts, holders] = [this.#hashes, this.#ranks, this.#parts, this.#holders];
    this.#hashes = new Int32Array(slots);
    this.#ranks = new Uint8Array(slots);
    this.#parts = Array<unknown>(slots).fill(undefined);
    this.#holders = Array<InternedObject | undefined>(slots).fill(undefined);
    for (let from = 0; from < ranks.length; from++) {
      if (ranks[from] === 0) continue;
      // A set of the larger table draws on one set of the smaller, so it has room.
      let slot = firstSlot(hashes[from]!, slots);
      while (this.#ranks[slot] !== 0) slot++;
      this.#hashes[slot] = hashes[from]!;
      this.#ranks[slot] = ranks[from]!;
      this.#parts[slot] = parts[from];
      this.#holders[slot] = holders[from];
    }
  }
}

function firstSlot(hash: number, slots: number): number {
  return (mix(hash, hash >>> 16) * ways) & (slots - 1);
}

function mix(hash: number, more: number): number {
  const product = Math.imul(hash ^ more, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Reads all of a short text and samples a long one. A collision costs some sharing, never correctness. */
function hashText(text: string): number {
  let hash = text.length;
  const step = 1 + (hash >> 7);
  for (let at = hash - 1; at >= 0; at -= step) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash;
}

function countFields(fields: Fields): number {
  let count = 0;
  for (const _ in fields) count++;
  return count;
}

/** Whether two arrays, or two objects, have identical members. */
function sameMembers(a: unknown, b: unknown): boolean {
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
    return true;
  }
  if (!isFields(a) || !isFields(b)) return false;
  let count = 0;
  for (const key in a) {
    if (a[key] !== b[key]) return false;
    count++;
  }
  return countFields(b) === count;
}
