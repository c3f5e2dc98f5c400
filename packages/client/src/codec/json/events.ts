import { maxEventSize, type DecodedEvent, type DecodeOptions, type EventDecoder } from "../codec.ts";
import { abridge } from "./abridge.ts";
import { tryParse } from "./parse.ts";

/** Above this an event is worth abridging. */
const largeEvent = 2 ** 16;

/** Cuts a watch into lines, each of which is one event. */
export class JsonEventDecoder implements EventDecoder {
  readonly #limit: number;
  readonly #abridgeAbove: number;
  /** Each as text or, where it is to be abridged, as the chunks that brought it. */
  readonly #lines: (string | Buffer[])[] = [];
  #next = 0;
  /** What has come since the last newline. */
  readonly #parts: Buffer[] = [];
  #partsSize = 0;

  constructor({ abridged }: DecodeOptions, limit: number = maxEventSize) {
    this.#abridgeAbove = abridged ? largeEvent : Infinity;
    this.#limit = limit;
  }

  get pending(): boolean {
    return this.#next < this.#lines.length;
  }

  push(chunk: Buffer): boolean {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(10, start);
      const end = newline < 0 ? chunk.length : newline;
      if (this.#partsSize + end - start > this.#limit) return false;
      if (newline >= 0 && this.#partsSize === 0) this.#addText(chunk.toString("utf8", start, end));
      else {
        this.#parts.push(chunk.subarray(start, end));
        this.#partsSize += end - start;
        if (newline >= 0) this.end();
      }
      start = end + 1;
    }
    return true;
  }

  end(): void {
    const parts = this.#parts.splice(0);
    if (this.#partsSize > this.#abridgeAbove) this.#lines.push(parts);
    else this.#addText(Buffer.concat(parts).toString());
    this.#partsSize = 0;
  }

  shift(): DecodedEvent {
    const line = this.#lines[this.#next++]!;
    if (!this.pending) this.clear();
    if (typeof line === "string") return { value: tryParse(line) };
    return { value: parseChunks(line.map(abridge)), whole: () => parseChunks(line) };
  }

  clear(): void {
    this.#next = this.#lines.length = 0;
  }

  #addText(line: string): void {
    if (line.length > 2 || line.trim() !== "") this.#lines.push(line);
  }
}

function parseChunks(chunks: Buffer[]): unknown {
  return tryParse(Buffer.concat(chunks).toString());
}
