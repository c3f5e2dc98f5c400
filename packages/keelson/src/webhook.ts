export * from "../../webhook/src/index.ts";
