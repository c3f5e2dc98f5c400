// Strings and times, as Go's JSON has them.
import { isUtf8 } from "node:buffer";
import { Unreadable } from "./wire.ts";

/** `JSON.parse` shares strings of up to this length, and the cache counts on that. */
export const shortText = 10;

/** The seconds of the years 0 to 9999, which are all that RFC 3339 can write. */
const [firstSecond, lastSecond] = [-62_167_219_200, 253_402_300_799];

/** Text in which, as in Go, every byte that is not UTF-8 becomes U+FFFD. Node makes one of a whole broken sequence. */
export function textOf(bytes: Buffer, from: number, to: number): string {
  const text = bytes.toString(undefined, from, to);
  if (!text.includes("\ufffd")) return text;
  const mended = Buffer.from(bytes.subarray(from, to));
  if (isUtf8(mended)) return text;
  for (let at = 0; at < mended.length;) {
    const size = sequenceAt(mended, at);
    if (size === 0) mended[at] = 0xff;
    at += size || 1;
  }
  return mended.toString();
}

/** The length of the UTF-8 sequence at `at`, or 0 if it is cut short. Node and Go agree on those that are whole. */
function sequenceAt(bytes: Buffer, at: number): number {
  const lead = bytes[at]!;
  const size = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (let next = 1; next < size; next++) if ((bytes[at + next]! & 0xc0) !== 0x80) return 0;
  return size;
}

/** Makes short strings and timestamps, and gives the same one again while it recurs. A client's decoders share one. */
export class Scalars {
  readonly #texts = Array<string>(512).fill("");
  readonly #seconds = new Float64Array(2048).fill(NaN);
  readonly #times = Array<string>(2048).fill("");
  readonly #date = new Date(0);

  /** Text of up to `shortText` bytes. */
  short(bytes: Buffer, from: number, to: number): string {
    let hash = 0;
    let bits = 0;
    for (let at = from; at < to; at++) {
      hash = (Math.imul(hash, 31) + bytes[at]!) | 0;
      bits |= bytes[at]!;
    }
    if (bits > 127) return textOf(bytes, from, to);
    const slot = Math.imul(hash, 0x9e3779b1) >>> 23;
    const known = this.#texts[slot]!;
    let same = known.length === to - from;
    for (let at = from; same && at < to; at++) same = known.charCodeAt(at - from) === bytes[at];
    return same ? known : (this.#texts[slot] = bytes.toString(undefined, from, to));
  }

  /** Such as `2026-01-02T03:04:05Z`. */
  time(seconds: number): string {
    const slot = seconds & (this.#times.length - 1);
    if (this.#seconds[slot] === seconds) return this.#times[slot]!;
    const date = this.#dateOf(seconds);
    const year = date.getUTCFullYear();
    const month = date.getUTCMonth() + 1;
    const day = date.getUTCDate();
    const ofDay = (seconds - firstSecond) % 86_400;
    const hour = (ofDay / 3600) | 0;
    const minute = ((ofDay / 60) | 0) % 60;
    const second = ofDay % 60;
    this.#seconds[slot] = seconds;
    // Cutting or joining strings would give one that refers to its parts, and takes three times the memory.
    // prettier-ignore
    return (this.#times[slot] = String.fromCharCode(
      digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), 45,
      digit(month, 10), digit(month, 1), 45, digit(day, 10), digit(day, 1), 84,
      digit(hour, 10), digit(hour, 1), 58, digit(minute, 10), digit(minute, 1), 58,
      digit(second, 10), digit(second, 1), 90,
    ));
  }

  /** Such as `2026-01-02T03:04:05.000006Z`. */
  microTime(seconds: number, nanos: number): string {
    if (nanos < 0 || nanos >= 1e9) throw new Unreadable();
    const micros = String(Math.floor(nanos / 1000)).padStart(6, "0");
    return [this.#dateOf(seconds).toISOString().slice(0, 20), micros, "Z"].join("");
  }

  #dateOf(seconds: number): Date {
    if (seconds < firstSecond || seconds > lastSecond) throw new Unreadable();
    this.#date.setTime(seconds * 1000);
    return this.#date;
  }
}

function digit(value: number, place: number): number {
  return 48 + (((value / place) | 0) % 10);
}
