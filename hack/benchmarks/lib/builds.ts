import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";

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

/** A program that `keelson build` has bundled. */
export interface Bundle {
  readonly main: string;
  /** Names its compile cache, which has been filled as the scaffold's Dockerfile does it. */
  readonly env: Readonly<Record<string, string>>;
  /** Without source maps. */
  readonly bytes: number;
}

/** Bundles a program, such as `programs/cache.ts` or `examples/site/src/main.ts`, to run on this Node. */
export async function bundle(path: string, node: string): Promise<Bundle> {
  const cwd = await (staged ??= stageProject());
  const folder = await mkdtemp(join(cwd, "bundle-"));
  const out = join(folder, "out");
  await run(process.execPath, ["node_modules/keelson/bin/keelson.js", "build", path, "--out", out], { cwd });
  let bytes = 0;
  for (const entry of await readdir(out, { recursive: true, withFileTypes: true })) {
    if (entry.isFile() && !entry.name.endsWith(".map")) bytes += (await stat(join(entry.parentPath, entry.name))).size;
  }
  const env = { NODE_COMPILE_CACHE: join(folder, "compile-cache") };
  await run(node, [join(out, "compile.js")], { env });
  return { main: join(out, "main.js"), env, bytes };
}

/** Compiles a peer in programs/ to JavaScript beside its dependencies, since Node's type stripper takes memory and time. */
export async function compile(path: string): Promise<string> {
  const source = join(await (staged ??= stageProject()), path);
  const outfile = source.replace(/\.ts$/, ".js");
  await build({ entryPoints: [source], outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  return outfile;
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
  return directory;
}
