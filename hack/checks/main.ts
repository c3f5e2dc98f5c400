// What hack/test runs, from the repository's root. A failed check does not stop the others.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { slowFiles } from "./slow.ts";

interface Report {
  testResults: { name: string; status: string; assertionResults: { fullName: string; status: string }[] }[];
}

const checks: [name: string, ...command: string[]][] = [
  ["format", "oxfmt", "--check"],
  ["lint", "oxlint"],
  ["types", "tsc"],
  ["types of the live page", "tsc", "-p", "packages/cli/src/explain/page"],
  ["imports", "node", "hack/check-imports.ts"],
  ["docs", "node", "hack/check-docs.ts"],
  ["API reference", "node", "hack/api-report.ts", "--check"],
];

const args = process.argv.slice(2);
if (args.includes("--long")) process.env.KEELSON_LONG = "1";

const failures = checks.filter(([name, ...command]) => !run(name, command)).map(([name]) => name);

const scratch = mkdtempSync(join(tmpdir(), "keelson-report-"));
const reportFile = join(scratch, "report.json");
const reporters = ["--reporter=default", "--reporter=json", `--outputFile.json=${reportFile}`];
const succeeded = run("tests", ["vitest", "run", ...reporters, ...args.filter((arg) => arg !== "--long")]);
const files = existsSync(reportFile) ? (JSON.parse(readFileSync(reportFile, "utf8")) as Report).testResults : [];
rmSync(scratch, { recursive: true });

const tests = files.flatMap(({ name, status, assertionResults }) => {
  const file = relative(".", name);
  const results = assertionResults.map((test) => ({ name: `${file}: ${test.fullName}`, status: test.status }));
  // A file can fail outside its tests: at import, or in a hook.
  const failedAlone = status === "failed" && !results.some((test) => test.status === "failed");
  return failedAlone ? [...results, { name: file, status }] : results;
});
const passed = tests.filter(({ status }) => status === "passed");
const failed = tests.filter(({ status }) => status === "failed");
const skipped = tests.filter(({ status }) => status !== "passed" && status !== "failed");
failures.push(...failed.map(({ name }) => name));
if (!succeeded && failed.length === 0) failures.push("vitest, outside any test");

if (args.every((arg) => arg === "--long")) {
  list(`Left out, since they need --long${existsSync("../shared") ? "" : " or ../shared, which is absent"}`, [
    ...(args.includes("--long") ? [] : slowFiles),
    ...skipped.map(({ name }) => name),
  ]);
}
list("Failed", failures);
console.log(
  `\n${passed.length} passed, ${failures.length} failed${skipped.length ? `, ${skipped.length} skipped` : ""}`,
);
process.exitCode = failures.length === 0 ? 0 : 1;

function run(name: string, [program, ...rest]: string[]): boolean {
  console.log(`\n== ${name}`);
  const start = performance.now();
  const { status, error } = spawnSync(program!, rest, { stdio: "inherit" });
  if (error) console.error(error.message);
  console.log(`== ${name}: ${status === 0 ? "ok" : "FAILED"} in ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return status === 0;
}

function list(title: string, lines: string[]): void {
  if (lines.length > 0) console.log(`\n${title}:\n${lines.map((line) => `  ${line}`).join("\n")}`);
}
