// Type-checks every `ts` block of the docs as a module of its own, and follows every relative link.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { anchorsOf, linksOf, samplesOf } from "./checks/markdown.ts";

const root = resolve(import.meta.dirname, "..");
process.chdir(root);
const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"], {
  encoding: "utf8",
});
const pages = listed.split("\0").filter((page) => existsSync(page) && !page.includes("/templates/"));
const problems = [...pages.flatMap(brokenLinks), ...typeErrors()];
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;

function brokenLinks(page: string): string[] {
  return linksOf(readFileSync(page, "utf8")).flatMap(({ target, title }) => {
    if (/^[a-z]+:/.test(target)) return [];
    const [path, anchor] = target.split("#");
    const file = path ? join(dirname(page), path) : page;
    if (!existsSync(file)) return `${page}: ${target} does not exist`;
    if (anchor && !anchorsOf(readFileSync(file, "utf8")).includes(anchor))
      return `${page}: ${target} has no such heading`;
    // A link's title names a test in the file.
    if (title && !readFileSync(file, "utf8").includes(title)) return `${page}: ${target} has no test "${title}"`;
    return [];
  });
}

function typeErrors(): string[] {
  // There "keelson" resolves as it does in the examples.
  mkdirSync("e2e/node_modules", { recursive: true });
  const scratch = mkdtempSync("e2e/node_modules/.samples-");
  try {
    const samples = pages.flatMap((page) =>
      samplesOf(readFileSync(page, "utf8")).map((sample) => ({ page, ...sample })),
    );
    for (const [at, { code }] of samples.entries()) writeFileSync(join(scratch, `${at}.ts`), `${code}\nexport {};\n`);
    const config = { extends: join(root, "tsconfig.json"), include: [], files: samples.map((_, at) => `${at}.ts`) };
    writeFileSync(join(scratch, "tsconfig.json"), JSON.stringify(config));
    writeFileSync(join(scratch, "package.json"), '{ "type": "module" }');
    const { status, stdout, error } = spawnSync("tsc", ["--pretty", "false"], { cwd: scratch, encoding: "utf8" });
    if (error) throw error;
    const located = stdout.replaceAll(/^(\d+)\.ts\((\d+),\d+\)/gm, (_, at: string, line: string) => {
      const sample = samples[Number(at)]!;
      return `${sample.page}:${sample.line + Number(line)}`;
    });
    return status === 0 ? [] : [located];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
