export * from "@keelson/builder";
