import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { dependencyOn } from "../../src/scaffold/dependency.ts";

function installedAs(specifier: string | undefined, place = "node_modules/keelson") {
  const directory = mkdtempSync(join(tmpdir(), "keelson-installed-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const root = join(directory, place);
  mkdirSync(root, { recursive: true });
  writeFileSync(
    join(root, "package.json"),
    JSON.stringify({ name: "keelson", version: "1.2.3", scripts: { prepare: "exit 1" } }),
  );
  writeFileSync(join(directory, "k.tgz"), "tarball");
  if (specifier)
    writeFileSync(join(directory, "package.json"), JSON.stringify({ devDependencies: { keelson: specifier } }));
  return dependencyOn(root);
}

test.each([
  ["latest", { specifier: "^1.2.3" }],
  ["~1.2.0", { specifier: "^1.2.3" }],
  ["https://example.com/keelson.tgz", { specifier: "https://example.com/keelson.tgz" }],
  ["git+https://example.com/keelson.git#main", { specifier: "git+https://example.com/keelson.git#main", isGit: true }],
  ["someone/keelson", { specifier: "someone/keelson", isGit: true }],
])("installed as %s", (specifier, expected) => {
  expect(installedAs(specifier)).toEqual(expected);
});

test("a tarball is copied into the project, also from pnpm's store layout", async () => {
  const { specifier, vendored } = installedAs(
    "file:k.tgz",
    "node_modules/.pnpm/keelson@file+k.tgz/node_modules/keelson",
  );
  expect(specifier).toBe("file:vendor/keelson-1.2.3.tgz");
  expect(String(await vendored?.read())).toBe("tarball");
});

test("an installation that nothing records is packed again, without being built", async () => {
  const input = await installedAs(undefined).vendored?.read();
  expect(execFileSync("tar", ["-tzf", "-"], { input, encoding: "utf8" })).toBe("package/package.json\n");
});
