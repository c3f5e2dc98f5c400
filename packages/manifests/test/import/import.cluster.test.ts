import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import type { Kind, UntypedInput } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect, readManifests } from "@keelson/client";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, sharedFolder, uniqueName, until } from "@keelson/controlplane/test/support";
import { crdOf } from "../../src/crd/crd.ts";
import { importCrd } from "../../src/import/import.ts";

const root = fileURLToPath(new URL("../../../..", import.meta.url));

/** Imports each CRD, type-checks its sample, then installs a copy in a fresh group and stores the sample. */
async function roundTrip(crds: any[], samples: UntypedInput[], extra = "") {
  const folder = await mkdtemp(join(tmpdir(), "keelson-import-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "node_modules"));
  await symlink(join(root, "packages/keelson"), join(folder, "node_modules/keelson"));
  await symlink(join(root, "node_modules/@types"), join(folder, "node_modules/@types"));
  await writeFile(join(folder, "package.json"), '{"type":"module"}');
  await writeFile(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: join(root, "tsconfig.json"), include: ["."] }),
  );
  const plane = await sharedControlPlane();
  await using client = await connect({ kubeconfig: plane.kubeconfig });
  const namespace = await freshNamespace(plane);
  const stores: (() => Promise<void>)[] = [];
  for (const [at, crd] of crds.entries()) {
    const { fileName, source } = importCrd(crd);
    const name = crd.spec.names.kind;
    const sample = samples.find(({ kind }) => kind === name)!;
    const version = sample.apiVersion!.split("/")[1]!;
    await writeFile(join(folder, fileName), source);
    await writeFile(
      join(folder, `sample${at}.ts`),
      `import { ${name} as K } from "./${fileName}";
       const V = K.versions["${version}"];
       type Types = NonNullable<(typeof V)["~types"]>;
       export const sample: Types["write"] = ${JSON.stringify(sample)};
       export const rewrite = (read: Types["read"]): Types["write"] => read;
       ${extra}`,
    );
    const kind: Kind = (await import(join(folder, fileName)))[name].versions[version];
    expect(crdOf(kind)).toEqual(crd);

    const group = `${uniqueName()}.keelson.dev`;
    const metadata = { name: `${kind.plural}.${group}` };
    await client.create(CustomResourceDefinition, { metadata, spec: { ...crd.spec, group, conversion: undefined } });
    onTestFinished(() =>
      plane.request("DELETE", `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${metadata.name}`),
    );
    const moved = { ...kind, group, apiVersion: `${group}/${version}` };
    const key = { name: sample.metadata!.name!, ...(kind.scope === "Namespaced" && { namespace }) };
    const object = { ...sample, apiVersion: moved.apiVersion, metadata: key };
    stores.push(async () => {
      await until(() => client.create(moved, object, { fieldValidation: "Strict" }));
      expect(await client.get(moved, key)).toMatchObject(object);
    });
  }
  await Promise.all(stores.map((store) => store()));
  const { stdout } = await promisify(execFile)(join(root, "node_modules/.bin/tsc"), [], { cwd: folder }).catch(
    (e) => e,
  );
  expect(stdout).toBe("");
}

test.skipIf(!sharedFolder)("upstream CRDs import, and their samples type-check and round-trip", async () => {
  const crds = await readManifests(join(sharedFolder!, "crds"));
  expect(crds.length).toBeGreaterThan(0);
  await roundTrip(crds, await readManifests(join(sharedFolder!, "crds/samples")));
});

const spec = {
  type: "object",
  description: '*/ throw new Error("ran"); /*\u2028@ts-nocheck\n/',
  required: ["size"],
  properties: {
    size: { type: "integer", default: 1 },
    'a"b\n': { type: "string", enum: ['"', "\\"] },
    port: { "x-kubernetes-int-or-string": true },
    grid: { type: "array", items: { type: "array", items: { type: "number", nullable: true } } },
    any: { "x-kubernetes-preserve-unknown-fields": true },
    inner: { type: "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true },
  },
};
const schema = { openAPIV3Schema: { type: "object", required: ["spec"], properties: { spec } } };
const awkward = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "objects.example.com" },
  spec: {
    group: "example.com",
    scope: "Cluster",
    names: { kind: "Object", plural: "objects" },
    versions: [
      { name: "crd", served: true, storage: true, schema },
      { name: "v2-beta", served: true, storage: false, schema },
    ],
  },
};

test("hostile text stays text, and a default is optional on write and present on read", async () => {
  const values = {
    'a"b\n': '"',
    port: "http",
    grid: [[1.5, null]],
    any: [{}],
    inner: { apiVersion: "v1", kind: "A", x: 1 },
  };
  await roundTrip(
    [awkward],
    [{ apiVersion: "example.com/v2-beta", kind: "Object", metadata: { name: "a" }, spec: values }],
    `export const size = (object: K): number => object.spec.size;
     // @ts-expect-error
     export const wrong: Types["write"] = { spec: { size: "1" } };`,
  );
});

test("names that could escape a file or a string are refused", () => {
  const withSpec = (change: object) => () =>
    importCrd({ ...awkward, spec: { ...awkward.spec, ...change } } as UntypedInput);
  expect(withSpec({ group: "../x" })).toThrow("spec.group");
  expect(withSpec({ names: { kind: 'A"', plural: "objects" } })).toThrow("spec.names.kind");
});
