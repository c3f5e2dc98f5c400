export * from "@keelson/api/kinds";
