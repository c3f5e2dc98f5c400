export * from "./gate.ts";
export type * from "./runnable.ts";
