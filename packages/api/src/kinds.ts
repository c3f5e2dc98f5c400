export * from "./built-in/kinds.generated.ts";
export type * from "./built-in/parts.generated.ts";
export type { JSONSchemaProps, ValidationRule } from "./built-in/wire.ts";
