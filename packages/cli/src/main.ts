// The entry point. A command's module is loaded only when it is chosen, so that each starts quickly.
//
// A command fails by throwing. The user sees the message alone, or the whole error under `KEELSON_DEBUG`.
import { readFile } from "node:fs/promises";
import { columns, helpOf, parse, suggestion, UsageError } from "./command.ts";
import type { Command } from "./command.ts";

const commands: Record<string, { summary: string; load(): Promise<{ command: Command }> }> = {
  init: { summary: "Make a new operator project", load: () => import("./commands/init.ts") },
  add: {
    summary: "Add a kind, version, controller, webhook or runnable to it",
    load: () => import("./commands/add.ts"),
  },
  dev: {
    summary: "Run the operator on a local control plane, reloading on each save",
    load: () => import("./commands/dev.ts"),
  },
  manifests: {
    summary: "Print or write the YAML that installs the operator",
    load: () => import("./commands/manifests.ts"),
  },
  build: { summary: "Bundle the operator, to run without node_modules", load: () => import("./commands/build.ts") },
  compat: {
    summary: "Check that the CRDs can replace those of the last release",
    load: () => import("./commands/compat.ts"),
  },
  docs: { summary: "Print a Markdown reference of the operator's kinds", load: () => import("./commands/docs.ts") },
  deploy: {
    summary: "Install or upgrade it in a cluster, in the safe order",
    load: () => import("./commands/deploy.ts"),
  },
  uninstall: {
    summary: "Remove it from a cluster, and keep users' objects",
    load: () => import("./commands/uninstall.ts"),
  },
  migrate: {
    summary: "Mend owner references before a version is retired",
    load: () => import("./commands/migrate.ts"),
  },
  import: { summary: "Turn CRDs into typed kinds", load: () => import("./commands/import.ts") },
  explain: { summary: "Ask a running operator what it did, and why", load: () => import("./commands/explain.ts") },
  profile: { summary: "Take a CPU or allocation profile of it", load: () => import("./commands/profile.ts") },
};

function overview(): string {
  return [
    "Usage: keelson COMMAND [FLAG…]",
    "Writes, runs and ships Kubernetes operators in TypeScript.",
    `Commands:\n${columns(Object.entries(commands).map(([name, { summary }]) => [name, summary]))}`,
    "Example:\n  keelson init my-operator && cd my-operator && npm run dev",
    "keelson COMMAND --help describes a command, and keelson --version prints the version.\n",
  ].join("\n\n");
}

/** Runs the `keelson` command and gives its exit code: 1 for a failure, 2 for a command line that it cannot follow. */
export async function main(argv: string[]): Promise<number> {
  const [name, ...args] = argv[0] === "help" ? [...argv.slice(1), "--help"] : argv;
  const entry = name !== undefined && Object.hasOwn(commands, name) ? commands[name] : undefined;
  const called = entry ? `keelson ${name}` : "keelson";
  // Whoever reads the output may stop early, as `head` does.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
  try {
    if (name === undefined) {
      process.stderr.write(overview());
      return 2;
    }
    if (name === "--help" || name === "-h") process.stdout.write(overview());
    else if (name === "--version" || name === "version") console.log(await version());
    else if (!entry) {
      const known = [...Object.keys(commands), "--help", "--version"];
      throw new UsageError(`${JSON.stringify(name)} is not a command.${suggestion(name, known)}`);
    } else {
      const { command } = await entry.load();
      const input = parse(command, args);
      if (input === "help") process.stdout.write(helpOf(called, command));
      else await command.run(input);
    }
    return 0;
  } catch (error) {
    console.error(
      process.env.KEELSON_DEBUG ? error : `${called}: ${error instanceof Error ? error.message : String(error)}`,
    );
    if (!(error instanceof UsageError)) return 1;
    console.error(`See ${called} --help.`);
    return 2;
  }
}

async function version(): Promise<string> {
  const text = await readFile(new URL("../../../package.json", import.meta.url), "utf8");
  return (JSON.parse(text) as { version: string }).version;
}
