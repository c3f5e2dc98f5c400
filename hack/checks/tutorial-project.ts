// The project that the tutorial makes, and in which every guide begins.
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { packageIn } from "../../packages/cli/src/scaffold/dependency.ts";
import { create } from "../../packages/cli/src/scaffold/files.ts";
import { projectFiles } from "../../packages/cli/src/scaffold/new-project.ts";

const repository = join(import.meta.dirname, "../..");

/** What `keelson init greeter --kind Greeting --group demo.example.com` writes. */
export function tutorialFiles(): Record<string, string> {
  return projectFiles({
    name: "greeter",
    Kind: "Greeting",
    group: "demo.example.com",
    version: "v1alpha1",
    manager: "npm",
    pnpmVersion: "latest",
    dependency: { specifier: "*" },
    keelson: packageIn(repository),
  }) as Record<string, string>;
}

/** Writes that project, with links to this checkout in place of an install. */
export async function linkedProject(directory: string): Promise<void> {
  // The links lead to keelson's sources, which need its own compiler options.
  const tsconfig = { extends: join(repository, "tsconfig.json"), include: ["src", "test"] };
  await create(directory, { ...tutorialFiles(), "tsconfig.json": JSON.stringify(tsconfig) });
  await mkdir(join(directory, "node_modules/.bin"), { recursive: true });
  await symlink(join(repository, "packages/keelson"), join(directory, "node_modules/keelson"));
  await symlink(join(repository, "node_modules/@types"), join(directory, "node_modules/@types"));
  await symlink(join(repository, "hack/lib/bin/keelson"), join(directory, "node_modules/.bin/keelson"));
}
