export * from "../../manager/src/index.ts";
