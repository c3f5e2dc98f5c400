import { globSync } from "node:fs";
import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { brokenLinks } from "../../hack/checks/markdown.ts";
import { long } from "../../packages/controlplane/test/support.ts";
import { setStage } from "../demo/stage.ts";
import { tour } from "../demo/tour.ts";
import { install, pack, repository, type Project } from "../support/install.ts";

// These install and compile whole projects, which takes minutes on a busy machine.
vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const manifest = JSON.parse(await readFile(join(repository, "package.json"), "utf8"));
const entries = (await readdir(join(repository, "packages/keelson/src"))).map((file) =>
  file === "index.ts" ? "keelson" : `keelson/${basename(file, ".ts")}`,
);

// npm builds a git dependency itself, which takes longer than all the rest.
const sources = long ? (["tarball", "git"] as const) : (["tarball"] as const);

describe.each(sources)("installed with npm from a %s", (source) => {
  let project: Project;
  beforeAll(async () => {
    project = await install((await pack())[source], `@types/node@${manifest.devDependencies["@types/node"]}`);
  }, 600_000);
  afterAll(() => project?.[Symbol.asyncDispose]());

  const evaluate = (script: string, ...flags: string[]) =>
    project.run("node", ...flags, "--input-type=module", "-e", script);

  test("every entry point exports what its source does", async () => {
    const { stdout } = await evaluate(`
      const modules = await Promise.all(${JSON.stringify(entries)}.map((entry) => import(entry)));
      console.log(JSON.stringify(modules.map((module) => Object.keys(module).sort())));`);
    const modules = await Promise.all(entries.map((entry) => import(entry)));
    expect(JSON.parse(stdout)).toEqual(modules.map((module) => Object.keys(module).sort()));
  });

  test("it has the manual, and all that the manual links to", () => {
    const installed = join(project.directory, "node_modules/keelson");
    const pages = globSync("**/*.md", { cwd: installed, exclude: ["node_modules/**"] });
    expect(pages).toEqual(expect.arrayContaining(["README.md", "docs/tutorial.md"]));
    expect(pages.flatMap((page) => brokenLinks(join(installed, page)))).toEqual([]);
  });

  test("the command runs", async () => {
    expect((await project.run(join(project.directory, "node_modules/.bin/keelson"), "--help")).stdout).toContain(
      "manifests",
    );
  });

  test("a copy of the site operator runs on it", async () => {
    const { directory } = project;
    await cp(join(repository, "examples/site/src"), join(directory, "src"), { recursive: true });
    const stage = await setStage({ directory, keelson: join(directory, "node_modules/.bin/keelson") });
    onTestFinished(() => stage.close());
    const seen = new Map<string, string>();
    for await (const [topic, sight] of tour(stage, directory)) if (seen.set(topic, sight).has("drift")) break;
    expect(seen.get("denied")).toContain("pin a tag or digest");
    expect(seen.get("ready")).toContain("readyReplicas 1");
  });

  test("the declarations type-check, and carry real types", async () => {
    const uses = [
      ...entries.map((entry, index) => `export * as entry${index} from "${entry}";`),
      `import { freePort } from "keelson/controlplane";`,
      `// @ts-expect-error A port is a number.`,
      `export const port: string = await freePort();`,
    ];
    await writeFile(join(project.directory, "uses.ts"), uses.join("\n"));
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2024", "--types", "node"];
    const tsc = project.run(join(repository, "node_modules/.bin/tsc"), ...flags, "uses.ts");
    // Libraries are checked too, to find faults in our declarations; those in others' are not ours to mend.
    const { stdout } = await tsc.catch((error) => (error.stdout ? error : Promise.reject(error)));
    expect(stdout.split("\n").filter((line: string) => /^(?!node_modules\/(?!keelson\/))\S/.test(line))).toEqual([]);
  });

  test("a stack trace leads to a TypeScript source that is installed", async () => {
    const script = `await (await import("keelson/controlplane")).resolveBinaries([], { kubernetesVersion: "0" })`;
    const { stderr } = await evaluate(script, "--enable-source-maps").catch((error) => error);
    const [, file, line] = /at parseKubernetesVersion \((.*\.ts):(\d+)/.exec(stderr)!;
    expect((await readFile(file!, "utf8")).split("\n")[Number(line) - 1]).toContain("throw new Error");
  });

  test("on too old a Node, the command and the library say what to do", async () => {
    const old = `--import=data:text/javascript,Object.defineProperty(process.versions,"node",{value:"22.18.0"})`;
    const advice =
      "keelson needs Node 22.19 or later, and this is Node 22.18.0: install a newer one from https://nodejs.org";
    await expect(project.run("node", old, "node_modules/.bin/keelson")).rejects.toMatchObject({
      code: 1,
      stderr: `${advice}\n`,
    });
    await expect(evaluate(`import "keelson"`, old)).rejects.toMatchObject({ stderr: expect.stringContaining(advice) });
  });
});
