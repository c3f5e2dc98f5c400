import type { JSONSchemaProps } from "@keelson/api/kinds";
import type { Crd } from "./crd.ts";

/** Throws if, with no conversion, the API server would accept a field in one version and drop it from storage. */
export function checkNothingIsDropped({ spec: { names, versions } }: Crd): void {
  const storage = versions.find((version) => version.storage)!;
  for (const { name, served, schema } of versions) {
    const path = served && firstDropped(schema?.openAPIV3Schema, storage.schema?.openAPIV3Schema, "");
    if (!path) continue;
    throw new Error(
      `Cannot make a CRD for ${names.kind} ${name}: ${path.slice(1)} would be lost, since objects are stored as ` +
        `${storage.name}, which lacks it. Add the field there, or .convert(…) to a webhook server.`,
    );
  }
}

function firstDropped(
  written: JSONSchemaProps | undefined,
  stored: JSONSchemaProps | undefined,
  path: string,
): string | undefined {
  if (!written || !stored) return undefined;
  const valuesOf = ({ additionalProperties }: JSONSchemaProps): JSONSchemaProps | undefined =>
    typeof additionalProperties === "object" ? additionalProperties : undefined;
  const known = stored.properties ?? {};
  for (const [name, field] of Object.entries(written.properties ?? {})) {
    const kept = Object.hasOwn(known, name) ? known[name] : valuesOf(stored);
    if (!kept && !stored["x-kubernetes-preserve-unknown-fields"]) return `${path}.${name}`;
    const below = firstDropped(field, kept, `${path}.${name}`);
    if (below) return below;
  }
  return (
    firstDropped(written.items, stored.items, `${path}[*]`) ??
    firstDropped(valuesOf(written), valuesOf(stored), `${path}[*]`)
  );
}
