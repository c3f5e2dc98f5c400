import type { JSONSchemaProps } from "@keelson/api/kinds";

/** A node of a schema under construction. */
export type Node = { -readonly [P in keyof JSONSchemaProps]: JSONSchemaProps[P] };

/** Where in a kind a schema stands. */
export interface SchemaLocation {
  /** Such as `Site v1`. */
  readonly kind: string;
  /** Such as `spec.ports[*].name`. */
  readonly path: string;
  /** Whether something other than the CRD enforces this field's refinements. Nothing can, in a status. */
  readonly refinements: "enforced" | "unenforced" | "status";
  /** The zod schemas around this one. */
  readonly within: readonly object[];
}

/** The location of a field or item. */
export function below(location: SchemaLocation, step: string): SchemaLocation {
  return { ...location, path: location.path + step };
}

/** Throws the error for something that no CRD can hold. */
export function refuse(location: SchemaLocation, what: string, advice: string): never {
  throw new Error(`Cannot make a CRD for ${location.kind}: ${location.path} ${what}. ${advice}.`);
}

/** Throws for a check that only zod can make, unless something else enforces it. */
export function needsWebhook(location: SchemaLocation, what: string): void {
  if (location.refinements === "enforced") return;
  const webhook =
    location.refinements === "status" ? "remove it" : "add .enforce(…) for this version to a webhook server";
  refuse(
    location,
    `${what}, which the API server cannot check`,
    `Write it as a CEL rule with field.rule, or ${webhook}`,
  );
}
