import { execFileSync } from "node:child_process";
import { mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { connect, readManifests } from "keelson/client";
import { resolveBinaries, sharedControlPlane } from "keelson/controlplane";
import { CustomResourceDefinition } from "keelson/kinds";
import { crdOf, install, toYaml } from "keelson/manifests";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../../packages/controlplane/test/support.ts";
import { execute, keelson, keelsonCommand } from "../support/cli.ts";

const plane = await sharedControlPlane();
const { kubectl } = await resolveBinaries(["kubectl"]);
const scratch = await mkdtemp(join(tmpdir(), "keelson-files-"));
afterAll(() => rm(scratch, { recursive: true }));

async function folder(files: Record<string, string>) {
  const root = join(scratch, uniqueName());
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), text);
  }
  return root;
}

const named = (name: string) => `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${name}}
`;
const crd = (group: string, size = "{type: integer}") => `${named(`boxes.${group}`)}spec:
  group: ${group}
  scope: Cluster
  names: {kind: Box, plural: boxes}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {size: ${size}}}
`;

test("import reads kubebuilder's config/crd, and CRDs at any depth among other files", async () => {
  const root = await folder({
    "crd/kustomization.yaml": "resources: [bases/a.yaml]\n",
    "crd/kustomizeconfig.yaml": "nameReference:\n- fieldSpecs:\n  - kind: CustomResourceDefinition\n",
    "crd/bases/a.yaml": crd("a.test"),
    "crd/patches/webhook_in_boxes.yaml": `${named("boxes.a.test")}spec: {conversion: {strategy: Webhook}}\n`,
    "chart/values.yaml": "replicas: 1\n",
    "chart/templates/service.yaml": "{{- if .Values.service }}\nkind: Service\n{{- end }}\n",
    "chart/crds/deep/b.yml": `apiVersion: v1\nkind: ServiceAccount\nmetadata: {labels: {a: b, a: b}}\n---\n${crd("b.test")}`,
    ".git/c.yaml": crd("c.test"),
  });
  await symlink(root, join(root, "chart/up"));
  const { code, stderr } = await keelson("import", root, "--out", join(root, "out"));
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: expect.stringMatching(/^Skipped .*webhook_in_boxes.yaml, a patch/),
  });
  expect(await readdir(join(root, "out"))).toEqual(["boxes.a.test.ts", "boxes.b.test.ts"]);
  await expect(readManifests(join(root, "crd"))).rejects.toThrow(`Name one, such as ${join(root, "crd/bases")}.`);
});

test("import reads UTF-16 from standard input", async () => {
  const out = join(scratch, uniqueName());
  const input = Buffer.from(`\uFEFF${crd("a.test").replaceAll("\n", "\r\n")}`, "utf16le");
  execFileSync(process.execPath, [keelsonCommand, "import", "-", "--out", out], { input });
  expect(await readdir(out)).toEqual(["boxes.a.test.ts"]);
});

test("a CRD with the ends of int64 imports, and is stored as kubectl stores it", async () => {
  const group = `${uniqueName()}.keelson.dev`;
  const name = `boxes.${group}`;
  const [least, most] = ["-9223372036854775808", "9223372036854775807"];
  const size = `{type: object, maxProperties: ${most}, properties: {
        a: {type: integer, format: int64, minimum: ${least}, maximum: ${most}},
        b: {type: integer, default: ${most}, enum: [${least}, ${most}]}}}`;
  const root = await folder({ "crd.yaml": crd(group, size) });
  expect((await keelson("import", root, "--out", root)).code).toBe(0);
  const imported = crdOf((await import(join(root, `${name}.ts`))).Box);
  const run = async (args: string[], input?: string) => {
    const { code, stdout, stderr } = await execute(kubectl, ["--kubeconfig", plane.kubeconfig, ...args], input);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  };
  const schema = "-ojsonpath={.spec.versions[0].schema}";
  const wanted = await run(["create", "--dry-run=server", schema, "-f-"], crd(group, size));
  expect(wanted).toContain(`"default":${most}`);
  expect(await run(["create", "--dry-run=server", schema, "-f-"], toYaml([imported]))).toBe(wanted);

  await using client = await connect({ kubeconfig: plane.kubeconfig });
  await client.create(CustomResourceDefinition, imported, { dryRun: true });
  await install(client, [imported]);
  onTestFinished(() => plane.request("DELETE", `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`));
  expect(await run(["get", "crd", name, schema])).toBe(wanted);
});
