import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { compare } from "../src/project/generated-files.ts";

// That of values.schema.json spans lines.
const header = '{\n  "$comment": "Generated';
const text = `${header}"\n}\n`;

test.each<[string, (text: string) => string | Buffer, string[]]>([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n"), []],
  ["a byte order mark", (text) => `\uFEFF${text}`, []],
  ["no final newline", (text) => text.trimEnd(), []],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le"), ["same"]],
])("a generated file that was saved with %s is still keelson's", async (_, saved, rewritten) => {
  const folder = await mkdtemp(join(tmpdir(), "keelson-generated-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const name of ["same", "stale", "left"]) await writeFile(join(folder, name), saved(text));
  await writeFile(join(folder, "mine"), saved("mine\n"));
  const files = new Map(Object.entries({ same: text, stale: `${header} anew"\n}\n`, mine: text }));
  expect(await compare(folder, files, header, ["."])).toEqual({
    changed: [...rewritten, "stale"],
    obsolete: ["left"],
    foreign: ["mine"],
  });
});
