// Follows a path from where the code first has it, such as `import.meta.dirname`, to where the code uses it.
import { dirname, join } from "node:path";
import type { AnyNode } from "acorn";
import { nameOf, partsOf } from "./syntax.ts";
import type { Syntax, Text } from "./syntax.ts";

/**
 * What code does with a path: reads it, asks whether it exists, writes it, runs it as a module, makes a `require` of it,
 * compares it, or passes it where it cannot be followed.
 */
export type Purpose = "read" | "probe" | "write" | "run" | "require" | "compare" | "unknown";

/** Where a path ends up. A file URL counts as its path. */
export interface PathUse extends Text {
  readonly purpose: Purpose;
  readonly node: AnyNode;
}

const purposes: readonly [RegExp, Purpose][] = [
  [/^(readFile|readdir|opendir|open|createReadStream|cp|copyFile|readManifests|spawn|execFile)(Sync)?$/, "read"],
  [/^(exists|access|l?stat)(Sync)?$/, "probe"],
  [/^(writeFile|appendFile|createWriteStream|mkdir|mkdtemp|rm)(Sync)?$/, "write"],
  [/^(Worker|fork)$/, "run"],
  [/^createRequire\d*$/, "require"],
];
const conversions = /^(fileURLToPath|pathToFileURL|String|URL|normalize|realpath|realpathSync)$/;

/** The uses of the path that `node` gives. */
export function usesOf(syntax: Syntax, node: AnyNode, path: Text, seen: readonly AnyNode[] = []): PathUse[] {
  const parent = syntax.parentOf(node);
  const onward = (next = path, from = parent): PathUse[] => usesOf(syntax, from, next, seen);
  const end = (purpose: Purpose): PathUse[] => [{ ...path, purpose, node: parent }];
  const extended = (parts: readonly (AnyNode | string)[], base = path.text): PathUse[] => {
    const more = syntax.textOf(parts);
    const climbs = parts.some((part) => syntax.textOf([part]).text.split("/").includes(".."));
    // Past a part that is not known, `..` could lead anywhere.
    if (climbs && (path.open || (more.open && !more.text.includes("..")))) return onward({ text: "/", open: true });
    return onward(path.open ? path : { text: base + more.text, open: more.open });
  };

  switch (parent.type) {
    case "AwaitExpression":
    case "ChainExpression":
    case "LogicalExpression":
      return onward();
    case "ConditionalExpression":
      return parent.test === node ? [] : onward();
    case "UnaryExpression":
    case "ExpressionStatement":
      return [];
    case "TemplateLiteral": {
      const [before, first, ...rest] = partsOf(parent);
      return first === node && (before === "" || before === "file://") ? extended(rest) : end("unknown");
    }
    case "BinaryExpression":
      if (parent.operator !== "+") return end("compare");
      return parent.left === node ? extended([parent.right]) : end("unknown");
    case "MemberExpression":
      if (/^(href|pathname)$/.test(nameOf(parent))) return onward();
      return nameOf(parent) === "toString" ? onward(path, syntax.parentOf(parent)) : end("unknown");
    case "Property":
      // The options of pino's transports, and of pools of workers.
      return end(/^(target|filename)$/.test(nameOf(parent.key)) && /\.[cm]?[jt]s$/.test(path.text) ? "run" : "unknown");
    case "VariableDeclarator": {
      if (parent.id.type !== "Identifier" || seen.includes(parent)) return end("unknown");
      const isExported = syntax.parentOf(syntax.parentOf(parent)).type === "ExportNamedDeclaration";
      const uses = syntax.referencesTo(parent.id).flatMap((use) => usesOf(syntax, use, path, [...seen, parent]));
      return isExported ? [...uses, ...end("unknown")] : uses;
    }
    case "CallExpression":
    case "NewExpression": {
      // esbuild numbers a name that is declared twice.
      const name = nameOf(parent.callee).replace(/\d+$/, "");
      const [first, ...rest] = parent.arguments;
      if (name === "URL" && rest[0] === node) return extended([first!], path.text.replace(/[^/]*$/, ""));
      if (first !== node) return end("unknown");
      if (conversions.test(name)) return onward();
      if (name === "basename") return [];
      if (name === "dirname" && !path.open) return onward({ text: dirname(join(path.text)), open: false });
      if (name === "join" || name === "resolve") return extended(rest.flatMap((part) => ["/", part]));
      return end(purposes.find(([pattern]) => pattern.test(name))?.[1] ?? "unknown");
    }
    default:
      return end("unknown");
  }
}
