import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import type { Kind } from "@keelson/api";
import { defineOperator } from "@keelson/manager";
import type { Runnable } from "@keelson/manager";
import { operatorManifests } from "../../src/index.ts";

const kindWith = (spec: z.ZodObject, old: z.ZodObject, served = true) =>
  defineKind({ group: "a.test", version: "v1", kind: "Pool", spec, versions: { v1alpha1: { spec: old, served } } });
const manifestsFor = (kind: Kind, declared: object = {}) => {
  const hooks: Runnable = { name: "hooks", run: async () => {}, declare: () => declared };
  return operatorManifests(defineOperator({ name: "op", installs: [kind], setup: (manager) => manager.add(hooks) }));
};
const disks = (shape: z.ZodRawShape) => z.object({ disks: z.array(z.object(shape)) });

test("a field that storage would drop is refused, unless the kind is converted", async () => {
  const [small, large] = [disks({ a: z.int() }), disks({ a: z.int(), b: z.int() })];
  const lossy = kindWith(small, large);
  await expect(manifestsFor(lossy)).rejects.toThrow("Pool v1alpha1: spec.disks[*].b would be lost");
  await manifestsFor(lossy, { conversions: [{ kind: lossy, path: "/convert" }] });
  await manifestsFor(kindWith(large, small));
  await manifestsFor(kindWith(small, large, false));
  await manifestsFor(kindWith(z.looseObject({}), large));
});

test("enforcing one version does not excuse the refinements of another", async () => {
  const refined = z.object({ a: z.int().refine((a) => a % 2 === 0) });
  const Pool = kindWith(refined, refined);
  const enforcing = (...enforces: Kind[]) =>
    manifestsFor(Pool, {
      webhooks: [{ type: "validating", configuration: "op", name: "a.b.c", path: "/a", rules: [], enforces }],
    });
  await expect(enforcing(Pool)).rejects.toThrow("Pool v1alpha1: spec.a has a refinement");
  await enforcing(Pool, Pool.versions.v1alpha1);
});

test("the Deployment gets the settings that the manifests were computed for", async () => {
  const directory = await mkdtemp(join(tmpdir(), "keelson-config-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  const configFile = join(directory, "config.yaml");
  await writeFile(configFile, "\ufeffcity: Zürich\n", "utf16le");
  const config = z.object({ city: z.string(), namespace: z.string() });
  const objects = await operatorManifests(defineOperator({ name: "op", config, setup() {} }), {
    configFile,
    namespace: "ops",
  });
  expect(objects.find(({ kind }) => kind === "ConfigMap")?.data).toEqual({ "config.yaml": "city: Zürich\n" });
  expect(JSON.stringify(objects.find(({ kind }) => kind === "Deployment"))).toContain('"--namespace=ops"');
});
