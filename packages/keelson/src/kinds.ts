export * from "../../api/src/kinds.ts";
