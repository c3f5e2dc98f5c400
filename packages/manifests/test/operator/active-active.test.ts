import { defineOperator } from "@keelson/manager";
import { expect, test } from "vitest";
import { olmBundle, operatorManifests } from "../../src/index.ts";

const operator = defineOperator({ name: "shop", setup() {} });
const options = { image: "registry.example.com/shop:1.0.0", args: ["--active-active"] };

test("active replicas are ready for kubectl scale, which applying the manifests again does not undo", async () => {
  const objects: any[] = await operatorManifests(operator, options);
  const { spec } = objects.find(({ kind }) => kind === "Deployment");
  expect(spec).not.toHaveProperty("replicas");
  expect(spec.template.spec.containers[0].args).toContain("--active-active");
  expect(spec.template.spec.topologySpreadConstraints).toHaveLength(1);
  expect(objects.map(({ kind }) => kind)).toContain("PodDisruptionBudget");
});

test("an OLM bundle has the flag and the rights", async () => {
  const text = Object.values(await olmBundle(operator, { ...options, replicas: 3 })).join("\n");
  expect(text).toContain("--active-active");
  expect(text.replaceAll(/\s+/g, " ")).toMatch(/- leases verbs: - list - watch - create - update - patch - delete/);
});

test("the flag is refused without leader election", async () => {
  await expect(operatorManifests(operator, { args: ["--active-active", "--leader-elect=false"] })).rejects.toThrow(
    "--active-active needs --leader-elect",
  );
});
