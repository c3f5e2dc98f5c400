export * from "./kinds.generated.ts";
export type * from "./parts.generated.ts";
export type { JSONSchemaProps, ValidationRule } from "./wire.ts";
