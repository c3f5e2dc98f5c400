// Type-checks every `ts` block of the docs, follows every relative link, and finds guides that no test follows.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { tutorialFiles } from "./checks/tutorial-project.ts";
import { blocksOf, brokenLinks } from "./checks/markdown.ts";

const root = resolve(import.meta.dirname, "..");
process.chdir(root);
const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"], {
  encoding: "utf8",
});
const pages = listed.split("\0").filter((page) => existsSync(page) && !page.includes("/templates/"));
const problems = [...pages.flatMap(brokenLinks), ...unfollowedGuides(), ...typeErrors()];
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;

function isFollowed(page: string): boolean {
  return page === "docs/tutorial.md" || page.startsWith("docs/guides/");
}

function unfollowedGuides(): string[] {
  const tests = globSync("e2e/*/*.test.ts").map((file) => readFileSync(file, "utf8").replaceAll(/\s/g, ""));
  return pages
    .filter(isFollowed)
    .filter((page) => !tests.some((test) => test.includes(`openPage("${page}"`)))
    .map(
      (page) => `${page}: no test runs its samples. Call openPage("${page}") in one, as e2e/docs/guides.test.ts does`,
    );
}

/** Each `ts` block as a project's files. One that names its file is among the scaffold's and the page's others. */
function samplesOf(page: string): { page: string; line: number; file: string; files: Record<string, string> }[] {
  const text = readFileSync(page, "utf8");
  // A page whose files need what its commands generate checks them itself, when a test follows it.
  const checksItself = isFollowed(page) && /^npm run check$/m.test(text);
  const blocks = blocksOf(text).filter(
    ({ language, file }) => ["ts", "typescript"].includes(language) && !(file && checksItself),
  );
  return blocks.map(({ code, line, file }, at) => {
    if (!file) return { page, line, file: "sample.ts", files: { "sample.ts": `${code}\nexport {};\n` } };
    // Of several versions of a file, the latest so far counts, and else the first to come.
    const named = [...blocks.slice(at).toReversed(), ...blocks.slice(0, at + 1)].flatMap((each) =>
      each.file ? [[each.file, each.code] as const] : [],
    );
    return { page, line, file, files: { ...tutorialFiles(), ...Object.fromEntries(named) } };
  });
}

function typeErrors(): string[] {
  // There "keelson" resolves as it does in the examples.
  mkdirSync("e2e/node_modules", { recursive: true });
  const scratch = mkdtempSync("e2e/node_modules/.samples-");
  try {
    const samples = pages.flatMap(samplesOf);
    for (const [at, { files }] of samples.entries()) {
      for (const [file, code] of Object.entries(files).filter(([file]) => file.endsWith(".ts"))) {
        mkdirSync(dirname(join(scratch, `${at}`, file)), { recursive: true });
        writeFileSync(join(scratch, `${at}`, file), code);
      }
    }
    const files = samples.map(({ file }, at) => `${at}/${file}`);
    const config = { extends: join(root, "tsconfig.json"), include: [], files };
    writeFileSync(join(scratch, "tsconfig.json"), JSON.stringify(config));
    writeFileSync(join(scratch, "package.json"), '{ "type": "module" }');
    const { status, stdout, error } = spawnSync("tsc", ["--pretty", "false"], { cwd: scratch, encoding: "utf8" });
    if (error) throw error;
    const located = stdout.replaceAll(/^(\d+)\/(\S+)\((\d+),\d+\)/gm, (_, at: string, file: string, line: string) => {
      const sample = samples[Number(at)]!;
      return file === sample.file ? `${sample.page}:${sample.line + Number(line)}` : `${sample.page}, ${file}:${line}`;
    });
    return status === 0 ? [] : [located];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
