// Protobuf, for the lists and watches of built-in kinds. It gives the very objects that the server's JSON would.
//
//   codec.ts     What is always loaded: enough to read a refusal (status.ts, wire.ts)
//   kinds.ts     The way into the rest, which is loaded by the first list or watch of a built-in kind
//   list.ts, events.ts   Cut a reply into objects
//   decoder.ts   Reads an object by the fields that schema.ts finds in the generated table
//   scalars.ts, shapes.ts, memo.ts   How it makes strings, makes objects, and shares both
//
// Nothing is ever skipped for being unknown. A field that the table lacks makes the input malformed, even if it is
// zero, since a pointer to zero looks the same and matters. The caller then asks for JSON.
import type { Codec } from "../codec.ts";
import { json } from "../json/codec.ts";
import { readStatus } from "./status.ts";
import { tryRead, unwrap } from "./wire.ts";

/** Protobuf without a table, which reads only a Status. To JSON's decoders, a list or a watch in it is malformed. */
export const protobuf: Codec = {
  ...json,
  name: "protobuf",
  mediaType: "application/vnd.kubernetes.protobuf",
  decode: (bytes) =>
    tryRead(() => {
      const { kind, message } = unwrap(bytes);
      return kind === "Status" ? readStatus(message) : undefined;
    }),
};
