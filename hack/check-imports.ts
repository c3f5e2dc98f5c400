// Checks the direction of imports between packages, and that sources import in no circle. Run it from the root.
import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { circlesIn, importProblem, importsOf } from "./checks/imports.ts";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8")) as { dependencies: Record<string, string> };
const files = globSync(["packages/*/{src,test}/**/*.ts", "{e2e,examples}/**/*.ts"], {
  exclude: (path) => /(^|\/)(node_modules|fixtures)$/.test(path),
});

const problems: string[] = [];
const graph = new Map<string, string[]>();
for (const file of files.sort()) {
  const specifiers = importsOf(readFileSync(file, "utf8"), file);
  for (const specifier of specifiers) {
    const problem = importProblem(file, specifier, Object.keys(dependencies));
    if (problem !== undefined) problems.push(`${file} imports "${specifier}": ${problem}`);
  }
  const targets = specifiers.filter((each) => each.startsWith(".")).map((each) => posix.join(file, "..", each));
  if (/^packages\/\w+\/src\//.test(file)) graph.set(file, targets);
}
for (const circle of circlesIn(graph)) problems.push(`A circle of imports: ${circle.join(" → ")}`);

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
