import { StringDecoder } from "node:string_decoder";
import { isFields, Pace } from "@keelson/api";
import { drain } from "../../transport/body.ts";
import { tryParse } from "./encode.ts";

const [quote, backslash, comma, openBrace, closeBrace, openBracket, closeBracket] = Buffer.from('"\\,{}[]');

/** Sizes in bytes. */
export interface ListParserLimits {
  /** A list up to this size is parsed in one go, which is cheapest. */
  readonly whole: number;
  /** A larger one is parsed about this much at a time. */
  readonly slice: number;
}

/** Parses a list of any size without holding up the event loop. Empties `chunks`. Gives `undefined` for bad JSON. */
export async function parseList(
  chunks: Buffer[],
  limits: ListParserLimits = { whole: 2 ** 19, slice: 2 ** 16 },
  parse: (text: string) => unknown = tryParse,
): Promise<unknown> {
  if (chunks.reduce((size, chunk) => size + chunk.length, 0) <= limits.whole)
    return parse(Buffer.concat(chunks.splice(0)).toString());
  const scanner = new ListScanner(limits.slice, parse);
  const pace = new Pace();
  for (const piece of drain(chunks, limits.slice)) {
    if (!scanner.push(piece)) return undefined;
    if (pace.due) await pace.rest();
  }
  return scanner.finish();
}

/** Finds where the items of a list's one top-level array end, and leaves all real parsing to `JSON.parse`. */
class ListScanner {
  readonly #slice: number;
  readonly #parse: (text: string) => unknown;
  readonly #decoder = new StringDecoder();
  readonly #items: unknown[] = [];
  #envelope = "";
  #batch = "";
  #depth = 0;
  #inString = false;
  /** 1 if the last piece ended with a backslash whose character is still to come. */
  #skip = 0;
  #place: "before" | "inside" | "after" = "before";

  /** `parse` is given each batch of items as a list of its own. */
  constructor(slice: number, parse: (text: string) => unknown) {
    this.#parse = parse;
    this.#slice = slice;
  }

  push(piece: Buffer): boolean {
    let [depth, inString, start, at] = [this.#depth, this.#inString, 0, this.#skip];
    for (; at < piece.length; at++) {
      const byte = piece[at];
      if (inString) {
        if (byte === backslash) at++;
        else if (byte === quote) inString = false;
      } else if (byte === quote) inString = true;
      else if (byte === openBrace || byte === openBracket) {
        if (++depth !== 2 || byte !== openBracket) continue;
        if (this.#place !== "before") return false;
        this.#place = "inside";
        this.#envelope += this.#decoder.write(piece.subarray(start, at + 1));
        start = at + 1;
      } else if (byte === closeBrace || byte === closeBracket) {
        if (--depth !== 1 || this.#place !== "inside") continue;
        if (!this.#flush(piece.subarray(start, at))) return false;
        this.#place = "after";
        start = at;
      } else if (byte === comma && depth === 2 && this.#place === "inside") {
        if (this.#batch.length + at - start < this.#slice) continue;
        if (!this.#flush(piece.subarray(start, at))) return false;
        start = at + 1;
      }
    }
    [this.#depth, this.#inString, this.#skip] = [depth, inString, at - piece.length];
    const rest = this.#decoder.write(piece.subarray(start));
    if (this.#place === "inside") this.#batch += rest;
    else this.#envelope += rest;
    return true;
  }

  finish(): unknown {
    const list = tryParse(this.#envelope + this.#decoder.end());
    if (isFields(list) && Array.isArray(list.items)) list.items = this.#items;
    return list;
  }

  #flush(last: Buffer): boolean {
    const list = this.#parse(`{"items":[${this.#batch}${this.#decoder.end(last)}]}`);
    const items = isFields(list) && list.items;
    this.#batch = "";
    if (!Array.isArray(items)) return false;
    for (const item of items) this.#items.push(item);
    return true;
  }
}
