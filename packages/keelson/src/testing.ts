export * from "../../testing/src/index.ts";
