// What an object remembers of its resource. It is stored in users' clusters, so no field may change its meaning, and
// `tagOf` and `keyOf` must give the same for ever.
import { digest, isFields } from "@keelson/api";
import type { KubeObject } from "@keelson/api";

/** The note on an object. With none, nothing has been asked of the provider. */
export interface ExternalRecord {
  /** The uid that the object had when the note was first written. A restore gives it another. */
  readonly seed: string;
  readonly id?: string;
  /** The resource was there before the object. */
  readonly adopted?: true;
  /** A create has begun, and nobody knows how it ended. */
  readonly creating?: true;
  /** Until this time, in milliseconds since the epoch, the last create may take effect or be hidden. */
  readonly until?: number;
  /** What that create threw. */
  readonly error?: string;
  /** It was sent after an earlier one of unknown end, so there may be two resources. */
  readonly repeated?: true;
  /** Its deletion has begun, so if it is absent it was not lost, and nothing has replaced it. */
  readonly deleting?: true;
  /** The id of the resource that was lost, and that this one replaces. */
  readonly replaces?: string;
}

/** Anything but a record counts as none. */
export function recordOf(note: unknown): ExternalRecord | undefined {
  if (!isFields(note) || typeof note.seed !== "string") return undefined;
  const texts = [note.id, note.error, note.replaces].every((each) => each === undefined || typeof each === "string");
  return texts && typeof (note.until ?? 0) === "number" ? (note as unknown as ExternalRecord) : undefined;
}

/** It covers the object's name, so nobody can write a note that gives another object's tag. */
export function tagOf({ kind, metadata }: KubeObject, name: string, { seed }: ExternalRecord): string {
  return digest([kind, metadata.namespace ?? "", metadata.name, name, seed]).slice(0, 32);
}

/** It follows from the resource before, so an object from an old backup comes upon the same keys again. */
export function keyOf(tag: string, { replaces = "" }: ExternalRecord): string {
  return digest([tag, replaces]).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
