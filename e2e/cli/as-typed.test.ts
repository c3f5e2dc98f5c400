// Projects and flags as people save and type them.
import { mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { long } from "../../packages/controlplane/test/support.ts";
import { keelson } from "../support/cli.ts";

const scratch = await mkdtemp(join(tmpdir(), "keelson-typed-"));
await symlink(join(import.meta.dirname, "../node_modules"), join(scratch, "node_modules"));
afterAll(() => rm(scratch, { recursive: true }));

const source =
  'import { defineOperator } from "keelson";\nexport default defineOperator({ name: "a", setup(m) {} });\n';

async function project(files: Record<string, string | Buffer> = {}) {
  const directory = await mkdtemp(join(scratch, "my café (1) "));
  await mkdir(join(directory, "src"));
  const all = { "package.json": '{"type": "module"}', "src/operator.ts": source, ...files };
  for (const [path, content] of Object.entries(all)) await writeFile(join(directory, path), content);
  return directory;
}

const utf16 = {
  "src/operator.ts": Buffer.from(`\uFEFF${source}`, "utf16le"),
  "src/main.ts": 'import "./operator.ts";',
};
const out = `--out=${join(scratch, "unmade")}`;

test.runIf(long).concurrent.each<[string[], Record<string, string | Buffer>, RegExp]>([
  [["manifests", "--watch-namespace=,"], {}, /--watch-namespace names no namespace/],
  [["manifests", "--watch-namespace-selector= "], {}, /--watch-namespace-selector names no namespace/],
  [["manifests", "--config=/dev/stdin"], {}, /--config cannot read from a stream/],
  [["manifests", "--service-monitor", "--runbook-url=file://a/b"], {}, /"file:\/\/a\/b" is not a page/],
  [["manifests", "--format=helm", out], { "package.json": "" }, /package\.json is not JSON/],
  [["docs"], { "package.json": "" }, /Invalid package config .*package\.json/],
  [["docs"], utf16, /\(1\) \w+\/src\/operator\.ts:1: this is not UTF-8/],
  [["build", out], utf16, /operator\.ts is not UTF-8/],
  [["docs"], { "src/operator.ts": '\nthrow new Error("Boom");' }, /\(1\) \w+\/src\/operator\.ts:2: Boom/],
  [["compat", "--waivers", scratch, "-"], {}, /is a folder/],
])("%j fails, and names the cause", async (args, files, message) => {
  const { code, stdout, stderr } = await keelson(...args, await project(files));
  expect({ stdout, stderr }).toEqual({ stdout: "", stderr: expect.stringMatching(message) });
  expect(code).toBeGreaterThan(0);
});

test.concurrent("add leaves alone a file whose letters it would lose", async () => {
  const saved = Buffer.from(`// Café\n${source}`, "latin1");
  const directory = await project({ "src/operator.ts": saved });
  const { code, stderr } = await keelson("add", "runnable", "janitor", "--dir", directory);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("operator.ts is not UTF-8") });
  expect(await readFile(join(directory, "src/operator.ts"))).toEqual(saved);
  expect(await readdir(join(directory, "src"))).toEqual(["operator.ts"]);
});
