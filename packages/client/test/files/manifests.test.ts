import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { parseManifests, readManifests } from "../../src/files/manifests.ts";

const head = "apiVersion: v1\nkind: Thing\n";
const thing = { apiVersion: "v1", kind: "Thing" };

test("scalars are read as kubectl reads them", () => {
  const text = `${head}a: [on, "on", No, 0644, 0x1f, 1_000, 1e3, 12:30, 2024-01-02, ~, !!str 1, 1.2.3, -2]\nb: &b {x: 1}\nc: {<<: *b, z: 2}\n`;
  expect(parseManifests(text, "f")[0]).toEqual({
    ...thing,
    a: [true, "on", false, 420, 31, 1000, 1000, "12:30", "2024-01-02", null, "1", "1.2.3", -2],
    b: { x: 1 },
    c: { x: 1, z: 2 },
  });
});

test("documents, lists and JSON all give their objects", () => {
  const json = JSON.stringify(thing);
  for (const text of [
    `---\n${head}---\n# nothing\n---\n${head}---\n`,
    `${json}\n${json}\n`,
    `{"apiVersion":"v1","kind":"List","items":[${json},${json}]}`,
    `{"apiVersion":"v1","kind":"ThingList","items":[{},{}]}`,
  ]) {
    expect(parseManifests(text, "f")).toEqual([thing, thing]);
  }
});

test("errors name the file and document, and quote nothing", () => {
  expect(() => parseManifests(`${head}---\n${head}a: 1\nb: "secret\nc: 2\n`, "f.yaml")).toThrow(
    /^f.yaml, document 2, line 7: not valid YAML or JSON: quoted text begins here(?!.*secret)/,
  );
  expect(() => parseManifests(`${head}---\na: 1`, "f.yaml")).toThrow("f.yaml, document 2 has no kind");
  expect(() => parseManifests(`${head}a: &a [*a]`, "f")).toThrow("contains itself");
  expect(() => parseManifests(" ".repeat(2 ** 25 + 1), "f")).toThrow("larger than 32 MiB");
});

test("a quoted rule that continues at its key's indentation is named by its line and cause", () => {
  expect(() => parseManifests(`${head}rules:\n- rule: 'self.a ||\n  self.b'\n  message: m\n`, "f")).toThrow(
    /^f, document 1, line 4: .* continues on a line that is not indented further than its key/,
  );
});

test("aliases that expand without bound are refused at once", () => {
  const levels = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`);
  expect(() => parseManifests(`${head}a0: &a0 x\n${levels.join("")}`, "f")).toThrow("expand too far");
});

test("a folder's files are read whatever their encoding and line ends", async () => {
  const folder = await mkdtemp(join(tmpdir(), "keelson-bundle-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const text = `\uFEFF${head}a: |\n  é\n  b\n`.replaceAll("\n", "\r\n");
  await writeFile(join(folder, "a.yaml"), text);
  await writeFile(join(folder, "b.yml"), text, "utf16le");
  await writeFile(join(folder, "c.yaml"), Buffer.from(text, "utf16le").swap16());
  await writeFile(join(folder, "README.md"), "not YAML: [");
  expect(await readManifests(folder)).toEqual(Array.from({ length: 3 }, () => ({ ...thing, a: "é\nb\n" })));
});

test("a bundle of one kind is typed, and an object that does not fit is named", async () => {
  const folder = await mkdtemp(join(tmpdir(), "keelson-bundle-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const Box = defineKind({ group: "example.com", version: "v1", kind: "Box", spec: z.object({ size: z.int() }) });
  const read = async (rest: string) => {
    await writeFile(join(folder, "boxes.yaml"), `apiVersion: example.com/v1\n${rest}`);
    return readManifests(folder, Box);
  };
  expect((await read("kind: Box\nmetadata: {name: a}\nspec: {size: 1}"))[0]?.spec.size).toBe(1);
  await expect(read("kind: Box\nmetadata: {name: a}\nspec: {size: big}")).rejects.toThrow("object 1 (a): spec.size");
  await expect(read("kind: Bag")).rejects.toThrow("expected example.com/v1 Box, not example.com/v1 Bag");
});
