import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { defineCommand, shellWord, suggestion, UsageError } from "../command.ts";
import { dependencyOn, ownRoot, packageIn } from "../scaffold/dependency.ts";
import { checkFree, create } from "../scaffold/files.ts";
import { checkKind, checkName } from "../scaffold/names.ts";
import type { KindNames } from "../scaffold/names.ts";
import { projectFiles } from "../scaffold/new-project.ts";

/** Leaves room, within a name's 63 characters, for endings such as `-webhook` and a shard's. */
const longestName = 48;

/** `keelson init`. */
export const command = defineCommand({
  usage: "DIR [FLAG…]",
  description:
    "Makes an operator project: one kind, its controller, a sample, tests, a Dockerfile and a CI workflow.\n" +
    "It never replaces a file. On a terminal it asks for the kind and the group, unless they are given.",
  maxOperands: 1,
  flags: {
    name: { value: "NAME", help: "The operator's name (default: the directory's)" },
    kind: { value: "KIND", help: "Its first kind (default: Widget)" },
    group: { value: "GROUP", help: "That kind's API group (default: NAME.example.com)" },
    version: { value: "VERSION", help: "That kind's version (default: v1alpha1)" },
    "cluster-scoped": { help: "That kind's objects have no namespace" },
    "package-manager": { value: "NAME", help: "npm or pnpm (default: the one that runs or installed keelson)" },
    "no-install": { help: "Do not install the dependencies" },
    yes: { short: "y", help: "Take the defaults without asking" },
  },
  examples: ["keelson init my-operator", "keelson init backups --kind Backup --group storage.example.com"],
  async run({ flags, operands: [directory] }) {
    if (!directory) throw new UsageError("Name a directory for the project, such as: keelson init my-operator");
    const name = flags.name ?? basename(resolve(directory));
    checkName("an operator", name, longestName, "--name ");
    const root = ownRoot();
    const pnpmVersion = /^pnpm\/(\d+)/.exec(process.env.npm_config_user_agent ?? "")?.[1];
    const manager = flags["package-manager"] ?? (pnpmVersion || root.includes("/.pnpm/") ? "pnpm" : "npm");
    if (manager !== "npm" && manager !== "pnpm") {
      throw new UsageError(`--package-manager takes npm or pnpm.${suggestion(manager, ["npm", "pnpm"])}`);
    }
    let kind = {
      Kind: flags.kind ?? "Widget",
      group: flags.group ?? `${name}.example.com`,
      version: flags.version ?? "v1alpha1",
    };
    checkKind(kind);
    if (process.stdin.isTTY && process.stderr.isTTY && !flags.yes) {
      if (!flags.kind) kind = await askFor(kind, "Kind", "The first kind");
      if (!flags.group) kind = await askFor(kind, "group", "Its API group");
    }

    const dependency = dependencyOn(root);
    const { vendored } = dependency;
    const files = projectFiles({
      ...kind,
      name,
      clusterScoped: flags["cluster-scoped"],
      manager,
      pnpmVersion: pnpmVersion ?? "latest",
      dependency,
      keelson: packageIn(root),
    });
    const paths = [...Object.keys(files), ...(vendored ? [vendored.path] : [])];
    checkFree(directory, paths, "Choose another directory.");
    await create(directory, { ...files, ...(vendored && { [vendored.path]: await vendored.read() }) });
    console.error(
      `Made ${name} in ${directory}:\n${paths
        .toSorted()
        .map((path) => `  ${path}\n`)
        .join("")}`,
    );

    if (!flags["no-install"]) await installWith(manager, directory);
    const steps = [
      `cd ${shellWord(directory)}`,
      ...(flags["no-install"] ? [`${manager} install`] : []),
      `${manager} run dev`,
    ];
    console.error(`\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}`);
  },
});

async function askFor(kind: KindNames, field: keyof KindNames, question: string): Promise<KindNames> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    for (;;) {
      const answer = (await terminal.question(`${question} (${kind[field]}): `)).trim();
      const chosen = { ...kind, [field]: answer || kind[field] };
      try {
        checkKind(chosen);
        return chosen;
      } catch (error) {
        console.error((error as Error).message);
      }
    }
  } finally {
    terminal.close();
  }
}

async function installWith(manager: string, directory: string): Promise<void> {
  const args = manager === "npm" ? ["install", "--no-audit", "--no-fund"] : ["install"];
  const child = spawn(manager, args, { cwd: directory, stdio: ["ignore", 2, 2] });
  const [code] = (await once(child, "exit").catch((error: Error) => [error.message])) as unknown[];
  if (code !== 0)
    throw new Error(
      `The project is written, but ${manager} install failed (${String(code)}). Run it again in ${directory}.`,
    );
}
