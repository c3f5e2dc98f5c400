import { maxEventSize, type ListDecoder, type ListMeta, type ListSlice } from "../codec.ts";
import { Decoder } from "./decoder.ts";
import type { Memo } from "./memo.ts";
import type { Scalars } from "./scalars.ts";
import type { Message } from "./schema.ts";
import { delimited, LooseMessage, magic, tryRead, Unreadable, Wire } from "./wire.ts";

/** Items are handed on in slices of about this many bytes, since each slice passes through several generators. */
const sliceSize = 2 ** 17;
/** Zeros follow what has arrived, so that a length that is cut short still ends. */
const padding = 12;

/** What the pages of one list are read with. */
export interface ListReading {
  /** The name of the list's kind, such as `PodList`. */
  readonly kind: string;
  readonly item: Message;
  readonly metadata: Message;
  readonly decoder: Decoder;
  readonly scalars: Scalars;
  readonly memo: Memo | undefined;
}

/** Decodes each item of a list when its last byte has come. It holds no more than that item and one slice. */
export class ProtobufListDecoder implements ListDecoder {
  readonly #reading: ListReading;
  readonly #wire = new Wire(Buffer.alloc(0));
  #view = new DataView(this.#wire.bytes.buffer);
  /** What comes next: the envelope's first bytes, its type, its content, then the list's own fields, then the rest. */
  #next: "magic" | "type" | "content" | "metadata" | "item" | "trailer" | "malformed" = "magic";
  #at = 0;
  #end = 0;
  /** The bytes of the envelope's content that are still to be decoded. */
  #remaining = 0;
  #metadata: ListMeta | undefined;
  #items: unknown[] = [];
  /** The bytes since the last slice. The first is given at once, since its metadata names the next page. */
  #sliced = sliceSize;

  constructor(reading: ListReading) {
    this.#reading = reading;
  }

  get malformed(): boolean {
    return this.#next === "malformed";
  }

  *push(chunk: Buffer): Generator<ListSlice, void> {
    for (let from = 0; from < chunk.length && !this.malformed; from += sliceSize) {
      const piece = chunk.length > sliceSize ? chunk.subarray(from, from + sliceSize) : chunk;
      this.#append(piece);
      this.#sliced += piece.length;
      if (!tryRead(() => this.#read(this.#items))) this.#next = "malformed";
      else if (this.#sliced >= sliceSize && this.#items.length > 0) {
        this.#sliced = 0;
        yield { items: this.#items.splice(0), metadata: this.#metadata };
      }
    }
  }

  finish(): ListSlice | undefined {
    const whole = this.#next === "trailer" && this.#at === this.#end;
    this.#resize(0);
    return whole ? { items: this.#items.splice(0), metadata: this.#metadata } : undefined;
  }

  #append(piece: Buffer): void {
    if (this.#at > 0) this.#wire.bytes.copyWithin(0, this.#at, this.#end);
    this.#end -= this.#at;
    this.#at = 0;
    const needed = this.#end + piece.length + padding;
    if (needed > this.#wire.bytes.length) this.#resize(needed * 2);
    const { bytes } = this.#wire;
    bytes.set(piece, this.#end);
    this.#end += piece.length;
    for (let at = 0; at < padding; at++) bytes[this.#end + at] = 0;
  }

  /** Frees the old buffer now, rather than at the next full collection. */
  #resize(size: number): void {
    const buffer = (this.#wire.bytes.buffer as ArrayBuffer).transfer(size);
    this.#wire.bytes = Buffer.from(buffer);
    this.#view = new DataView(buffer);
  }

  /** Decodes the fields that are whole, and gives `items` with those among them added. */
  #read(items: unknown[]): unknown[] {
    const wire = this.#wire;
    const { memo } = this.#reading;
    if (memo) memo.source = this.#view;
    if (this.#next === "magic") {
      if (this.#end < 4) return items;
      if (wire.bytes.readUInt32BE(0) !== magic) throw new Unreadable();
      [this.#at, this.#next] = [4, "type"];
    }
    while (this.#at < this.#end) {
      const to = wire.extent(this.#at);
      const { tag, from } = wire;
      if (from > this.#end) break;
      if (this.#next === "content") {
        if (tag !== delimited(2)) throw new Unreadable();
        [this.#at, this.#remaining, this.#next] = [from, to - from, "metadata"];
        continue;
      }
      const inContent = this.#next === "item" || this.#next === "metadata";
      if (to - from > maxEventSize || (inContent && to - this.#at > this.#remaining)) throw new Unreadable();
      if (to > this.#end) break;
      this.#take(tag, from, to, items);
      if (inContent && (this.#remaining -= to - this.#at) === 0) this.#next = "trailer";
      this.#at = to;
    }
    return items;
  }

  #take(tag: number, from: number, to: number, items: unknown[]): void {
    const { bytes } = this.#wire;
    const { kind, item, metadata, decoder, scalars } = this.#reading;
    if (this.#next === "item" && tag === delimited(2)) {
      items.push(decoder.decode(item, bytes, from, to));
    } else if (this.#next === "metadata" && tag === delimited(1)) {
      // Not by the items' decoder, which may abridge the token of the next page.
      this.#metadata = new Decoder({}, scalars).decode(metadata, bytes, from, to) as ListMeta;
      this.#next = "item";
    } else if (this.#next === "type" && tag === delimited(1)) {
      if (new LooseMessage(bytes.subarray(from, to)).text(2) !== kind) throw new Unreadable();
      this.#next = "content";
    } else if (this.#next !== "trailer" || from !== to || (tag !== delimited(3) && tag !== delimited(4))) {
      // All that may follow the content is its encoding and its type, both empty.
      throw new Unreadable();
    }
  }
}
