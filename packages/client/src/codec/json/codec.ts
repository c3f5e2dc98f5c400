import type { Codec } from "../codec.ts";
import { JsonEventDecoder } from "./events.ts";
import { JsonListDecoder } from "./list.ts";
import { tryParse } from "./parse.ts";

/** The encoding that every server has for every kind. */
export const json: Codec = {
  name: "JSON",
  mediaType: "application/json",
  decode: (bytes) => tryParse(bytes.toString()),
  decodeList: (options) => new JsonListDecoder(options),
  decodeEvents: (options) => new JsonEventDecoder(options),
};
