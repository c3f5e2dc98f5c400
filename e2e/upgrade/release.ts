// The last release, taken from git history.
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Subject } from "../demo/stage.ts";
import { execute } from "../support/cli.ts";
import { repository, runIn } from "../support/install.ts";

const commit = "2157ece";

/** Whether this checkout has the release's commit. A shallow clone or an archive does not. */
export async function hasRelease(): Promise<boolean> {
  return (await execute("git", ["-C", repository, "cat-file", "-e", `${commit}^{commit}`])).code === 0;
}

/** The text of a file of the release. */
export async function readFromRelease(path: string): Promise<string> {
  return (await runIn(repository, "git", "show", `${commit}:${path}`)).stdout;
}

/** The release's README and docs, by the name of each page. */
export async function readReleaseDocs(): Promise<Map<string, string>> {
  const { stdout } = await runIn(repository, "git", "ls-tree", "-r", "--name-only", commit, "README.md", "docs");
  const pages = new Map<string, string>();
  for (const path of stdout.split("\n").filter((each) => each.endsWith(".md"))) {
    pages.set(basename(path, ".md"), await readFromRelease(path));
  }
  return pages;
}

/** The release's site operator and command, on this checkout's dependencies. Disposing of it removes it. */
export async function checkOutRelease(): Promise<Subject & AsyncDisposable> {
  const root = await mkdtemp(join(tmpdir(), "keelson-release-"));
  await runIn(repository, "git", "archive", `--output=${join(root, "release.tar")}`, commit);
  await runIn(root, "tar", "-xf", "release.tar");
  await symlink(join(repository, "node_modules"), join(root, "node_modules"));
  await mkdir(join(root, "examples/node_modules"));
  await symlink(join(root, "packages/keelson"), join(root, "examples/node_modules/keelson"));
  return {
    directory: join(root, "examples/site"),
    keelson: join(root, "hack/lib/bin/keelson"),
    [Symbol.asyncDispose]: () => rm(root, { recursive: true, force: true }),
  };
}
