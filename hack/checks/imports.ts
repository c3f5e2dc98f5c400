import { posix } from "node:path";
import { parseAst } from "vitest/node";

/** The packages, lowest first. Each may import those before it. */
const ORDER = [
  "controlplane",
  "api",
  "client",
  "cache",
  "manager",
  "builder",
  "webhook",
  "manifests",
  "testing",
  "cli",
  "keelson",
];
/** What a running operator never loads. */
const TOOLS = ["controlplane", "manifests", "testing", "cli"];
const TEST_SUPPORT = "packages/controlplane/test/support.ts";

/** Every module that a TypeScript source names: in imports, re-exports, `import()` calls and import types. */
export function importsOf(source: string, file?: string): string[] {
  const found: string[] = [];
  const visit = (node: unknown): void => {
    if (typeof node !== "object" || node === null) return;
    const specifier = (node as { source?: { value?: unknown } | null }).source?.value;
    if (typeof specifier === "string") found.push(specifier);
    Object.values(node).forEach(visit);
  };
  visit(parseAst(source, { lang: "ts" }, file));
  return found;
}

/** Why `file`, a path from the repository's root, may not import `specifier`. */
export function importProblem(file: string, specifier: string, dependencies: readonly string[]): string | undefined {
  const [top, from = "", part] = file.split("/");
  const shipped = top === "packages" && part === "src";
  if (specifier.startsWith(".")) {
    const target = posix.join(posix.dirname(file), specifier);
    const [targetTop, to, targetPart] = target.split("/");
    if (top !== "packages") {
      const isTest = top === "e2e" || file.includes("/test/");
      if (targetTop !== "packages" || (isTest && target === TEST_SUPPORT)) return undefined;
      return `${top} imports keelson as users do, by its name`;
    }
    if (targetTop === "packages" && to !== from) return `import it as @keelson/${to}`;
    return shipped && (targetTop !== "packages" || targetPart !== "src") ? "only packages/*/src is shipped" : undefined;
  }

  const name = /^(@[^/]+\/)?[^/]*/.exec(specifier)![0];
  if (top === "packages" && name === "keelson") return "packages import each other by their @keelson names";
  if (!shipped) return undefined;
  if (!name.startsWith("@keelson/")) {
    const known = specifier.startsWith("node:") || dependencies.includes(name);
    return known ? undefined : "it is not in the root package.json's dependencies";
  }

  const [, to = "", subpath] = specifier.split("/");
  if (subpath === "test") return "only packages/*/src is shipped";
  if (!ORDER.includes(from) || !ORDER.includes(to)) return "add the new package to the order in hack/checks/imports.ts";
  if (ORDER.indexOf(to) >= ORDER.indexOf(from)) return `${from} is not above ${to}, and may not depend on it`;
  if (from === "webhook" && to === "builder") return "builder and webhook do not know each other";
  const entry = from === "keelson" ? posix.basename(file, ".ts") : from;
  return TOOLS.includes(to) && !TOOLS.includes(entry) ? `a running operator loads nothing of ${to}` : undefined;
}

/** Each circle in a graph of imports, as the files on it, the first one last again. */
export function circlesIn(graph: ReadonlyMap<string, readonly string[]>): string[][] {
  const circles: string[][] = [];
  const done = new Set<string>();
  const visit = (file: string, path: string[]): void => {
    if (path.includes(file)) return void circles.push([...path.slice(path.indexOf(file)), file]);
    if (done.has(file)) return;
    for (const next of new Set(graph.get(file))) visit(next, [...path, file]);
    done.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return circles;
}
