/** The longest watch event, in bytes. The largest object that etcd holds stays well below it, even fully escaped. */
export const longestLine = 32 * 2 ** 20;

/** A line as text or, where it is long, as the bytes that brought it. */
export type Line = string | Buffer[];

/** Cuts a stream of bytes into lines. Chunks may end anywhere, also inside a character. */
export class LineSplitter {
  readonly #limit: number;
  readonly #longestText: number;
  readonly #parts: Buffer[] = [];
  #held = 0;

  constructor(limit = longestLine, longestText = Infinity) {
    this.#longestText = longestText;
    this.#limit = limit;
  }

  /** Appends the lines that `chunk` completes to `lines`. Gives false, and is of no more use, if one is too long. */
  push(chunk: Buffer, lines: Line[]): boolean {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(10, start);
      const end = newline < 0 ? chunk.length : newline;
      if (this.#held + end - start > this.#limit) return false;
      if (newline >= 0 && this.#held === 0) lines.push(chunk.toString("utf8", start, end));
      else {
        this.#parts.push(chunk.subarray(start, end));
        this.#held += end - start;
        if (newline >= 0) lines.push(this.#held > this.#longestText ? this.#take() : this.rest());
      }
      start = end + 1;
    }
    return true;
  }

  /** Takes what has come since the last newline. */
  rest(): string {
    return Buffer.concat(this.#take()).toString();
  }

  #take(): Buffer[] {
    this.#held = 0;
    return this.#parts.splice(0);
  }
}
