import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newVersion } from "../../src/scaffold/new-version.ts";
import { Sources } from "../../src/scaffold/sources.ts";

function add(source: string, version: string, Kind = "Site") {
  const directory = mkdtempSync(join(tmpdir(), "keelson-version-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  mkdirSync(join(directory, "src"));
  writeFileSync(join(directory, "src/site.ts"), source);
  const { edited, files, notes } = newVersion(new Sources(directory), Kind, version, "");
  return { source: edited!["src/site.ts"]!, conversion: String(Object.values(files)[0]), notes };
}

/** The options that the source gives to `defineKind`. */
const optionsIn = (source: string) =>
  // oxlint-disable-next-line typescript/no-implied-eval
  new Function("defineKind", `${source.replace("export const Site =", "return")}`)((options: unknown) => options);

test.each([
  'export const Site = defineKind({ kind: "Site", version: "v1", spec: { a: "}, b" } });',
  'const spec = 1, x = 2;\nconst version = "v1";\nexport const Site = defineKind({\n\tversion,\n\tspec // Mine\n});',
  "export const Site = defineKind({\r\n  \"version\": 'v1',\r\n  spec: [\r\n    `a\r\n b`,\r\n  ], // Mine\r\n  versions: {},\r\n});",
])("the new version is a copy of the main one, and all else stays: %j", (source) => {
  const before = optionsIn(source);
  const twice = add(add(source, "v2").source, "v3-x").source;
  expect(optionsIn(twice)).toEqual({
    ...before,
    versions: { v2: { served: false, spec: before.spec }, "v3-x": { served: false, spec: before.spec } },
  });
});

test("it converts through the hub that the kind has, or else converts every version in use", () => {
  const kind = 'export const Site = defineKind({ version: "v2", versions: { v0: { served: false }, v1: {} } });';
  const pairs = (source: string) =>
    [...add(source, "v3").conversion.matchAll(/convert\((.*), \{/g)].map(([, pair]) => pair);
  expect(pairs(kind)).toEqual(["Site.versions.v2, Site.versions.v1", "Site.versions.v2, Site.versions.v3"]);
  expect(pairs(`${kind}\nhooks.convert(Site.versions.v1, Site, {});`)).toEqual(["Site.versions.v1, Site.versions.v3"]);
  expect(pairs(`${kind}\nhooks.convert(Site, Site.versions.v1, {});`)).toEqual(["Site.versions.v2, Site.versions.v3"]);
});

test("what it cannot do, it refuses", () => {
  const kind = 'export const Site = defineKind({ version: "v1" });';
  expect(() => add(kind, "v1")).toThrow("has the version v1 already");
  expect(() => add(kind, 'v2"')).toThrow(/version/);
  expect(() => add(kind, "v2", "Pod")).toThrow("does not come from defineKind");
  expect(() => add(kind.replace("{", "{ ...names,"), "v2")).toThrow("without a spread");
});

test("it advises to store the new version as the guide does", () => {
  const { notes } = add('export const Site = defineKind({ version: "v1" });', "v2");
  expect(notes?.at(-1)).toContain('set version: "v2" with its schemas, and move v1 into versions');
});
