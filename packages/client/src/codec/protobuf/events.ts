import { maxEventSize, type DecodedEvent, type DecodeOptions, type EventDecoder } from "../codec.ts";
import { Decoder } from "./decoder.ts";
import type { Scalars } from "./scalars.ts";
import type { Message } from "./schema.ts";
import { readStatus } from "./status.ts";
import { LooseMessage, tryRead, Unreadable, unwrap } from "./wire.ts";

/** Above this an event is worth abridging, and its copy worth freeing at once. */
const largeEvent = 2 ** 16;

/** One event, as the chunks that brought it. */
interface Frame {
  readonly parts: Buffer[];
  readonly size: number;
}

/** Cuts a watch into frames, each of which is four bytes of length and then one event. */
export class ProtobufEventDecoder implements EventDecoder {
  readonly #kind: string;
  readonly #message: Message;
  readonly #decoder: Decoder;
  readonly #abridging: Decoder | undefined;
  readonly #frames: (Frame | "torn")[] = [];
  #next = 0;
  /** Of the frame that is arriving: how much of its length has been read, that length, and what has come of the rest. */
  #lengthBytes = 0;
  #size = 0;
  #parts: Buffer[] = [];
  #arrived = 0;

  constructor(kind: string, message: Message, { lean, abridged }: DecodeOptions, scalars: Scalars) {
    this.#kind = kind;
    this.#message = message;
    this.#decoder = new Decoder({ lean }, scalars);
    this.#abridging = abridged ? new Decoder({ lean, abridged }, scalars) : undefined;
  }

  get pending(): boolean {
    return this.#next < this.#frames.length;
  }

  push(chunk: Buffer): boolean {
    for (let at = 0; at < chunk.length;) {
      for (; this.#lengthBytes < 4 && at < chunk.length; this.#lengthBytes++)
        this.#size = this.#size * 256 + chunk[at++]!;
      if (this.#lengthBytes < 4) break;
      if (this.#size > maxEventSize) return false;
      const part = chunk.subarray(at, at + this.#size - this.#arrived);
      at += part.length;
      this.#parts.push(part);
      if ((this.#arrived += part.length) === this.#size) this.#add({ parts: this.#parts, size: this.#size });
    }
    return true;
  }

  end(): void {
    if (this.#lengthBytes > 0) this.#add("torn");
  }

  shift(): DecodedEvent {
    const frame = this.#frames[this.#next++]!;
    if (!this.pending) this.clear();
    if (frame === "torn") return { value: undefined, torn: true };
    if (!this.#abridging || frame.size <= largeEvent) return { value: this.#decode(frame, this.#decoder) };
    return { value: this.#decode(frame, this.#abridging), whole: () => this.#decode(frame, this.#decoder) };
  }

  clear(): void {
    this.#next = this.#frames.length = 0;
  }

  #add(frame: Frame | "torn"): void {
    this.#frames.push(frame);
    this.#parts = [];
    this.#lengthBytes = this.#size = this.#arrived = 0;
  }

  #decode({ parts, size }: Frame, decoder: Decoder): unknown {
    if (parts.length === 1) return tryRead(() => this.#event(parts[0]!, decoder));
    const bytes = Buffer.concat(parts, size);
    const event = tryRead(() => this.#event(bytes, decoder));
    // Only a buffer that is not part of Node's pool can be freed.
    if (size > Math.max(largeEvent, Buffer.poolSize)) bytes.buffer.transfer(0);
    return event;
  }

  #event(bytes: Buffer, decoder: Decoder): object {
    const event = new LooseMessage(bytes);
    const type = event.text(1);
    const { kind, message } = unwrap(new LooseMessage(event.bytes(2)).bytes(1));
    if (type === "ERROR" && kind === "Status") return { type, object: readStatus(message) };
    if (kind !== this.#kind) throw new Unreadable();
    return { type, object: decoder.decode(this.#message, message, 0, message.length) };
  }
}
