// The annotations that hold a version's losses while an object is in another: `VERSION.conversion.keelson.dev/saved`,
// and an empty one for each mark. Anyone who can write the object can write them, so they are read with suspicion.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { isInexact } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import type { Loss } from "./losses.ts";

/** Annotations by their keys. */
export type Annotations = Readonly<Record<string, string>>;

const domain = ".conversion.keelson.dev/";
/** A longer text is compressed. */
const plainLength = 4096;
/** The API server takes no larger object. */
const maxObjectBytes = 3 * 2 ** 20;
/** Nor more in all of an object's annotations. */
const maxAnnotationBytes = 256 * 1024;

/** Metadata without these annotations, and the annotations. */
export function splitSaved(metadata: Fields): [metadata: Fields, saved: Annotations] {
  const { annotations, ...rest } = metadata;
  const entries = Object.entries(isFields(annotations) ? (annotations as Annotations) : {});
  const { saved, others } = Object.groupBy(entries, ([key]) => (key.includes(domain) ? "saved" : "others"));
  if (!saved) return [metadata, {}];
  return [{ ...rest, ...(others && { annotations: Object.fromEntries(others) }) }, Object.fromEntries(saved)];
}

/** Metadata with these annotations. Throws if the server would refuse so many. */
export function joinSaved(metadata: Fields, saved: Annotations): Fields {
  if (Object.keys(saved).length === 0) return metadata;
  const annotations = { ...(metadata.annotations as Annotations), ...saved };
  const bytes = Object.entries(annotations).reduce((sum, [key, value]) => sum + Buffer.byteLength(key + value), 0);
  if (bytes > maxAnnotationBytes) {
    throw new Error(
      "what that version cannot hold does not fit in the 256 KiB of an object's annotations. " +
        "Make the object smaller, or add the large fields to that version",
    );
  }
  return { ...metadata, annotations };
}

/** Those that are not a version's. */
export function withoutVersion(saved: Annotations, version: string): Annotations {
  return Object.fromEntries(Object.entries(saved).filter(([key]) => !key.startsWith(version + domain)));
}

/** Whether a version's mark is there. */
export function hasMark(saved: Annotations, version: string, mark: string): boolean {
  return Object.hasOwn(saved, version + domain + mark);
}

/** The annotations for a version's losses. */
export function writeSaved(
  version: string,
  loss: Loss,
  marks: Iterable<string>,
  exact: Map<number, string>,
): Annotations {
  const text = stringify(loss, exact.size > 0 ? exact : undefined);
  return {
    [`${version}${domain}saved`]: text.length > plainLength ? deflateRawSync(text).toString("base64") : text,
    ...Object.fromEntries(Array.from(marks, (mark) => [version + domain + mark, ""])),
  };
}

/** A version's losses, if there are any. Their large numbers are added to `exact`. Throws if the text is damaged. */
export function readSaved(saved: Annotations, version: string, exact: Map<number, string>): Loss | undefined {
  const stored = saved[`${version}${domain}saved`];
  if (stored === undefined) return undefined;
  const text = stored.startsWith("{")
    ? stored
    : inflateRawSync(Buffer.from(stored, "base64"), { maxOutputLength: maxObjectBytes }).toString();
  const revive = (_key: string, value: unknown, context?: { source: string }): unknown => {
    if (typeof value !== "number" || !isInexact(value) || !Number.isFinite(value)) return value;
    let placeholder = value;
    while ((exact.get(placeholder) ?? context!.source) !== context!.source) placeholder *= 1 + Number.EPSILON;
    exact.set(placeholder, context!.source);
    return placeholder;
  };
  return JSON.parse(text, /\d{16}|\de\+/.test(text) ? revive : undefined) as Loss;
}
