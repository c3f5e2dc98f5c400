import { defineKind, z } from "../../../packages/keelson/src/index.ts";

/** The custom kind of the scenarios that reconcile. */
export const Widget = defineKind({
  group: "bench.keelson.dev",
  version: "v1",
  kind: "Widget",
  spec: z.object({ message: z.string() }),
  status: z.object({ configMap: z.string().optional() }),
});
