import { defineKind, z } from "../../../packages/keelson/src/index.ts";

/** A custom kind that holds what a Pod does. */
export const Workload = defineKind({
  group: "bench.keelson.dev",
  version: "v1",
  kind: "Workload",
  spec: z.looseObject({}),
  status: z.looseObject({}),
});
