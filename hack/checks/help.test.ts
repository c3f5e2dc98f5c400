import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { anchorsOf } from "./markdown.ts";

const root = join(import.meta.dirname, "../..");

test("every pointer to the troubleshooting page has its heading there", () => {
  const anchors = anchorsOf(readFileSync(join(root, "docs/troubleshooting.md"), "utf8"));
  const pointers = globSync("packages/*/src/**/*.ts", { cwd: root }).flatMap((file) => {
    const calls = readFileSync(join(root, file), "utf8").matchAll(/(?<!function )\bhelpAt\(([^)]*)\)/g);
    return Array.from(calls, ([, argument]) => ({ file, argument }));
  });
  expect(pointers.length).toBeGreaterThan(20);
  expect(pointers.filter(({ argument }) => !anchors.some((anchor) => argument === `"${anchor}"`))).toEqual([]);
});
