export * from "@keelson/testing";
