import { isFields } from "@keelson/api";
import type { DecodeOptions, ListDecoder, ListSlice } from "../codec.ts";
import { abridge } from "./abridge.ts";
import { parseLeanList } from "./managed-fields.ts";
import { tryParse } from "./parse.ts";

const [quote, backslash, comma, openBrace, closeBrace, openBracket, closeBracket] = Buffer.from('"\\,{}[]');

/** The items begin within this many bytes, or the list is parsed in one go. */
const maxHeaderSize = 4096;
/** An item is rarely larger, so by this size a separator that has not come is taken for wrong. */
const maxItemSize = 2 * 2 ** 20;

/**
 * All before the first item, and how that item begins: `{"metadata":{`, or `{"apiVersion":"…","kind":`. The second key
 * tells a custom object from the entries of its `managedFields`, which also begin with its `apiVersion`.
 */
const header = /^(.*?"items"\s*:\s*\[)(\{"\w+":(?:\{|"[^"\\]*","\w+":))?/s;

/**
 * Cuts a list at a comma between two items, closes it there with `]}`, and leaves all parsing to `JSON.parse`.
 *
 * The API server begins every item alike, so a search for that text finds such a comma. Other text may look the same,
 * but what comes before it then does not parse. Only after that, or for other layouts, is every byte scanned.
 */
export class JsonListDecoder implements ListDecoder {
  readonly #parse: (text: string) => unknown;
  readonly #abridged: boolean;
  readonly #sliceSize: number;
  /** Up to `#start` the list's header, which every slice repeats. Up to `#end` the items that are still to be parsed. */
  #bytes: Buffer<ArrayBuffer> = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  /** The text between two items, for as long as it is relied on. */
  #separator: Buffer | undefined;
  /** How far the search or the scan has come, and what the scan has found open there. */
  #cursor = { at: 0, depth: 0, inString: false };
  #malformed = false;

  constructor({ lean = false, abridged = false }: DecodeOptions, sliceSize: number = 2 ** 15) {
    this.#parse = lean ? parseLeanList : tryParse;
    this.#abridged = lean && abridged;
    this.#sliceSize = sliceSize;
  }

  get malformed(): boolean {
    return this.#malformed;
  }

  *push(whole: Buffer): Generator<ListSlice, void> {
    const chunk = this.#abridged && this.#start > 0 ? abridge(whole) : whole;
    for (let from = 0; from < chunk.length && !this.#malformed; from += this.#sliceSize) {
      this.#append(chunk.subarray(from, from + this.#sliceSize));
      if (this.#end - this.#start < this.#sliceSize || (this.#start === 0 && !this.#readHeader())) continue;
      const slice = this.#cut();
      if (slice) yield slice;
    }
  }

  finish(): ListSlice | undefined {
    const last = this.#malformed ? undefined : this.#parseTo(this.#end);
    this.#resize(0);
    return last;
  }

  #append(piece: Buffer): void {
    // The room for one more byte lets `]}` replace a comma at the very end.
    const needed = this.#end + piece.length + 1;
    if (needed > this.#bytes.length) this.#resize(needed * 2);
    this.#end += piece.copy(this.#bytes, this.#end);
  }

  /** Frees the old buffer now. One that has served a whole page would otherwise wait for a full collection. */
  #resize(size: number): void {
    this.#bytes = Buffer.from(this.#bytes.buffer.transfer(size));
  }

  #readHeader(): boolean {
    const [, text, itemStart] =
      header.exec(this.#bytes.toString("latin1", 0, Math.min(this.#end, maxHeaderSize))) ?? [];
    if (!text || !sliceOf(tryParse(`${text}]}`))) return false;
    this.#start = this.#cursor.at = text.length;
    if (itemStart) this.#separator = Buffer.from(`},${itemStart}`, "latin1");
    return true;
  }

  #cut(): ListSlice | undefined {
    if (this.#separator) {
      const at = this.#search(this.#separator);
      const slice = at < 0 ? undefined : this.#take(at);
      if (slice || (at < 0 && this.#end < maxItemSize)) return slice;
      this.#separator = undefined;
      this.#cursor.at = this.#start;
    }
    const at = this.#scan();
    const slice = at < 0 ? undefined : this.#take(at);
    this.#malformed = at >= 0 && !slice;
    return slice;
  }

  /** The comma of the last separator, or -1. */
  #search(separator: Buffer): number {
    const from = this.#cursor.at;
    const found = this.#bytes.subarray(from, this.#end).lastIndexOf(separator);
    this.#cursor.at = Math.max(from, this.#end - separator.length);
    return found < 0 ? -1 : from + found + 1;
  }

  /** The last comma that is between items, or -1. */
  #scan(): number {
    const [bytes, end] = [this.#bytes, this.#end];
    let { at, depth, inString } = this.#cursor;
    let found = -1;
    for (; at < end && depth >= 0; at++) {
      const byte = bytes[at];
      if (inString) {
        if (byte === backslash) at++;
        else if (byte === quote) inString = false;
      } else if (byte === quote) inString = true;
      else if (byte === openBrace || byte === openBracket) depth++;
      else if (byte === closeBrace || byte === closeBracket) depth--;
      else if (byte === comma && depth === 0) found = at;
    }
    this.#cursor = { at, depth, inString };
    return found;
  }

  /** Parses and removes the items before the comma at `at`. Changes nothing if they do not parse. */
  #take(at: number): ListSlice | undefined {
    const bytes = this.#bytes;
    // Written in place, so that the text is made in one piece.
    const replaced = bytes.readUInt16BE(at);
    bytes.write("]}", at);
    const slice = this.#parseTo(at + 2);
    bytes.writeUInt16BE(replaced, at);
    if (!slice) return undefined;
    const removed = at + 1 - this.#start;
    bytes.copyWithin(this.#start, at + 1, this.#end);
    this.#end -= removed;
    this.#cursor.at = Math.max(this.#start, this.#cursor.at - removed);
    return slice;
  }

  #parseTo(end: number): ListSlice | undefined {
    return sliceOf(this.#parse(this.#bytes.toString("utf8", 0, end)));
  }
}

function sliceOf(list: unknown): ListSlice | undefined {
  // Go writes an empty list of some types as null.
  if (!isFields(list) || !(Array.isArray(list.items) || list.items === null)) return undefined;
  return { items: list.items ?? [], metadata: isFields(list.metadata) ? list.metadata : undefined };
}
