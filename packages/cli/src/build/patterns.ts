// Spells out what an `import()` of a pattern can load. esbuild would do so too, but without asking its plugins.
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { AnyNode } from "acorn";
import { partsOf } from "./syntax.ts";

/** The specifiers of the files that a name such as `./stores/${name}.ts` can stand for, in the module `file`. */
export function matchesOf(name: AnyNode, file: string): string[] {
  // No path holds a NUL, so it can stand for what is computed.
  const texts = shapeOf(name).split(/\0+/);
  const prefix = texts[0]!.replace(/[^/]*$/, "");
  const folder = join(dirname(file), prefix);
  if (texts.length === 1 || !/^\.\.?\//.test(prefix) || !existsSync(folder)) return [];
  // As in esbuild, only a part that follows a slash can hold further slashes.
  const parts = texts.map(
    (text, at) => (at === 0 ? "" : texts[at - 1]!.endsWith("/") ? ".*" : "[^/]*") + text.replaceAll(/\W/g, "\\$&"),
  );
  const pattern = new RegExp(`^${parts.join("")}$`);
  const recursive = texts[0] === prefix || texts.slice(1).some((text) => text.includes("/"));
  return readdirSync(folder, { recursive, encoding: "utf8" })
    .filter((path) => pattern.test(prefix + path) && statSync(join(folder, path), { throwIfNoEntry: false })?.isFile())
    .map((path) => prefix + path)
    .toSorted();
}

/** The declaration of a function that stands in for `import()` of these specifiers. */
export function importerOf(name: string, specifiers: readonly string[]): string {
  const cases = specifiers.map((each) => JSON.stringify(each)).map((each) => `case ${each}: return import(${each});`);
  return `async function ${name}(name) { switch (name) { ${cases.join(" ")} }
    throw Object.assign(new Error("Cannot find module " + name), { code: "ERR_MODULE_NOT_FOUND" }); }`;
}

function shapeOf(part: AnyNode | string): string {
  if (typeof part === "string") return part;
  if (part.type === "Literal" && typeof part.value === "string") return part.value;
  if (part.type === "TemplateLiteral") return partsOf(part).map(shapeOf).join("");
  return part.type === "BinaryExpression" && part.operator === "+" ? shapeOf(part.left) + shapeOf(part.right) : "\0";
}
