// Parses request bodies. A body is measured before anything is built from it, and no error quotes it.
//
// A number beyond 2^53 is parsed as a placeholder: a double that no other such number in the body has. stringify.ts
// writes each placeholder back with its original digits.
import { isAscii } from "node:buffer";

/** A request that cannot be understood, and the HTTP status that says so. */
export class BadRequest extends Error {
  readonly code: number;

  constructor(message: string, code = 400) {
    super(message);
    this.code = code;
  }
}

/** How deeply arrays and objects may nest in a review. */
export const maxDepth = 1000;

/** The digits, as they were sent, behind each number of a body that lies beyond 2^53. */
export type ExactNumbers = ReadonlyMap<number, string>;

/** A parsed request body. */
export interface ParsedBody {
  readonly value: unknown;
  readonly exact?: ExactNumbers;
}

/** What can be known of a body before anything is built from it. */
export interface Scan {
  /** The number literals beyond 2^53, if there are any. */
  readonly literals: ReadonlySet<string> | undefined;
  /** About how much of the heap its text and its values take. */
  readonly heapBytes: number;
  /** Each array named `managedFields` that lies as deep as those of an AdmissionReview's objects do. */
  readonly managedFields: readonly { readonly start: number; readonly end: number }[];
}

/** How many objects are open around `request.object.metadata.managedFields`. */
const metadataDepth = 4;
const managedFieldsKey = '"managedFields":';

/** Heap bytes, beside the text, for each array or object, each key or member, and each number beyond 2^53. */
const weights = { container: 64, member: 24, literal: 400 };

/** Parses a body. */
export function parseBody(bytes: Buffer, { literals }: Scan = scan(bytes)): ParsedBody {
  const text = bytes.toString();
  if (!literals) return { value: parseText(text) };
  const placeholders = placeholdersFor(literals);
  const revive = (_key: string, value: unknown, context?: { source: string }): unknown =>
    typeof value === "number" ? (placeholders.get(context!.source) ?? value) : value;
  const exact = new Map(Array.from(placeholders, ([literal, number]) => [number, literal]));
  return { value: parseText(text, revive), exact };
}

/** `JSON.parse`, whose own error would quote the text, which may be a Secret. */
export function parseText(text: string, revive?: (key: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, revive);
  } catch {
    throw new BadRequest("the body is not valid JSON");
  }
}

/** Measures a body, and refuses one that nests too deeply or would take more than `maxHeapBytes`. */
export function scan(bytes: Buffer, maxHeapBytes = Infinity): Scan {
  let literals: Set<string> | undefined;
  let depth = 0;
  let structure = 0;
  const managedFields: { start: number; end: number }[] = [];
  let managedFieldsAt = -1;
  // The text is on the heap, and so are the strings that are read from it.
  let characters = 2 * bytes.length;
  for (let at = 0, end = bytes.length; at < end && structure <= maxHeapBytes; at++) {
    const byte = bytes[at]!;
    if (byte === 0x22) {
      for (at++; at < end; at++) {
        const inner = bytes[at];
        if (inner === 0x22) break;
        if (inner === 0x5c && bytes[++at] === 0x75) characters -= 5;
      }
    } else if (byte === 0x7b || byte === 0x5b) {
      if (depth === metadataDepth && byte === 0x5b && followsManagedFieldsKey(bytes, at)) managedFieldsAt = at;
      if (++depth > maxDepth) throw new BadRequest(`the body nests deeper than ${maxDepth} levels`);
      structure += weights.container;
    } else if (byte === 0x2c || byte === 0x3a) {
      structure += weights.member;
    } else if (byte === 0x7d || byte === 0x5d) {
      if (--depth !== metadataDepth || managedFieldsAt < 0) continue;
      // A review has two at most, and a third shows that well enough.
      if (managedFields.length < 3) managedFields.push({ start: managedFieldsAt, end: at + 1 });
      managedFieldsAt = -1;
    } else if (isDigit(byte) || byte === 0x2d) {
      const start = at;
      let exponent = false;
      for (; at + 1 < end; at++) {
        const next = bytes[at + 1]!;
        if ((next | 0x20) === 0x65) exponent = true;
        else if (!isDigit(next) && next !== 0x2e && next !== 0x2b && next !== 0x2d) break;
      }
      if (!exponent && at - start < 15) continue;
      const literal = bytes.toString("latin1", start, at + 1);
      if (!isInexact(Number(literal)) || literals?.has(literal)) continue;
      (literals ??= new Set()).add(literal);
      structure += weights.literal;
    }
  }
  const heapBytes = Math.max(characters, bytes.length) * (isAscii(bytes) ? 1 : 2) + structure;
  if (heapBytes <= maxHeapBytes) return { literals, heapBytes, managedFields };
  const problem = `the review needs more than the ${maxHeapBytes / 2 ** 20} MiB of heap that reviews may take`;
  throw new BadRequest(`${problem}: give the operator more memory`, 413);
}

/** The position of the quote that ends the string which opens at `at`, or else the end. */
export function endOfString(bytes: Buffer, at: number): number {
  for (at++; at < bytes.length && bytes[at] !== 0x22; at++) if (bytes[at] === 0x5c) at++;
  return at;
}

function followsManagedFieldsKey(bytes: Buffer, at: number): boolean {
  const from = at - managedFieldsKey.length;
  for (let index = 0; index < managedFieldsKey.length; index++) {
    if (bytes[from + index] !== managedFieldsKey.charCodeAt(index)) return false;
  }
  return true;
}

function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

/** Whether a number lies beyond 2^53, where a double cannot hold every integer. */
export function isInexact(number: number): boolean {
  return Math.abs(number) > Number.MAX_SAFE_INTEGER;
}

/**
 * Gives each literal a double of its own, in order: the nearest, or else the next free one. Two integers that differ
 * then compare as different, and each can be traced back to its digits wherever a handler moves it.
 */
function placeholdersFor(literals: ReadonlySet<string>): Map<string, number> {
  const sorted = Array.from(literals, (literal) => ({ literal, size: Math.abs(Number(literal)) })).sort(
    (a, b) => a.size - b.size || (a.literal < b.literal ? -1 : 1),
  );
  const double = new Float64Array(1);
  const bits = new BigUint64Array(double.buffer);
  const last = [0, 0];
  const placeholders = new Map<string, number>();
  for (const { literal, size } of sorted) {
    const side = literal.startsWith("-") ? 1 : 0;
    double[0] = Math.max(size, last[side]!);
    if (double[0] === last[side]) bits[0]!++;
    if (!Number.isFinite(double[0])) throw new BadRequest("the body holds a number that is out of range");
    last[side] = double[0];
    placeholders.set(literal, side ? -double[0] : double[0]);
  }
  return placeholders;
}
