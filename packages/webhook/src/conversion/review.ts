// One ConversionReview, from its bytes to its response. convert.ts converts each object, through the kind's hub.
//
// - Objects are answered in the order in which they came.
// - One object that cannot be converted fails the whole review, even after part of the response has been sent.
import { formatKey, isFields, Pace } from "@keelson/api";
import type { Fields, ObjectKey } from "@keelson/api";
import { BadRequest, endOfString, parseBody, scan } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import { describeError, requestOf } from "../review/envelope.ts";
import type { MemoryBudget } from "../review/memory.ts";
import type { Converter } from "./converter.ts";

/** The answer is sent in pieces of about this many characters. */
const pieceLength = 256 * 1024;
/** All that a review holds beside its objects is a uid and a version. */
const maxEnvelopeBytes = 2 ** 20;
const notObjects = "request.objects must be a list of objects, each with apiVersion and kind";

/**
 * Answers a ConversionReview, as the pieces that it yields and the one that it returns. A review can hold a whole list,
 * so only one object at a time is on the heap, and probes and admission go on meanwhile. It throws only `BadRequest`,
 * and only before its first piece.
 */
export async function* reviewConversion(
  converter: Converter,
  bytes: Buffer,
  options: { readonly heap: MemoryBudget; readonly deadline: number; onFailure(this: void, error: Error): void },
): AsyncGenerator<string, string> {
  const { heap, deadline, onFailure } = options;
  const pace = new Pace();
  const start = startOfObjects(bytes);
  let end = start;
  for (const item of itemsAt(bytes, start)) {
    end = item.end;
    if (pace.due) await pace.rest();
  }
  const { uid, desiredAPIVersion } = envelopeOf(bytes.subarray(0, start), bytes.subarray(end));

  const { convert } = await import("./convert.ts");
  const head = '{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":';
  let piece = `${head}{"uid":${JSON.stringify(uid)},"convertedObjects":[`;
  let begun = false;
  for (const item of itemsAt(bytes, start)) {
    let subject = "an object";
    let acquired = 0;
    try {
      if (pace.due) await pace.rest();
      if (performance.now() > deadline) throw new Error("the deadline passed");
      const text = bytes.subarray(item.start, item.end);
      if (item.start === start && item.end === end && text.every((byte) => byte <= 0x20)) break;
      const scanned = scan(text, heap.size);
      await heap.acquire(scanned.heapBytes, deadline);
      acquired = scanned.heapBytes;
      const { value, exact: received } = parseBody(text, scanned);
      if (!isObject(value)) throw new BadRequest(notObjects);
      subject = `${value.apiVersion} ${value.kind} ${formatKey({ name: "", ...value.metadata })}`;
      const exact = new Map(received);
      const converted = convert(converter, value, desiredAPIVersion, exact);
      piece += (item.start === start ? "" : ",") + stringify(converted, exact.size > 0 ? exact : undefined);
    } catch (cause) {
      if (cause instanceof BadRequest && !begun) throw cause;
      const message = `cannot convert ${subject} to ${desiredAPIVersion}: ${describeError(cause)}`;
      onFailure(new Error(message, { cause }));
      const result = JSON.stringify({ status: "Failure", message });
      return begun ? `${piece}],"result":${result}}}` : `${head}{"uid":${JSON.stringify(uid)},"result":${result}}}`;
    } finally {
      heap.release(acquired);
    }
    if (piece.length < pieceLength) continue;
    begun = true;
    yield piece;
    piece = "";
  }
  return `${piece}],"result":{"status":"Success"}}}`;
}

/** Reads the review without its objects. */
function envelopeOf(before: Buffer, after: Buffer): { uid: string; desiredAPIVersion: string } {
  if (before.length + after.length > maxEnvelopeBytes) throw new BadRequest(notObjects);
  const { value } = parseBody(Buffer.concat([before, after]));
  const { uid, desiredAPIVersion, objects } = requestOf(value, "apiextensions.k8s.io/v1", "ConversionReview");
  if (typeof desiredAPIVersion !== "string") throw new BadRequest("request.desiredAPIVersion must be a string");
  if (after.length === 0 || !Array.isArray(objects) || objects.length > 0) throw new BadRequest(notObjects);
  return { uid, desiredAPIVersion };
}

/** The position after the bracket that opens `request.objects`, or else the end. */
function startOfObjects(bytes: Buffer): number {
  // When an array or an object opens, the last string at each depth is the key that leads to it.
  const keys: string[] = [];
  for (let at = 0, depth = 0; at < Math.min(bytes.length, maxEnvelopeBytes); at++) {
    const byte = bytes[at];
    if (byte === 0x22) {
      const from = at + 1;
      at = endOfString(bytes, at);
      if (depth === 1 || depth === 2) keys[depth] = bytes.toString("latin1", from, Math.min(at, from + 8));
    } else if (byte === 0x7b || byte === 0x5b) {
      if (byte === 0x5b && depth === 2 && keys[1] === "request" && keys[2] === "objects") return at + 1;
      depth++;
    } else if (byte === 0x7d || byte === 0x5d) {
      depth--;
    }
  }
  return bytes.length;
}

/** What lies between the commas of the array whose content begins at `start`. Whether it is JSON shows when it is parsed. */
function* itemsAt(bytes: Buffer, start: number): Generator<{ start: number; end: number }> {
  for (let at = start, depth = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === 0x22) at = endOfString(bytes, at);
    else if (byte === 0x7b || byte === 0x5b) depth++;
    else if (byte === 0x7d || byte === 0x5d) depth--;
    if (depth < 0 || (depth === 0 && byte === 0x2c)) {
      yield { start, end: at };
      if (depth < 0) return;
      start = at + 1;
    }
  }
  if (start < bytes.length) throw new BadRequest("the body is not valid JSON");
}

function isObject(
  value: unknown,
): value is Fields & { apiVersion: string; kind: string; metadata?: Partial<ObjectKey> } {
  if (!isFields(value) || typeof value.apiVersion !== "string" || typeof value.kind !== "string") return false;
  // What a server-side apply prunes may be left with no metadata.
  const metadata = value.metadata ?? {};
  return (
    isFields(metadata) && typeof (metadata.name ?? "") === "string" && typeof (metadata.namespace ?? "") === "string"
  );
}
