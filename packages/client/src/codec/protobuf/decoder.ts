// The interpreter. One loop serves every message, so it is compiled after a few objects, whatever their kind.
//
// Go writes the fields of a message in the order of their numbers, and the items of a list or map in one run. Any other
// order is refused. Positions are plain numbers, and nothing is allocated but the result.
import { deepFreeze } from "@keelson/api";
import type { DecodeOptions } from "../codec.ts";
import { tryParse } from "../json/parse.ts";
import type { Memo } from "./memo.ts";
import { shortText, textOf, type Scalars } from "./scalars.ts";
import type { Field, Fields, Message } from "./schema.ts";
import type { Shape } from "./shapes.ts";
import { Unreadable, Wire } from "./wire.ts";

/** Only the schema in a CRD can come near this. */
const maxDepth = 200;
/** What is left of a string that is abridged. */
const abridgedSize = 1002;
/** Text up to this size always goes through the memo: a name that is new in one field often recurs in the next. */
const nameSize = 24;
/** A `managedFields` entry's `operation`, which is its second field. */
const apply = Buffer.from("\x12\x05Apply");
const nothing = Buffer.alloc(0);

// The tags of the small messages that stand for a scalar.
const [firstInt, firstBytes, secondInt, secondBytes, thirdBytes] = [8, 10, 16, 18, 26];

/** Decodes messages into what their JSON would give. Throws `Unreadable`. */
export class Decoder {
  readonly #lean: boolean;
  readonly #longest: number;
  /** With one, what is decoded is frozen and shares its parts. */
  readonly #memo: Memo | undefined;
  readonly #wire = new Wire(nothing);
  readonly #scalars: Scalars;
  /** The values of the objects that are being built. */
  readonly #stack: unknown[] = [undefined];
  #top = 0;
  #depth = 0;

  constructor({ lean = false, abridged = false }: DecodeOptions, scalars: Scalars, memo?: Memo) {
    this.#lean = lean;
    this.#longest = abridged ? abridgedSize : 2 ** 30 - 1;
    this.#memo = memo;
    this.#scalars = scalars;
  }

  /** The message in a range of `bytes`, which are also the memo's `source`. It keeps neither them nor the result. */
  decode(message: Message, bytes: Buffer, from: number, to: number): unknown {
    this.#wire.bytes = bytes;
    this.#top = this.#depth = 0;
    try {
      return this.#message(message, from, to);
    } finally {
      this.#wire.bytes = nothing;
      this.#stack.fill(undefined);
    }
  }

  #message(message: Message, from: number, to: number): unknown {
    if (++this.#depth > maxDepth) throw new Unreadable();
    const base = this.#top;
    const shape = this.#fields(message.fields, message.shape, from, to);
    const top = this.#top;
    this.#top = base;
    this.#depth--;
    if (message.isUnion) return top > base ? this.#stack[top - 1] : null;
    const object = shape.make(this.#stack, base);
    return this.#memo ? Object.freeze(object) : object;
  }

  /** Puts the values of a message's fields on the stack, and gives `shape` with those fields added. */
  #fields(fields: Fields, shape: Shape, at: number, end: number): Shape {
    const wire = this.#wire;
    for (let lastTag = 0; at < end;) {
      const start = at;
      at = wire.field(at, end);
      const { tag, from } = wire;
      const field = tag >> 3 < fields.length ? fields[tag >> 3] : undefined;
      if (field === undefined || field.tag !== tag || tag <= lastTag) throw new Unreadable();
      lastTag = tag;
      let value: unknown;
      if (field.form === "single") {
        if (field.omitZero && from === at) continue;
        value = this.#value(field, from, at);
        if (field.omitZero && (value === 0 || value === false)) continue;
      } else if (field.form === "inline") {
        shape = this.#fields(field.fields, shape, from, at);
        continue;
      } else {
        while (at < end) {
          const next = wire.field(at, end);
          if (wire.tag !== tag) break;
          at = next;
        }
        // Deeper down, as in a Pod template, they are the user's data.
        if (field.isManagedFields && this.#lean && this.#depth === 2 && !this.#hasApply(start, at)) continue;
        value = this.#shared(field, field.id, start, at, true);
      }
      this.#stack[this.#top++] = value;
      shape = shape.with(field.slot);
    }
    return shape;
  }

  /** A field's value, or that of one of its items. */
  #value(field: Field, from: number, to: number): unknown {
    const wire = this.#wire;
    switch (field.type) {
      case "string":
        return this.#text(field, from, to);
      case "message":
      case "json":
        return this.#shared(field, -field.id, from, to, false);
      case "int":
        return wire.int(from, to);
      case "bool":
        return wire.int(from, to) !== 0;
      case "time":
      case "microtime":
        return from === to ? null : this.#time(field, from, to);
      case "quantity":
        return this.#text(field, this.#last(firstBytes, from, to), to);
      case "intorstring":
        return this.#intOrString(field, from, to);
      case "bytes":
        return wire.bytes.toString("base64", from, Math.min(to, from + this.#longest));
      case "double":
        return finite(wire.bytes.readDoubleLE(from));
      case "strings":
        return this.#strings(field, from, to);
    }
  }

  /** A message, embedded JSON or a whole run of items, from the memo if that has it. */
  #shared(field: Field, key: number, from: number, to: number, isRun: boolean): unknown {
    const memo = this.#memo;
    const hash = memo !== undefined && memo.wants(field, to - from) ? memo.hash(key, from, to) : -1;
    let value = hash < 0 ? undefined : memo!.get(hash, key, from, to);
    if (value !== undefined) {
      field.misses = 0;
      return value;
    }
    if (isRun) value = field.form === "list" ? this.#list(field, from, to) : this.#map(field, from, to);
    else if (field.type === "json") value = this.#json(from, to);
    else value = this.#message((field.message ??= field.resolve()), from, to);
    if (hash >= 0) {
      field.misses++;
      memo!.set(hash, key, from, to, value);
    }
    return value;
  }

  #text(field: Field, from: number, to: number): string {
    const { bytes } = this.#wire;
    if (to - from <= shortText) return this.#scalars.short(bytes, from, to);
    const memo = this.#memo;
    if (memo === undefined || (to - from > nameSize && !memo.wants(field, to - from))) {
      return textOf(bytes, from, Math.min(to, from + this.#longest));
    }
    const hash = memo.hash(0, from, to);
    let text = memo.get(hash, 0, from, to) as string | undefined;
    if (to - from > nameSize) field.misses = text === undefined ? field.misses + 1 : 0;
    if (text === undefined) memo.set(hash, 0, from, to, (text = textOf(bytes, from, to)));
    return text;
  }

  #list(field: Field, start: number, end: number): readonly unknown[] {
    const wire = this.#wire;
    let count = 0;
    for (let at = start; at < end; at = wire.field(at, end)) count++;
    // An array that grows keeps room for sixteen more.
    const items = Array<unknown>(count);
    for (let at = start, index = 0; index < count; index++) {
      at = wire.field(at, end);
      items[index] = this.#value(field, wire.from, at);
    }
    return this.#memo ? Object.freeze(items) : items;
  }

  #map(field: Field, at: number, end: number): object {
    const wire = this.#wire;
    const map: Record<string, unknown> = {};
    const valueTag = field.type === "int" || field.type === "bool" ? secondInt : secondBytes;
    while (at < end) {
      at = wire.field(at, end);
      const keyEnd = this.#expect(firstBytes, wire.from, at);
      const key = this.#text(field, wire.from, keyEnd);
      const isNil = keyEnd === at && field.type === "bytes";
      const value = isNil ? null : this.#value(field, this.#last(valueTag, keyEnd, at), at);
      if (key !== "__proto__") map[key] = value;
      else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
    }
    return this.#memo ? Object.freeze(map) : map;
  }

  /** A list of strings in a message of its own, which is how a map holds one. */
  #strings(field: Field, at: number, end: number): readonly string[] {
    const items: string[] = [];
    while (at < end) {
      at = this.#expect(firstBytes, at, end);
      items.push(this.#text(field, this.#wire.from, at));
    }
    return this.#memo ? Object.freeze(items) : items;
  }

  #time(field: Field, from: number, to: number): string {
    const wire = this.#wire;
    const at = this.#expect(firstInt, from, to);
    const seconds = wire.int(wire.from, at);
    const nanos = wire.int(this.#last(secondInt, at, to), to);
    return field.type === "time" ? this.#scalars.time(seconds) : this.#scalars.microTime(seconds, nanos);
  }

  #intOrString(field: Field, from: number, to: number): number | string {
    const wire = this.#wire;
    const typeEnd = this.#expect(firstInt, from, to);
    const isText = wire.int(wire.from, typeEnd) !== 0;
    const intEnd = this.#expect(secondInt, typeEnd, to);
    const int = wire.int(wire.from, intEnd);
    const textStart = this.#last(thirdBytes, intEnd, to);
    return isText ? this.#text(field, textStart, to) : int;
  }

  #json(from: number, to: number): unknown {
    if (from === to) return null;
    const value = tryParse(this.#wire.bytes.toString(undefined, this.#last(firstBytes, from, to), to));
    if (value === undefined) throw new Unreadable();
    return this.#memo ? deepFreeze(value) : value;
  }

  /** Whether a run of `managedFields` has an entry of server-side apply. */
  #hasApply(at: number, end: number): boolean {
    const wire = this.#wire;
    while (at < end) {
      at = wire.field(at, end);
      const operation = this.#expect(firstBytes, wire.from, at);
      let same = 0;
      while (same < apply.length && wire.bytes[operation + same] === apply[same]) same++;
      if (same === apply.length) return true;
    }
    return false;
  }

  /** Finds a field that must have this tag, and gives where it ends. */
  #expect(tag: number, at: number, end: number): number {
    const to = this.#wire.field(at, end);
    if (this.#wire.tag !== tag) throw new Unreadable();
    return to;
  }

  /** Finds a field that must have this tag and end its message, and gives where its value begins. */
  #last(tag: number, at: number, end: number): number {
    if (this.#expect(tag, at, end) !== end) throw new Unreadable();
    return this.#wire.from;
  }
}

function finite(value: number): number {
  if (!Number.isFinite(value)) throw new Unreadable();
  return value;
}
