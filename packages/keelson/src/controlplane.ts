export * from "../../controlplane/src/index.ts";
