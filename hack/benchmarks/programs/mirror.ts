import { defineKind, z } from "../../../packages/keelson/src/index.ts";

/** The kind of the README's operator. */
export const Mirror = defineKind({
  group: "example.com",
  version: "v1",
  kind: "Mirror",
  spec: z.object({ source: z.string() }),
  status: z.object({ keys: z.int().optional() }),
});
