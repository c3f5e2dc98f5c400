import { certificates, defineKind, defineOperator, webhookServer, z } from "keelson";
import { startOperator } from "keelson/testing";
import { expect, test } from "vitest";

test("a write must fit its own version and the main one, but not an older one", async () => {
  const Pool = defineKind({
    group: "enforced-versions.keelson.dev",
    version: "v1",
    kind: "Pool",
    spec: z.object({ size: z.int().refine((size) => size !== 13, "is unlucky") }),
    versions: { v1alpha1: { spec: z.object({ size: z.int().refine((size) => size % 2 === 1, "must be odd") }) } },
  });
  const Old = Pool.versions.v1alpha1;
  await using t = await startOperator(
    defineOperator({
      name: "enforced-versions",
      installs: [Pool],
      setup: (manager) => manager.add(webhookServer({ certs: certificates() }).enforce(Pool).enforce(Old)),
    }),
  );
  const sized = (size: number) => ({ metadata: { generateName: "pool-" }, spec: { size } });

  await expect(t.create(Old, sized(2))).rejects.toThrow("must be odd");
  await expect(t.create(Old, sized(13))).rejects.toThrow("is unlucky");
  expect((await t.create(Pool, sized(2))).spec.size).toBe(2);
});
