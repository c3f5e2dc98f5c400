import { isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";

/** Some items of a list. The last slice also has the fields that follow the items. */
export interface Slice extends Fields {
  readonly items: unknown[];
}

/**
 * Parses a list's items a few at a time, so that whatever the caller does not keep of them dies young.
 *
 * `opening` is how every item begins. Other text may look the same, but what comes before it then does not parse.
 * That spares the scan of every byte which `parseList` makes, but needs a list whose items all begin alike.
 */
export class Slicer {
  readonly #boundary: Buffer;
  readonly #parse: (text: string) => unknown;
  readonly #size: number;
  /** `{"items":[`, and then the bytes that are still to be parsed. */
  #bytes = Buffer.from('{"items":[');
  readonly #start = this.#bytes.length;
  #end = this.#start;
  /** No boundary that begins before this is of use. */
  #searched = 0;
  #wanted: number;

  constructor(opening: string, parse: (text: string) => unknown, size: number = 2 ** 15) {
    this.#boundary = Buffer.from(`},${opening}`);
    this.#parse = parse;
    this.#size = this.#wanted = size;
  }

  /** Takes the next bytes, the first of which begin an item, and gives the items that they complete. */
  *push(chunk: Buffer): Generator<unknown[], void> {
    for (let from = 0; from < chunk.length; from += this.#size) {
      this.#append(chunk.subarray(from, from + this.#size));
      const items = this.#end < this.#wanted ? undefined : this.#cut();
      if (items) yield items;
    }
  }

  /** What is left, or `undefined` if the bytes were not the rest of a list in JSON. */
  finish(): Slice | undefined {
    return this.#parseTo(this.#end);
  }

  #append(piece: Buffer): void {
    const needed = this.#end + piece.length;
    if (needed > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], needed * 2);
    this.#end += piece.copy(this.#bytes, this.#end);
  }

  #cut(): unknown[] | undefined {
    const [bytes, from] = [this.#bytes, this.#searched];
    const found = bytes.subarray(from, this.#end).lastIndexOf(this.#boundary);
    this.#searched = Math.max(0, this.#end - this.#boundary.length);
    if (found < 0) return undefined;
    // The comma and the next item's brace make way, so that the text is made in one piece.
    const comma = from + found + 1;
    bytes.write("]}", comma);
    const items = this.#parseTo(comma + 2)?.items;
    bytes.write(",{", comma);
    // Growing by a share keeps the work linear, however many cuts fail.
    this.#wanted = items ? this.#size : this.#end * 1.25;
    if (!items) return undefined;
    this.#end = this.#start + bytes.copy(bytes, this.#start, comma + 1, this.#end);
    this.#searched = 0;
    return items;
  }

  #parseTo(end: number): Slice | undefined {
    const list = this.#parse(this.#bytes.toString("utf8", 0, end));
    return isFields(list) && Array.isArray(list.items) ? (list as Slice) : undefined;
  }
}
