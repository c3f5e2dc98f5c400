import { expect, test } from "vitest";
import { importProblem, importsOf } from "./imports.ts";

test("every form of import is found, and text that looks like one is not", () => {
  const source = `import type A from "a"; export * from "b"; await import("c"); type D = import("d").D; \`import "e"\`;`;
  expect(importsOf(source)).toEqual(["a", "b", "c", "d"]);
});

test.each([
  ["packages/cache/src/a.ts", "../../client/src/index.ts", undefined],
  ["packages/cache/src/a.ts", "zod/mini", undefined],
  ["packages/cache/test/a.test.ts", "../../testing/src/index.ts", undefined],
  ["packages/keelson/src/testing.ts", "../../testing/src/index.ts", undefined],
  ["packages/cache/src/a.ts", "vitest", "not in the root package.json"],
  ["packages/cache/src/a.ts", "../test/a.ts", "is shipped"],
  ["packages/cache/src/a.ts", "../../client/src/watch.ts", "through its src/index.ts"],
  ["packages/cache/src/a.ts", "../../manager/src/index.ts", "below manager"],
  ["packages/cache/src/a.ts", "../../controlplane/src/index.ts", "loads nothing of controlplane"],
  ["packages/keelson/src/index.ts", "../../manifests/src/index.ts", "loads nothing of manifests"],
  ["packages/webhook/src/a.ts", "../../builder/src/index.ts", "do not know each other"],
  ["e2e/a.test.ts", "../packages/api/src/index.ts", "by its name"],
])("%s importing %s", (file, specifier, problem) => {
  expect(importProblem(file, specifier, ["zod"])).toEqual(problem && expect.stringContaining(problem));
});
