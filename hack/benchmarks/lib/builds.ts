import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const run = promisify(execFile);
let staged: Promise<string> | undefined;

/** Builds the command in go/NAME, outside the repository, and gives its path. */
export async function buildGo(name: string): Promise<string> {
  const binary = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson", "bench", name);
  console.error(`Building the Go peer "${name}". The first build takes minutes.`);
  const cwd = join(root, "hack/benchmarks/go");
  await run("go", ["build", "-buildvcs=false", "-o", binary, `./${name}`], { cwd }).catch((cause: Error) => {
    const missing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    throw missing ? new Error("the controller-runtime peers need Go on PATH: https://go.dev/dl/", { cause }) : cause;
  });
  return binary;
}

/** The `main.js` of a program, such as `programs/cache.ts`, for this Node. */
export function bundle(path: string, _node: string): Promise<string> {
  return compile(path);
}

/** The bytes of a bundle, without its source maps and its compile cache. */
export async function sizeOfBundle(main: string): Promise<number> {
  return (await stat(main)).size;
}

/** The path of a program as JavaScript, beside its dependencies. */
export async function compile(path: string): Promise<string> {
  return join(await (staged ??= stageProject()), path.replace(/\.ts$/, ".js"));
}

/**
 * Lays out a user's project in a folder that lasts as long as this process: the compiled package in node_modules, beside programs/ and examples/.
 * Programs import the package's sources, so that they are type-checked; here they import the package instead.
 * programs/readme.ts is the operator that the README shows.
 */
async function stageProject(): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "keelson-bench-"));
  process.once("exit", () => rmSync(directory, { recursive: true, force: true }));
  const installed = join(directory, "node_modules/keelson");
  await mkdir(installed, { recursive: true });
  await run(process.execPath, ["hack/lib/build.js", "--out", join(installed, "dist")], { cwd: root });
  await cp(join(root, "bin"), join(installed, "bin"), { recursive: true });
  const manifest = await readFile(join(root, "package.json"), "utf8");
  await writeFile(join(installed, "package.json"), manifest);
  await writeFile(join(directory, "package.json"), '{ "type": "module" }\n');
  for (const name of Object.keys((JSON.parse(manifest) as { dependencies: object }).dependencies)) {
    const link = join(directory, "node_modules", name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(root, "node_modules", name), link);
  }

  const filter = (path: string): boolean => !path.endsWith("node_modules");
  await cp(join(root, "examples"), join(directory, "examples"), { recursive: true, filter });
  await cp(join(root, "hack/benchmarks/programs"), join(directory, "programs"), { recursive: true });
  for (const file of await readdir(join(directory, "programs"), { recursive: true })) {
    if (!file.endsWith(".ts")) continue;
    const path = join(directory, "programs", file);
    const source = (await readFile(path, "utf8")).replaceAll(
      /"(?:\.\.\/)+packages\/keelson\/src\/(\w+)\.ts"/g,
      (_, entry: string) => (entry === "index" ? '"keelson"' : `"keelson/${entry}"`),
    );
    await writeFile(path, source);
  }
  const [, operator] = /^```ts\n(.*?)^```/ms.exec(await readFile(join(root, "README.md"), "utf8"))!;
  await writeFile(join(directory, "programs/readme.ts"), operator!);

  // As the scaffold's image does, since Node's type stripper takes memory and time.
  const emit = { target: "es2024", module: "nodenext", noCheck: true, rewriteRelativeImportExtensions: true };
  const project = { compilerOptions: { ...emit, verbatimModuleSyntax: true }, include: ["programs", "examples/*/src"] };
  await writeFile(join(directory, "tsconfig.json"), JSON.stringify(project));
  await run(process.execPath, ["node_modules/typescript/bin/tsc", "-p", directory], { cwd: root });
  return directory;
}
