// Installs share a CRD, and one of them converts its objects.
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { convertedByAnnotation, converts, injectCaAnnotation } from "@keelson/manager";
import type { Manifest } from "@keelson/manifests";
import type { Scope } from "./other-installs.ts";
import type { Target } from "./target.ts";

/** `object`, which if it is a CRD that another install converts is left pointing at that one. */
export async function keepConverter(target: Target, object: Manifest, others: readonly Scope[]): Promise<Manifest> {
  const spec = object.spec as CustomResourceDefinition["spec"];
  if (object.kind !== CustomResourceDefinition.kind || !spec.conversion?.webhook) return object;
  const live = await target.client.get(CustomResourceDefinition, object.metadata);
  if (!live || !others.some((other) => converts(other, live))) return object;
  const { caBundle, ...clientConfig } = live.spec.conversion!.webhook!.clientConfig!;
  const theirs = [convertedByAnnotation, injectCaAnnotation].map(
    (key) => [key, live.metadata.annotations?.[key]] as const,
  );
  const annotations = { ...object.metadata.annotations, ...Object.fromEntries(theirs) } as Record<string, string>;
  const conversion = { ...spec.conversion, webhook: { ...spec.conversion.webhook, clientConfig } };
  return { ...object, metadata: { ...object.metadata, annotations }, spec: { ...spec, conversion } };
}
