import { deepEqual } from "@keelson/api";
import type { KubeObject } from "@keelson/api";

/**
 * The spec changed. For a kind without a generation, such as ConfigMap, every update passes.
 *
 * @example
 * ```ts
 * controller("sites").for(Website, { on: [generationChanged] });
 * ```
 */
export function generationChanged(old: KubeObject, object: KubeObject): boolean {
  return object.metadata.generation === undefined || old.metadata.generation !== object.metadata.generation;
}

/**
 * The labels changed.
 *
 * @example
 * ```ts
 * controller("sites").for(Website, { on: [generationChanged, labelsChanged] });
 * ```
 */
export function labelsChanged(old: KubeObject, object: KubeObject): boolean {
  return !deepEqual(old.metadata.labels, object.metadata.labels);
}

/**
 * The annotations changed.
 *
 * @example
 * ```ts
 * controller("sites").for(Website, { on: [generationChanged, annotationsChanged] });
 * ```
 */
export function annotationsChanged(old: KubeObject, object: KubeObject): boolean {
  return !deepEqual(old.metadata.annotations, object.metadata.annotations);
}
