export * from "../../api/src/index.ts";
