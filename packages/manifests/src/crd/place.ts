import type { JSONSchemaProps } from "@keelson/api/kinds";

/** A node of a schema under construction. */
export type Node = { -readonly [P in keyof JSONSchemaProps]: JSONSchemaProps[P] };

/** Where in a kind a schema stands. */
export interface Place {
  /** Such as `Site v1`. */
  readonly kind: string;
  /** Such as `spec.ports[*].name`. */
  readonly path: string;
  /** Whether something other than the CRD enforces this field's refinements. Nothing can, in a status. */
  readonly refinements: "enforced" | "unenforced" | "status";
  /** The zod schemas around this one. */
  readonly within: readonly object[];
}

/** The place of a field or item. */
export function below(place: Place, step: string): Place {
  return { ...place, path: place.path + step };
}

/** Throws the error for something that no CRD can hold. */
export function refuse(place: Place, what: string, wayOut: string): never {
  throw new Error(`Cannot make a CRD for ${place.kind}: ${place.path} ${what}. ${wayOut}.`);
}

/** Throws for a check that only zod can make, unless something else enforces it. */
export function needsWebhook(place: Place, what: string): void {
  if (place.refinements === "enforced") return;
  const webhook = place.refinements === "status" ? "remove it" : "add .enforce(…) for this version to a webhook server";
  refuse(place, `${what}, which the API server cannot check`, `Write it as a CEL rule with field.rule, or ${webhook}`);
}
