import { copy } from "@keelson/api";
import type { KubeObject, ObjectMeta, ThrottledLog } from "@keelson/api";
import type { WatchScope } from "../scope/scope.ts";
import { logCallbackError } from "./callback-errors.ts";

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";

/** The part of an object that a scope keeps. It may share parts with `object`, which is never changed. */
export function transformObject(
  scope: Pick<WatchScope, "kind" | "metadataOnly" | "transform">,
  object: KubeObject,
  log: ThrottledLog,
): KubeObject {
  const { kind, metadataOnly, transform } = scope;
  const metadata = withoutManagedFields(object.metadata);
  if (metadataOnly) return { apiVersion: kind.apiVersion, kind: kind.kind, metadata: withoutLastApplied(metadata) };
  const whole = metadata === object.metadata ? object : { ...object, metadata };
  if (!transform) return whole;
  try {
    const result = transform(copy(whole));
    // The cache relies on an object's identity. The round trip copies the result, which the transform may still refer to.
    const { name, namespace, uid, resourceVersion } = metadata;
    const identified = { ...result.metadata, name, namespace, uid, resourceVersion };
    const text = JSON.stringify({ ...result, apiVersion: whole.apiVersion, kind: whole.kind, metadata: identified });
    return JSON.parse(text) as KubeObject;
  } catch (error) {
    logCallbackError(log, "transform", error, object);
    return whole;
  }
}

function withoutManagedFields(metadata: ObjectMeta): ObjectMeta {
  if (metadata.managedFields === undefined) return metadata;
  const { managedFields: _, ...rest } = metadata;
  return rest;
}

// The annotation repeats the whole object, a Secret's data included.
function withoutLastApplied(metadata: ObjectMeta): ObjectMeta {
  if (metadata.annotations?.[lastApplied] === undefined) return metadata;
  const { [lastApplied]: _, ...annotations } = metadata.annotations;
  return { ...metadata, annotations };
}
