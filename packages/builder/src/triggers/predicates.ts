import { deepEqual } from "@keelson/api";
import type { KubeObject } from "@keelson/api";

/** Whether an update matters. It is not asked about an object that appears, goes or begins to be deleted. */
export type Predicate<T extends KubeObject = KubeObject> = (old: T, object: T) => boolean;

/** The spec changed. For a kind without a generation, such as ConfigMap, every update passes. */
export function generationChanged(old: KubeObject, object: KubeObject): boolean {
  return object.metadata.generation === undefined || old.metadata.generation !== object.metadata.generation;
}

/** The labels changed. */
export function labelsChanged(old: KubeObject, object: KubeObject): boolean {
  return !deepEqual(old.metadata.labels, object.metadata.labels);
}

/** The annotations changed. */
export function annotationsChanged(old: KubeObject, object: KubeObject): boolean {
  return !deepEqual(old.metadata.annotations, object.metadata.annotations);
}
