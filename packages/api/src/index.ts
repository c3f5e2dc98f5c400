export * from "./clock.ts";
export * from "./declarations.ts";
export * from "./kind.ts";
export * from "./logger.ts";
export * from "./object.ts";
export * from "./permissions.ts";
