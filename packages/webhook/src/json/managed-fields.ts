// The `managedFields` of a review's objects are about half of their structure, and handlers hardly ever read them. So
// they stay text until someone does. A handler cannot tell: the property is there, and reads, writes and deletes as usual.
import { isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { parseBody, parseText, type ParsedBody, type Scan } from "./parse.ts";

/** Cutting copies the text, which the weight of a large body leaves no room for. */
const maxBytes = 2 ** 18;

/** A property of the metadata that cannot be enumerated, so that no copy or comparison sees it. */
const lazyKey: unique symbol = Symbol("managedFields");

/** A parsed AdmissionReview. */
export interface ParsedReview extends ParsedBody {
  /** Those of `request.object`, if they have been left as text. */
  readonly managedFields?: LazyManagedFields | undefined;
}

/** Parses an AdmissionReview, but for the `managedFields` of its object and its old object. */
export function parseReview(bytes: Buffer, scanned: Scan): ParsedReview {
  const { literals, managedFields: spans } = scanned;
  if (literals || spans.length === 0 || bytes.length > maxBytes) return parseBody(bytes, scanned);
  const whole = bytes.toString();
  const textOf = (start: number, end: number): string =>
    whole.length === bytes.length ? whole.slice(start, end) : bytes.toString("utf8", start, end);
  let [text, from] = ["", 0];
  for (const { start, end } of spans) {
    text += `${textOf(from, start)}${start} `;
    from = end;
  }
  const value = parseText(text + textOf(from, bytes.length));

  // Each span has become the number of its first byte. One that is not found so was someone's data.
  const request = member(value, "request");
  const holders = [member(member(request, "object"), "metadata"), member(member(request, "oldObject"), "metadata")];
  let managedFields: LazyManagedFields | undefined;
  for (const { start, end } of spans) {
    const at = holders.findIndex((metadata) => member(metadata, "managedFields") === start);
    if (at < 0) return parseBody(bytes, scanned);
    const lazy = new LazyManagedFields(holders[at] as Fields, textOf(start, end));
    holders[at] = undefined;
    if (at === 0) managedFields = lazy;
  }
  return { value, managedFields };
}

/** The `managedFields` property of one object's metadata, which is parsed when it is first read. */
export class LazyManagedFields {
  /** Shared, since V8 keeps an object's own accessors, and all that they refer to, until a full collection. */
  static readonly #accessors: PropertyDescriptor & ThisType<{ readonly [lazyKey]: LazyManagedFields }> = {
    get() {
      return this[lazyKey].#get();
    },
    set(value: unknown) {
      this[lazyKey].#set(value);
    },
  };

  readonly #text: string;
  #value: unknown;
  #hasValue = false;
  #skipping = false;

  constructor(metadata: Fields, text: string) {
    this.#text = text;
    Object.defineProperty(metadata, "managedFields", LazyManagedFields.#accessors);
    Object.defineProperty(metadata, lazyKey, { value: this });
  }

  /** A new copy of what was sent. */
  parse(): unknown {
    return parseText(this.#text);
  }

  /** Runs work that only compares. If the property has never been used, the work reads this instance in its place. */
  skipDuring<T>(work: () => T): T {
    this.#skipping = true;
    try {
      return work();
    } finally {
      this.#skipping = false;
    }
  }

  #get(): unknown {
    if (this.#hasValue) return this.#value;
    return this.#skipping ? this : this.#set(this.parse());
  }

  #set(value: unknown): unknown {
    this.#hasValue = true;
    return (this.#value = value);
  }
}

function member(value: unknown, key: string): unknown {
  return isFields(value) ? value[key] : undefined;
}
