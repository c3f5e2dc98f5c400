// Follows a page of the manual as its reader would, so that the samples cannot drift from the product.
//
// - A block whose first line names a file is written to it. A `diff` block edits it.
// - Each command of an `sh` block runs in bash. Variables and the directory carry over.
// - A `text` block right after it holds lines that the last command must print, in that order. Spacing is free, and
//   `…` stands for anything. The command is repeated until it does, and may fail if the lines say "error" or "invalid".
// - `npm run dev` starts src/operator.ts in the harness, which costs far less, and edits then upgrade it.
// - Any other block is the test's to `take`. Disposing of a page fails if a block was left unused.
import { globSync, readFileSync } from "node:fs";
import { chmod, cp, mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { resolveBinaries, sharedControlPlane } from "keelson/controlplane";
import type { Operator } from "keelson/manager";
import { startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { blocksOf } from "../../hack/checks/markdown.ts";
import type { Block } from "../../hack/checks/markdown.ts";
import { commandsOf, matches, patched } from "../../hack/checks/samples.ts";
import { linkedProject } from "../../hack/checks/tutorial-project.ts";
import { freshNamespace, toolFolder, until } from "../../packages/controlplane/test/support.ts";
import { repository, runIn } from "../support/install.ts";

/** Text in place of a command's beginning, or a function in place of the command, which may give its output. */
export type StandIn = string | ((command: string) => Promise<string | void>);

export interface PageOptions {
  /** The reader's cluster. By default it is the shared control plane, with a fresh namespace. */
  readonly kubeconfig?: string;
  /** Names for `hack/tool`, whose programs go on PATH. */
  readonly tools?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Begins in an empty directory, and not in the tutorial's project. */
  readonly empty?: boolean;
  /** For the operator that `npm run dev` starts. */
  readonly harness?: HarnessOptions;
  /** For the commands that cannot run here as they are, by how they begin. */
  readonly instead?: Readonly<Record<string, StandIn>>;
}

export interface Page extends AsyncDisposable {
  /** The reader's current directory. */
  readonly directory: string;
  /** The fresh namespace, which is kubectl's unless the test gave a kubeconfig. */
  readonly namespace: string;
  /** The path of the reader's kubeconfig. */
  readonly kubeconfig: string;
  /** What `npm run dev` started. */
  readonly harness: Harness;
  /** Performs the blocks up to the end of the section with this heading, or else of the page. */
  follow(section?: string): Promise<void>;
  /** Gives the first unused block that holds `text`, for the test to use. */
  take(text: string): string;
  /** Runs a command in the reader's shell, and gives all that it printed. */
  run(command: string): Promise<string>;
  /** The two halves of disposing, for a page that several tests share. */
  expectFollowed(): void;
  close(): Promise<void>;
}

/** Opens a page by its path in the repository. */
export async function openPage(path: string, options: PageOptions = {}): Promise<Page> {
  const unused = new Set(blocksOf(await readFile(join(repository, path), "utf8")));
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "keelson-page-")));
  await chmod(scratch, 0o755);
  let directory = options.empty ? scratch : join(scratch, "greeter");
  if (!options.empty) await linkedProject(directory);

  let { kubeconfig } = options;
  let namespace = "default";
  if (!kubeconfig) {
    const plane = options.harness?.controlPlane ?? (await sharedControlPlane());
    namespace = await freshNamespace(plane);
    kubeconfig = await plane.writeKubeconfig({ namespace });
  }
  const { kubectl } = await resolveBinaries(["kubectl"]);
  const folders = [dirname(kubectl), ...(await Promise.all((options.tools ?? []).map(toolFolder)))];
  const variables = {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: join(scratch, "kube"),
    ...Object.fromEntries(["CACHE", "CONFIG", "DATA"].map((each) => [`HELM_${each}_HOME`, join(scratch, "helm")])),
    PATH: [...folders, process.env.PATH].join(":"),
    ...options.env,
  };
  const [exported, current] = [join(scratch, "variables"), join(scratch, "directory")];
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}\n`);
  await writeFile(exported, exports.join(""));

  async function run(command: string): Promise<string> {
    const save = `export -p >${quoted(exported)}; printf %s "$PWD" >${quoted(current)}`;
    const script = `exec 2>&1 </dev/null; . ${quoted(exported)}; set -aeo pipefail\n${command}\n[ $? = 0 ]; ${save}`;
    const { stdout } = await runIn(directory, "bash", "-c", script);
    directory = await readFile(current, "utf8");
    return stdout;
  }

  let harness: Harness | undefined;
  let loaded = "";
  const sources = () =>
    globSync(join(directory, "src/**/*.ts"))
      .map((file) => readFileSync(file, "utf8"))
      .join("\0");

  /** From a copy, since a module is loaded only once. */
  async function loadOperator(): Promise<Operator> {
    loaded = sources();
    const copy = await mkdtemp(join(directory, ".loaded-"));
    await cp(join(directory, "src"), copy, { recursive: true });
    return (await import(join(copy, "operator.ts"))).default;
  }

  const instead: Record<string, StandIn> = {
    async "npm run dev"(command) {
      const flags = / -- (?:.* )?-- (.*)/.exec(command)?.[1]!.split(" ") ?? [];
      const args = ["--leader-elect", ...flags, ...(options.harness?.args ?? [])];
      harness = await startOperator(await loadOperator(), { namespace, ...options.harness, args });
    },
    ...options.instead,
  };

  async function perform(command: string): Promise<string> {
    const [start = "", standIn = ""] = Object.entries(instead).find(([start]) => command.startsWith(start)) ?? [];
    return typeof standIn === "string" ? run(standIn + command.slice(start.length)) : ((await standIn(command)) ?? "");
  }

  async function runBlock({ code, output }: Block): Promise<void> {
    if (harness && sources() !== loaded) await harness.upgrade(await loadOperator());
    const commands = commandsOf(code);
    const checked = output === undefined ? undefined : commands.pop()!;
    for (const command of commands) await perform(command);
    if (checked === undefined) return;
    const mayFail = /error|invalid/i.test(output!);
    const prints = async () => {
      const printed = await perform(checked).catch((error) => (mayFail ? error.stdout : Promise.reject(error)));
      if (!matches(printed, output!)) throw new Error(`It printed:\n${printed}`);
      return true;
    };
    await until(prints, { timeout: 60_000, interval: 200, what: `${checked} to print:\n${output}` });
  }

  async function writeBlock({ language, code, file }: Block): Promise<void> {
    const target = join(directory, file!);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(target, language === "diff" ? patched(await readFile(target, "utf8"), code) : code);
  }

  function expectFollowed(): void {
    const lines = [...unused].map(({ line }) => line).join(", ");
    if (lines) throw new Error(`Nothing ran the blocks of ${path} at the lines ${lines}`);
  }

  async function close(): Promise<void> {
    await harness?.stop();
    await rm(scratch, { recursive: true });
  }

  let failed = false;
  return {
    get directory() {
      return directory;
    },
    namespace,
    kubeconfig,
    get harness() {
      if (!harness) throw new Error(`${path} has not run npm run dev yet`);
      return harness;
    },
    run,
    take(text) {
      const block = [...unused].find(({ code }) => code.includes(text));
      if (!block) throw new Error(`${path} has no unused block with ${text}`);
      unused.delete(block);
      return block.code;
    },
    async follow(section) {
      const blocks = [...unused];
      const last = blocks.findLastIndex((block) => section === undefined || block.section === section);
      if (last < 0 && section) throw new Error(`${path} has no unused block under the heading ${section}`);
      for (const block of blocks.slice(0, last + 1).filter(({ file, language }) => file ?? language === "sh")) {
        unused.delete(block);
        await (block.file ? writeBlock(block) : runBlock(block)).catch((cause) => {
          failed = true;
          const logs = harness?.logs.slice(-8).map((entry) => JSON.stringify(entry)) ?? [];
          throw new Error([`${path}:${block.line} does not work as it says`, ...logs].join("\n"), { cause });
        });
      }
    },
    expectFollowed,
    close,
    async [Symbol.asyncDispose]() {
      await close();
      if (!failed) expectFollowed();
    },
  };
}
