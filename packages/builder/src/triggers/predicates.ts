import { deepEqual } from "@keelson/api";
import type { KubeObject } from "@keelson/api";

/**
 * A predicate for the option `on`, which passes an update that changes the spec. For a kind without a generation, such
 * as ConfigMap, every update passes.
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
 * A predicate for the option `on`, which passes an update that changes the labels.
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
 * A predicate for the option `on`, which passes an update that changes the annotations.
 *
 * @example
 * ```ts
 * controller("sites").for(Website, { on: [generationChanged, annotationsChanged] });
 * ```
 */
export function annotationsChanged(old: KubeObject, object: KubeObject): boolean {
  return !deepEqual(old.metadata.annotations, object.metadata.annotations);
}
