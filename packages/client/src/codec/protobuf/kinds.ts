import type { Kind } from "@keelson/api";
import type { Codec, DecodeOptions } from "../codec.ts";
import { protobuf } from "./codec.ts";
import { Decoder } from "./decoder.ts";
import { ProtobufEventDecoder } from "./events.ts";
import { ProtobufListDecoder, type ListReading } from "./list.ts";
import { Memo } from "./memo.ts";
import { Scalars } from "./scalars.ts";
import { Schema } from "./schema.ts";
import { releases } from "./table.generated.ts";

const meta = "meta.k8s.io/v1";

/** The built-in kinds of one release of Kubernetes 1. */
export class ProtobufKinds {
  readonly #schema: Schema | undefined;
  readonly #scalars = new Scalars();

  constructor(minor: number) {
    this.#schema = minor >= releases.oldest && minor <= releases.newest ? new Schema(minor) : undefined;
  }

  /** A codec for all pages of one list, or for one watch, if the table has that kind in this release. */
  codecFor({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">, metadataOnly = false): Codec | undefined {
    const [schema, scalars] = [this.#schema, this.#scalars];
    const whole = schema?.kind(apiVersion, kind);
    if (!schema || !whole) return undefined;
    const name = metadataOnly ? "PartialObjectMetadata" : kind;
    const item = metadataOnly ? schema.message(meta, name) : whole;
    // These are a few long strings, which the cache shares at any length. And so no Secret is ever copied into a memo.
    const isData = apiVersion === "v1" && (kind === "Secret" || kind === "ConfigMap");
    const begin = ({ lean, abridged, frozen }: DecodeOptions): ListReading => {
      const memo = frozen && !abridged && !isData ? new Memo() : undefined;
      const decoder = new Decoder({ lean, abridged: lean && abridged }, scalars, memo);
      return { kind: `${name}List`, item, metadata: schema.message(meta, "ListMeta"), decoder, scalars, memo };
    };
    let reading: ListReading | undefined;
    return {
      ...protobuf,
      decodeList: (options) => new ProtobufListDecoder((reading ??= begin(options))),
      decodeEvents: (options) => new ProtobufEventDecoder(name, item, options, scalars),
    };
  }
}
