// Protobuf's wire format, and the envelope that Kubernetes puts around each object.

/** Bytes that are malformed, or hold something that the table lacks. It never leaves this folder. */
export class Unreadable extends Error {}

/** What `read` gives, or `undefined` if its input is unreadable. */
export function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    // Embedded JSON can be nested deeper than the stack.
    if (error instanceof Unreadable || error instanceof RangeError) return undefined;
    throw error;
  }
}

/** "k8s\0", with which every envelope begins. */
export const magic = 0x6b387300;

/** The tag of a field that holds an integer or a boolean. */
export const varint = (field: number): number => field << 3;
/** The tag of a field that holds a string, bytes or a message. */
export const delimited = (field: number): number => (field << 3) | 2;

/** Finds fields in some bytes. */
export class Wire {
  bytes: Buffer;
  /** The number and wire type of the field that was found last, and where its value begins. */
  tag = 0;
  from = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  /** Finds the field at `at` in a message that ends at `end`, and gives where the field ends. */
  field(at: number, end: number): number {
    const tag = this.bytes[at]!;
    const next = this.bytes[at + 1]!;
    let to = at + 2;
    // Most fields have a tag of one byte, and then a length or an integer of one byte.
    if ((tag & 0x85) === 0 && next < 128) {
      this.tag = tag;
      this.from = tag & 2 ? to : at + 1;
      if (tag & 2) to += next;
    } else to = this.extent(at);
    if (to <= end) return to;
    throw new Unreadable();
  }

  /** The same for a field that may not have arrived in full. */
  extent(at: number): number {
    const { bytes } = this;
    let tag = bytes[at++]!;
    if (tag > 127) tag = (tag & 127) | (bytes[at++]! << 7);
    this.tag = tag;
    const wireType = tag & 7;
    if (tag >= 1 << 14 || wireType > 2) throw new Unreadable();
    const start = (this.from = at);
    if (wireType === 1) return at + 8;
    while (bytes[at++]! > 127) if (at - start === 10) throw new Unreadable();
    if (wireType === 0) return at;
    const length = at - start === 1 ? bytes[start]! : this.int(start, at);
    if (!(length >= 0)) throw new Unreadable();
    return (this.from = at) + length;
  }

  /** A signed integer, which beyond 2^53 is rounded just as `JSON.parse` rounds it. */
  int(from: number, to: number): number {
    const { bytes } = this;
    let low = bytes[from]!;
    if (to - from === 1) return low;
    low &= 127;
    let at = from + 1;
    let shift = 7;
    for (; at < to && shift < 28; shift += 7) low |= (bytes[at++]! & 127) << shift;
    if (at === to) return low;
    low |= bytes[at]! << 28;
    let high = (bytes[at++]! & 127) >> 4;
    for (shift = 3; at < to; shift += 7) high |= (bytes[at++]! & 127) << shift;
    return high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
  }
}

/** A message's fields by their tags, for the few small messages that need no table. */
export class LooseMessage {
  readonly #wire: Wire;

  constructor(bytes: Buffer = Buffer.alloc(0)) {
    this.#wire = new Wire(bytes);
  }

  *all(tag: number): Generator<Buffer, undefined> {
    const wire = this.#wire;
    for (let at = 0; at < wire.bytes.length;) {
      at = wire.field(at, wire.bytes.length);
      if (wire.tag === tag) yield wire.bytes.subarray(wire.from, at);
    }
  }

  bytes(field: number): Buffer | undefined {
    return this.all(delimited(field)).next().value;
  }

  /** Absent if it is empty, as in JSON. */
  text(field: number): string | undefined {
    return this.bytes(field)?.toString() || undefined;
  }

  int(field: number): number | undefined {
    const bytes = this.all(varint(field)).next().value;
    return (bytes && new Wire(bytes).int(0, bytes.length)) || undefined;
  }
}

/** The kind that an envelope names, and that object's message. */
export function unwrap(bytes: Buffer | undefined): { kind: string | undefined; message: Buffer } {
  if (!bytes || bytes.length < 4 || bytes.readUInt32BE(0) !== magic) throw new Unreadable();
  const envelope = new LooseMessage(bytes.subarray(4));
  const message = envelope.bytes(2);
  if (!message) throw new Unreadable();
  return { kind: new LooseMessage(envelope.bytes(1)).text(2), message };
}
