import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { execute, keelson, keelsonCommand } from "../support/cli.ts";
import { repository } from "../support/install.ts";

const scratch = mkdtempSync(join(tmpdir(), "keelson-compat-"));
const [project, released] = [join(scratch, "shop"), join(scratch, "released")];
afterAll(() => rmSync(scratch, { recursive: true }));

beforeAll(async () => {
  const files = {
    "package.json": '{ "type": "module" }',
    "samples/widget.yaml": "apiVersion: shop.example/v1alpha1\nkind: Widget",
    "src/api/widget.ts": `import { defineKind, z } from "keelson";
export const Widget = defineKind({
  group: "shop.example",
  version: "v1alpha1",
  kind: "Widget",
  spec: z.object({ message: z.string().min(1) }),
});`,
    "src/operator.ts": `import { defineOperator } from "keelson";
import { Widget } from "./api/widget.ts";
export default defineOperator({ name: "shop", installs: [Widget], setup(manager) {} });`,
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
  }
  symlinkSync(join(repository, "e2e/node_modules"), join(project, "node_modules"));
  expect((await keelson("manifests", project, "--image", "shop:1", "--out", released)).code).toBe(0);
});

function edit(from: string, to: string) {
  const path = join(project, "src/api/widget.ts");
  const text = readFileSync(path, "utf8");
  expect(text).toContain(from);
  writeFileSync(path, text.replace(from, to));
}

test("a version that add writes is compatible, survives round trips and is in the reference", async () => {
  expect(await keelson("add", "version", "Widget", "v1", "--dir", project)).toMatchObject({ code: 0 });
  const [compat, roundTrip] = await Promise.all([
    keelson("compat", released, project),
    execute(process.execPath, [join(project, "test/widget-v1.conversion.test.ts")]),
  ]);
  expect(compat).toEqual({ code: 0, stdout: "", stderr: "No breaking change in 1 CRD.\n" });
  edit("served: false,", "");
  const [early, docs] = await Promise.all([keelson("compat", released, project), keelson("docs", project)]);
  expect(early).toMatchObject({ code: 1, stdout: expect.stringContaining("v1 (served-too-early)") });
  expect(docs.stdout).toMatch(
    /^# The kinds of shop\n[^]*### Widget v1alpha1[^]*stored in[^]*### Widget v1\n[^]*`spec.message`/,
  );
  expect(roundTrip.code, roundTrip.stdout + roundTrip.stderr).toBe(0);
});

test("a skipped stage and a tighter bound are named, until each is waived with a reason", async () => {
  edit('kind: "Widget",', 'kind: "Widget", storageVersion: "v1",');
  edit(".min(1)", ".min(2)");
  const old = readFileSync(join(released, "crds/widgets.shop.example.yaml"), "utf8");
  const { code, stdout, stderr } = await execute(process.execPath, [keelsonCommand, "compat", "-", project], old);
  expect(code).toBe(1);
  expect(stdout.match(/^\S.*/gm)).toEqual([
    "widgets.shop.example v1 (stored-too-early)",
    "widgets.shop.example v1alpha1 .spec.message (bound-tightened)",
  ]);
  expect(stdout).toMatch(/minLength went from 1 to 2.*\n {2}Keep the bound/);

  const waive = (text: string) => {
    writeFileSync(join(project, "compat-waivers.yaml"), text);
    return keelson("compat", released, project);
  };
  const offered = stderr.slice(stderr.indexOf("\n") + 1);
  expect(await waive(offered)).toMatchObject({ code: 1, stderr: expect.stringMatching(/yaml:4: reason: say why/) });
  const first = offered.replace('""', "Nobody has installed it");
  const second = (path: string) =>
    `- { crd: widgets.shop.example, path: ${path}, rule: bound-tightened, reason: Checked }`;
  expect(await waive(first + second(".spec"))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/matches no change[^]*1 breaking change, beside 1 waived/),
  });
  expect(await waive(first + second(".spec.message"))).toMatchObject({ code: 0, stdout: "" });
});

test("an OLD that holds no CRD is no pass", async () => {
  expect(await keelson("compat", join(project, "samples"), project)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("There is no CustomResourceDefinition in"),
  });
});
