import type { KubeObject } from "@keelson/api";
import type { Index } from "@keelson/cache";
import { watchesOf } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";

/**
 * Says why a mapper cannot use an index: it looks beyond the metadata of a kind of which the controller keeps no more,
 * so it would find nothing. The index is tried on `object`, or on an empty one.
 */
export function beyondMetadata(spec: ControllerSpec, index: Index, object?: KubeObject): string | undefined {
  const { kind, apiVersion } = index.kind;
  const caches = watchesOf(spec, index.kind).map(({ read }) => read.cache);
  if (!caches.includes("metadata") || !caches.every((cache) => cache === "metadata" || cache === "none"))
    return undefined;
  const metadata = { name: "", uid: "", resourceVersion: "", labels: {}, annotations: {} };
  let field: string | undefined;
  const spy = new Proxy({ ...(object ?? { apiVersion, kind, metadata }) } as KubeObject, {
    get(target, key): unknown {
      if (typeof key === "string" && !(key in target)) field ??= key;
      return Reflect.get(target, key);
    },
  });
  try {
    index.keys(spy);
  } catch {
    // What it touched before it threw is all that matters.
  }
  if (field === undefined) return undefined;
  return (
    `an index of ${kind} reads "${field}", but mappers see only the metadata of a kind with cache: "metadata". ` +
    `Remove that option, or use transform to keep what the index needs`
  );
}
