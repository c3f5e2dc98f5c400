// Checks the direction of imports between packages. Run it from the repository's root.
import { globSync, readFileSync } from "node:fs";
import { importProblem, importsOf } from "./lib/imports.ts";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8")) as { dependencies: Record<string, string> };
const files = globSync(["packages/*/{src,test}/**/*.ts", "{e2e,examples}/**/*.ts"], {
  exclude: (path) => /(^|\/)(node_modules|fixtures)$/.test(path),
});

for (const file of files.sort()) {
  for (const specifier of importsOf(readFileSync(file, "utf8"), file)) {
    const problem = importProblem(file, specifier, Object.keys(dependencies));
    if (problem === undefined) continue;
    console.error(`${file} imports "${specifier}": ${problem}`);
    process.exitCode = 1;
  }
}
