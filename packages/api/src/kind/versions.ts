import type { Kind } from "./kind.ts";

/** One version of a kind, as a CRD lists it. */
export interface VersionState {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
}

/** Every version that a kind's definition has. Empty for a kind without one. */
export function versionsOf(kind: Kind): readonly VersionState[] {
  const definition = kind.definition?.();
  if (definition === undefined) return [];
  if (typeof definition === "string") {
    return (JSON.parse(definition) as { spec: { versions: VersionState[] } }).spec.versions;
  }
  const { version, versions, storageVersion = version } = definition;
  return Object.entries({ [version]: definition, ...versions }).map(([name, { served = true }]) => {
    return { name, served, storage: name === storageVersion };
  });
}
