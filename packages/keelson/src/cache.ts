export * from "../../cache/src/index.ts";
