export * from "./built-in/kinds.generated.ts";
export type * from "./built-in/parts.generated.ts";
export type { JSONSchemaProps } from "./built-in/wire.ts";
export type { ValidationRule } from "./kind/definition.ts";
