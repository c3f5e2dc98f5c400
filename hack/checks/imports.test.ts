import { expect, test } from "vitest";
import { circlesIn, importProblem, importsOf } from "./imports.ts";

test("every form of import is found, and text that looks like one is not", () => {
  const source = `import type A from "a"; export * from "b"; await import("c"); type D = import("d").D; \`import "e"\`;`;
  expect(importsOf(source)).toEqual(["a", "b", "c", "d"]);
});

test.each([
  ["packages/cache/src/a.ts", "@keelson/client", undefined],
  ["packages/cache/src/a.ts", "zod/mini", undefined],
  ["packages/cache/test/a.test.ts", "@keelson/testing", undefined],
  ["packages/keelson/src/testing.ts", "@keelson/testing", undefined],
  ["packages/cache/src/a.ts", "vitest", "not in the root package.json"],
  ["packages/cache/src/a.ts", "../test/a.ts", "is shipped"],
  ["packages/cache/src/a.ts", "../../client/src/watch.ts", "as @keelson/client"],
  ["packages/cache/src/a.ts", "@keelson/client/test/support", "is shipped"],
  ["packages/cache/src/a.ts", "@keelson/manager", "not above manager"],
  ["packages/cache/src/a.ts", "@keelson/controlplane", "loads nothing of controlplane"],
  ["packages/keelson/src/index.ts", "@keelson/manifests", "loads nothing of manifests"],
  ["packages/webhook/src/a.ts", "@keelson/builder", "do not know each other"],
  ["e2e/a.test.ts", "../packages/api/src/index.ts", "by its name"],
])("%s importing %s", (file, specifier, problem) => {
  expect(importProblem(file, specifier, ["zod"])).toEqual(problem && expect.stringContaining(problem));
});

test("a circle of imports is named, and a diamond is not one", () => {
  const graph = { a: ["b", "c"], b: ["d"], c: ["d", "e"], e: ["c"] };
  expect(circlesIn(new Map(Object.entries(graph)))).toEqual([["c", "e", "c"]]);
});
