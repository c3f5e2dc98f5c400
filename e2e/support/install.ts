// Installs keelson outside the repository, as a user would. It needs no test runner, so benchmarks can use it too.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, rename, rm, stat, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

/** The repository's root. */
export const repository = join(import.meta.dirname, "../..");

/** The working tree as npm can install it: each is what follows `npm install`. */
export interface Packed {
  readonly tarball: string;
  readonly git: string;
}

/** A directory outside the repository with keelson installed in it. */
export interface Project extends AsyncDisposable {
  readonly directory: string;
  /** Runs a program there, with the project's own commands first on PATH. */
  run(program: string, ...args: string[]): Promise<{ stdout: string; stderr: string }>;
}

/** Runs a program as from a user's shell. A failure's message has all that it printed. */
export async function runIn(directory: string, program: string, ...args: string[]) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(GIT_(DIR|INDEX_FILE|WORK_TREE)|VITEST.*|NODE_ENV|NODE_PATH)$/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    PATH: `${join(directory, "node_modules/.bin")}:${process.env.PATH}`,
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
    npm_config_prefer_offline: "true",
  };
  return promisify(execFile)(program, args, { cwd: directory, env, maxBuffer: 64 << 20 }).catch((error) => {
    error.message += error.stdout ?? "";
    throw error;
  });
}

/** Packs the working tree, uncommitted changes included. The result is kept, by content, for other tests and runs. */
export async function pack(): Promise<Packed> {
  const listing = await runIn(repository, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  const files = listing.stdout.split("\0").filter((file) => file && existsSync(join(repository, file)));
  const hash = createHash("sha256");
  for (const file of files) hash.update(`${file}\0`).update(await readFile(join(repository, file)));

  const cache = join(repository, "node_modules/.cache/keelson/packed");
  const directory = join(cache, hash.digest("hex").slice(0, 16));
  if (!existsSync(directory)) {
    await mkdir(cache, { recursive: true });
    await removeOld(cache);
    const draft = await mkdtemp(join(cache, "draft-"));
    await packInto(draft, files);
    // Another process may have been quicker.
    await rename(draft, directory).catch(() => rm(draft, { recursive: true }));
  }
  return { tarball: join(directory, "keelson.tgz"), git: `git+${pathToFileURL(join(directory, "keelson.git")).href}` };
}

/** A new project that has installed these packages with npm. Disposing of it removes it. */
export async function install(...packages: string[]): Promise<Project> {
  const directory = await mkdtemp(join(tmpdir(), "keelson-project-"));
  const project: Project = {
    directory,
    run: (program, ...args) => runIn(directory, program, ...args),
    [Symbol.asyncDispose]: () => rm(directory, { recursive: true, force: true }),
  };
  try {
    await writeFile(join(directory, "package.json"), JSON.stringify({ private: true, type: "module" }));
    await project.run("npm", "install", ...packages);
    return project;
  } catch (error) {
    await project[Symbol.asyncDispose]();
    throw error;
  }
}

async function packInto(destination: string, files: readonly string[]): Promise<void> {
  const tree = await mkdtemp(join(tmpdir(), "keelson-tree-"));
  try {
    for (const file of files) await cp(join(repository, file), join(tree, file));
    const git = (...args: string[]) =>
      runIn(tree, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", ...args);
    await git("init", "--quiet");
    await git("add", "--all");
    await git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "The working tree");
    await git("clone", "--quiet", "--bare", ".", join(destination, "keelson.git"));

    await symlink(join(repository, "node_modules"), join(tree, "node_modules"));
    const { stdout } = await runIn(tree, "npm", "pack", "--pack-destination", destination);
    await rename(join(destination, stdout.trim().split("\n").at(-1)!), join(destination, "keelson.tgz"));
  } finally {
    await rm(tree, { recursive: true, force: true });
  }
}

async function removeOld(cache: string): Promise<void> {
  for (const entry of await readdir(cache)) {
    const { mtimeMs } = await stat(join(cache, entry)).catch(() => ({ mtimeMs: Infinity }));
    if (Date.now() - mtimeMs > 3_600_000) await rm(join(cache, entry), { recursive: true, force: true });
  }
}
