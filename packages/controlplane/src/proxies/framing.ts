// How the events of a watch follow one another, in JSON and in protobuf.

/** One way to frame events. */
export interface Framing {
  /** Where the event that begins at `at` ends, or 0 if it is not all there. */
  endOf(bytes: Buffer, at: number): number;
  /** The beginning of an event. */
  readonly torn: string;
  /** An ERROR event. */
  error(status: { readonly code: number; readonly reason: string; readonly message: string }): Buffer;
}

const lines: Framing = {
  torn: '{"type":"MODIFIED","object":{"metadata":{"name":"tor',
  endOf: (bytes, at) => bytes.indexOf("\n", at) + 1,
  error(status) {
    const object = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", ...status };
    return Buffer.from(`${JSON.stringify({ type: "ERROR", object })}\n`);
  },
};

const lengthPrefixed: Framing = {
  torn: "\0\0\x01\0\n\x08MODIFIED",
  endOf(bytes, at) {
    const end = at + 4 <= bytes.length ? at + 4 + bytes.readUInt32BE(at) : Infinity;
    return end <= bytes.length ? end : 0;
  },
  error({ code, reason, message }) {
    const status = [field(1), field(2, "Failure"), field(3, message), field(4, reason), varint(6 << 3), varint(code)];
    const envelope = ["k8s\0", field(1, field(1, "v1"), field(2, "Status")), field(2, ...status)];
    const event = Buffer.concat([Buffer.alloc(4), field(1, "ERROR"), field(2, field(1, ...envelope))]);
    event.writeUInt32BE(event.length - 4);
    return event;
  },
};

/** The framing of a watch with this `Content-Type`. */
export function framingOf(contentType: string | undefined): Framing {
  return contentType?.includes("protobuf") ? lengthPrefixed : lines;
}

/** A protobuf field that holds these strings or bytes. */
function field(number: number, ...parts: (string | Buffer)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint((number << 3) | 2), varint(content.length), content]);
}

function varint(value: number): Buffer {
  return value < 128 ? Buffer.of(value) : Buffer.concat([Buffer.of((value & 127) | 128), varint(value >>> 7)]);
}
