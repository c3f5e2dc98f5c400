export * from "../../manifests/src/index.ts";
