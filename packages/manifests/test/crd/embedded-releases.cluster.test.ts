import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { field } from "@keelson/api/field";
import { sharedControlPlane } from "@keelson/controlplane";
import { uniqueName, until } from "@keelson/controlplane/test/support";
import { crdOf } from "../../src/crd/crd.ts";

test("an embedded type keeps the fields of every release, and a misspelt one is still refused", async () => {
  const plane = await sharedControlPlane();
  const kind = defineKind({
    group: `${uniqueName()}.keelson.dev`,
    version: "v1",
    kind: "Thing",
    scope: "Cluster",
    spec: z.object({ pod: field.embedded("PodSpec") }),
  });
  const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  const crd = crdOf(kind);
  await plane.request("POST", crds, crd);
  onTestFinished(() => plane.request("DELETE", `${crds}/${crd.metadata.name}`));
  const path = `/apis/${kind.apiVersion}/${kind.plural}`;
  await until(() => plane.request("GET", path));
  const create = (pod: object) =>
    plane.request<any>("POST", `${path}?dryRun=All&fieldValidation=Strict`, {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: { name: "a" },
      spec: { pod: { containers: [{ name: "a" }], ...pod } },
    });

  // Of Kubernetes 1.38, 1.37, 1.35 alone, and up to 1.30.
  const fields = {
    podNetwork: "Pod",
    evictionResponders: [{ name: "example.com/drain" }],
    workloadRef: { name: "a", podGroup: "b" },
    resourceClaims: [{ name: "gpu", source: { resourceClaimName: "claim" } }],
  };
  expect((await create(fields)).spec.pod).toMatchObject(fields);
  await expect(create({ podNetwrok: "Pod" })).rejects.toThrow('unknown field "spec.pod.podNetwrok"');
});
