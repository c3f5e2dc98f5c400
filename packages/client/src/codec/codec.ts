// A codec turns bytes into plain values. It knows no sockets and no verbs, and nothing outside this folder
// knows how a request or a reply is encoded. To add an encoding, implement `Codec` in a folder beside `json/`, and name
// it in `negotiate.ts`. Requests are always written as JSON.
//
// - Malformed input gives `undefined`, never an error: a parser's error would quote the input, which may be a Secret.
// - Chunks may end anywhere, also inside a character.

/** The longest watch event, in bytes. The largest object that etcd holds stays well below it, even fully escaped. */
export const maxEventSize = 32 * 2 ** 20;

/** One encoding of the API's objects. */
export interface Codec {
  /** For messages. */
  readonly name: string;
  readonly mediaType: string;
  decode(bytes: Buffer): unknown;
  decodeList(options: DecodeOptions): ListDecoder;
  decodeEvents(options: DecodeOptions): EventDecoder;
}

/** What a decoder may leave out, as `ListOptions` describes. */
export interface DecodeOptions {
  readonly lean?: boolean;
  readonly abridged?: boolean;
  readonly frozen?: boolean;
}

/** A request's body, with its `Content-Type`. */
export interface EncodedBody {
  readonly type: string;
  readonly bytes: Buffer;
}

/** The metadata of a list. */
export interface ListMeta {
  readonly resourceVersion?: string;
  readonly continue?: string;
  readonly remainingItemCount?: number;
}

/** Some items of a list, with its metadata if that has been read. Custom kinds have it after the items. */
export interface ListSlice {
  readonly items: unknown[];
  readonly metadata: ListMeta | undefined;
}

/** Decodes one list in slices, so that no step is long, and what the caller does not keep is soon collected. */
export interface ListDecoder {
  /** Whether it is known already that `finish` will give nothing. */
  readonly malformed: boolean;
  /** Gives the slices that `chunk` completes. It keeps no reference to the chunk. */
  push(chunk: Buffer): Iterable<ListSlice>;
  /** The last slice, or `undefined` if the bytes were not a whole list. */
  finish(): ListSlice | undefined;
}

/** One event of a watch. If `value` was abridged, `whole` decodes all of it. */
export interface DecodedEvent {
  readonly value: unknown;
  readonly whole?: () => unknown;
  /** There is no value because the stream ended inside the event. */
  readonly torn?: true;
}

/** A queue of one watch's events, each of which is decoded when it is taken. */
export interface EventDecoder {
  /** Whether `shift` has an event to give. */
  readonly pending: boolean;
  /** Gives false, and takes no more, if an event is over `maxEventSize`. */
  push(chunk: Buffer): boolean;
  /** The stream has ended, so what is left is its last event. */
  end(): void;
  shift(): DecodedEvent;
  /** Drops the pending events. */
  clear(): void;
}
