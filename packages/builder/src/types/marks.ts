// The labels and annotations on children and their owners. They outlive a release, so none may change.
import { digest, isLabelKey } from "@keelson/api";
import type { KubeObject } from "@keelson/api";

/** The label and annotations that record a child's owner. */
export interface OwnershipKeys {
  /** The label that holds the owner's uid. */
  readonly uidLabel: string;
  /** The annotation that holds its `namespace/name`, where an owner reference cannot. */
  readonly keyAnnotation: string;
  /** The annotation that holds its `Kind.group`, likewise. */
  readonly kindAnnotation: string;
}

/** A digest of the owner's kind and key, by which the server can select its children whatever its uid. */
export const keyLabel = "keelson.dev/owner-key";

/** The child's own kind and key, which tell it from a copy. A generated name is given as its prefix and `*`. */
export const madeAsAnnotation = "keelson.dev/made-as";

/** Names the field manager that applied a child, or the first of several. */
export const appliedByAnnotation = "keelson.dev/applied-by";

/** Holds a digest of what that manager last applied. */
export const digestAnnotation = "keelson.dev/applied-digest";

/** Each further manager has an annotation that begins so, and holds its name and its digest. */
export const alsoPrefix = "keelson.dev/also-applied-";

export function isApplierAnnotation(key: string): boolean {
  return key === appliedByAnnotation || key === digestAnnotation || key.startsWith(alsoPrefix);
}

/** Begins the name of each annotation that holds a note of `ctx.remember`. */
export const notePrefix = "notes.keelson.dev/";

/** On a child, the name of its owner's note that is to be forgotten when a reconcile deletes the child. */
export const notedAsAnnotation = "keelson.dev/noted-as";

/** People set this to "true" on an object that is to be left alone. */
export const pausedAnnotation = "keelson.dev/paused";

/** The annotations by which people steer keelson itself: the pause, and the notes, which they may remove. */
export function steeringOf({ metadata }: KubeObject): [string, string][] {
  return Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key === pausedAnnotation || key.startsWith(notePrefix),
  );
}

export function isPaused({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[pausedAnnotation] === "true";
}

/** The annotation that holds a note. */
export function noteAnnotation(name: string): string {
  if (isLabelKey(notePrefix + name)) return notePrefix + name;
  const readable = name.replaceAll(/[^\w.-]/g, "-").replace(/^[_.-]+/, "");
  return notePrefix + readable.slice(0, 50) + digest(name).slice(0, 12);
}
