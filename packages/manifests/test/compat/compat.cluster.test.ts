import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { sharedControlPlane } from "@keelson/controlplane";
import { uniqueName, until } from "@keelson/controlplane/test/support";
import { cases, crdWith } from "./cases.ts";

const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** Installs a CRD with a version for each schema, and gives a function that says what the server makes of a spec. */
async function install(schemas: readonly JSONSchemaProps[]) {
  const plane = await sharedControlPlane();
  const group = `${uniqueName()}.keelson.dev`;
  // The stored version keeps everything, so that only the version that is written to has a say.
  const stored = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const crd = crdWith(group, { v1: stored, ...Object.fromEntries(schemas.map((each, at) => [`v${at + 2}`, each])) });
  await plane.request("POST", `${crds}?fieldValidation=Strict`, crd);
  onTestFinished(() => plane.request("DELETE", `${crds}/${crd.metadata.name}`));
  await until(() => plane.request("GET", `/apis/${group}/v1/things`));
  // The server holds back each create for two seconds while a CRD is new, so they are sent together.
  return (at: number, spec: object) => {
    const apiVersion = `${group}/v${at + 2}`;
    const object = { apiVersion, kind: "Thing", metadata: { name: "a" }, spec };
    return plane.request<{ spec: object }>("POST", `/apis/${apiVersion}/things?dryRun=All`, object).then(
      (created) => created.spec,
      (error: Error) => (expect(error.message).toMatch(/invalid|must be|expected/i), "refused"),
    );
  };
}

test("a real API server refuses or changes an object where compat says so, and only there", async () => {
  const all = Object.entries(cases);
  const create = await install(all.flatMap(([, { old, next }]) => [old, next]));
  const verdicts = all.flatMap(([title, { specs, found }], at) =>
    specs.map(async (spec) => {
      const [before, after] = await Promise.all([create(2 * at, spec), create(2 * at + 1, spec)]);
      expect.soft(before, title).not.toBe("refused");
      expect.soft(!isDeepStrictEqual(before, after), title).toBe(found.length > 0);
    }),
  );
  await Promise.all(verdicts);
});
