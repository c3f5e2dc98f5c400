// Writes docs/api.txt, the whole public API, so that a change to it shows in review. With --check it only compares.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { DeclarationGraph } from "./checks/declarations.ts";
import type { Declaration } from "./checks/declarations.ts";

process.chdir(resolve(import.meta.dirname, ".."));
const reportFile = "docs/api.txt";
const out = mkdtempSync(join(tmpdir(), "keelson-api-"));
process.on("exit", () => rmSync(out, { recursive: true }));
execFileSync("tsc", ["-p", "tsconfig.build.json", "--emitDeclarationOnly", "--outDir", out], { stdio: "inherit" });

const graph = new DeclarationGraph();
const exportsOf = (entry: string): [string, Declaration | undefined][] =>
  [...graph.exportsOf(join(out, "keelson/src", `${entry}.d.ts`))].sort(([a], [b]) => (a < b ? -1 : 1));
const subpaths = readdirSync("packages/keelson/src")
  .map((file) => basename(file, ".ts"))
  .filter((entry) => entry !== "index")
  .sort();

const shown = new Set<Declaration>();
const sections = [...subpaths, "index"].map((entry) => {
  const lines = exportsOf(entry).map(([name, declaration]) => {
    if (!declaration || shown.has(declaration)) return `also ${name}`;
    shown.add(declaration);
    return declaration.name === name ? declaration.text : `as ${name}: ${declaration.text}`;
  });
  return [`## keelson${entry === "index" ? "" : `/${entry}`}\n`, ...lines].join("\n");
});
// The built-in kinds take their comments from Kubernetes' own types.
const problems = [...shown]
  .filter(({ documented, file }) => !documented && !file.includes(".generated."))
  .map(({ name }) => `${name} is exported without a doc comment`);

const reached = new Set(shown);
for (const declaration of reached) for (const mentioned of graph.mentionedBy(declaration)) reached.add(mentioned);
const hidden = [...reached.difference(shown)].map(({ text }) => text).sort();
const heading = "The public API, without its comments. `hack/run node hack/api-report.ts` writes this file.";
const report = `${[heading, ...sections, ["## Not exported, but part of what is\n", ...hidden].join("\n")].join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(reportFile, report);
else if (readFileSync(reportFile, "utf8") !== report) {
  problems.push(`The public API differs from ${reportFile}. If the change is meant: hack/run node hack/api-report.ts`);
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
