import { expect, test } from "vitest";
import { blocksOf } from "./markdown.ts";
import { commandsOf, matches, patched } from "./samples.ts";

test("only a text block right after commands is their output", () => {
  const page =
    "# A\n```sh\n# a.sh\n```\n\n```text\nx\n```\n## B\n```sh\nls\n```\nSo:\n```text\ny\n```\n```ts\n// src/a.ts\n```\n";
  expect(blocksOf(page).map(({ section, language, file, output }) => [section, language, file, output])).toEqual([
    ["A", "sh", undefined, "x\n"],
    ["B", "sh", undefined, undefined],
    ["B", "text", undefined, undefined],
    ["B", "ts", "src/a.ts", undefined],
  ]);
});

test("a command may have several lines", () => {
  const commands = ["a \\\n  b", "c |\n  d", "e <<'END'\nf\n\nEND", "g"];
  expect(commandsOf(`# none\n${commands.join("\n")}\n`)).toEqual(commands);
});

test.each([
  ["a b\nc", true],
  ["a …\n…\nd (1.5)", true],
  ["c\na b", false],
  ["c\nc", false],
  ["a", false],
  ["d (1.5", false],
  ["d (…6)", false],
])("the output %j matches: %s", (expected, verdict) => {
  expect(matches("a    b\n  c\nd (1.5)\n", expected)).toBe(verdict);
});

test("a diff needs its lines to be in the file just once", () => {
  expect(patched("a\nb\nc\n", "--- f.ts\n a\n+x\n@@\n-c\n+$&\n")).toBe("a\nx\nb\n$&\n");
  for (const text of ["b\n", "a\na\n"]) expect(() => patched(text, "--- f.ts\n-a\n+x\n")).toThrow("just once");
});
