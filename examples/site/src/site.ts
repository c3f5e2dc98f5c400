import { defineKind, z } from "keelson";
import type { ObjectOf } from "keelson";

export const Site = defineKind({
  group: "demo.keelson.dev",
  version: "v1",
  kind: "Site",
  spec: z.object({
    image: z.string(),
    pages: z.string().min(1).describe("The ConfigMap that holds the pages"),
    replicas: z.int().min(0).max(100).default(1),
    expose: z.boolean().default(true),
  }),
  status: z.object({ readyReplicas: z.int().optional() }),
});

export type Site = ObjectOf<typeof Site>;
