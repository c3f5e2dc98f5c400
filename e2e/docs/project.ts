// The project that the tutorial makes, and in which every guide begins.
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { packageIn } from "../../packages/cli/src/scaffold/dependency.ts";
import { create } from "../../packages/cli/src/scaffold/files.ts";
import { projectFiles } from "../../packages/cli/src/scaffold/new-project.ts";
import { keelsonCommand } from "../support/cli.ts";
import { repository } from "../support/install.ts";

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
  await create(directory, tutorialFiles());
  await mkdir(join(directory, "node_modules/.bin"), { recursive: true });
  await symlink(join(repository, "packages/keelson"), join(directory, "node_modules/keelson"));
  await symlink(join(repository, "node_modules/@types"), join(directory, "node_modules/@types"));
  await symlink(keelsonCommand, join(directory, "node_modules/.bin/keelson"));
}
