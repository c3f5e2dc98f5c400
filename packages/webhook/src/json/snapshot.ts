import type { Fields } from "@keelson/api";

/**
 * Remembers a JSON value that is about to be edited in place. That costs a fraction of a copy, and shows which parts
 * were left alone, so that nothing has to compare them.
 */
export class Snapshot<T extends object> {
  /** Depth first: an array or object, the number of its members, then each key (of an object) and value. */
  readonly #trace: unknown[] = [];
  #at = 0;

  constructor(value: T) {
    this.#record(value);
  }

  /** The value as it was. Parts that have not been edited are the edited value's own, not copies. */
  original(): T {
    this.#at = 0;
    return this.#restore() as T;
  }

  #record(value: unknown): void {
    const trace = this.#trace;
    trace.push(value);
    if (typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) {
      trace.push(value.length);
      for (const item of value) this.#record(item);
      return;
    }
    const countAt = trace.push(0) - 1;
    let count = 0;
    for (const key in value) {
      trace.push(key);
      this.#record((value as Fields)[key]);
      count++;
    }
    trace[countAt] = count;
  }

  #restore(): unknown {
    const value = this.#trace[this.#at++];
    if (typeof value !== "object" || value === null) return value;
    const count = this.#trace[this.#at++] as number;
    return Array.isArray(value) ? this.#restoreItems(value, count) : this.#restoreFields(value as Fields, count);
  }

  #restoreItems(items: unknown[], count: number): unknown[] {
    let restored = items.length === count ? undefined : ([] as unknown[]);
    for (let index = 0; index < count; index++) {
      const item = this.#restore();
      if (item !== items[index]) restored ??= items.slice(0, index);
      restored?.push(item);
    }
    return restored ?? items;
  }

  #restoreFields(fields: Fields, count: number): Fields {
    const trace = this.#trace;
    let restored: Fields | undefined;
    let done = 0;
    for (const key in fields) {
      if (done === count || key !== trace[this.#at]) {
        restored = firstFields(fields, done);
        break;
      }
      this.#at++;
      const field = this.#restore();
      if (field !== fields[key]) {
        restored = firstFields(fields, done++);
        define(restored, key, field);
        break;
      }
      done++;
    }
    if (!restored && done === count) return fields;
    restored ??= firstFields(fields, done);
    for (; done < count; done++) define(restored, trace[this.#at++] as string, this.#restore());
    return restored;
  }
}

function firstFields(fields: Fields, count: number): Fields {
  const first = {};
  for (const key in fields) {
    if (count-- === 0) break;
    define(first, key, fields[key]);
  }
  return first;
}

/** An assignment to `__proto__` would set the prototype. */
function define(fields: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}
