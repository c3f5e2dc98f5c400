export * from "../../builder/src/index.ts";
