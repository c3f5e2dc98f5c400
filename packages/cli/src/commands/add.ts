import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defineCommand, suggestion, UsageError } from "../command.ts";
import { operatorFile } from "../project/project.ts";
import { newApi, newController, newRunnable, newWebhook } from "../scaffold/additions.ts";
import { checkFree, create } from "../scaffold/files.ts";
import { newVersion } from "../scaffold/new-version.ts";
import { checkUtf8, Sources } from "../scaffold/sources.ts";
import { instructions, usesName, wire } from "../scaffold/wiring.ts";

/** The flags that each part takes, beside `--dir`. */
const parts = {
  api: ["group", "version", "cluster-scoped"],
  version: [],
  controller: ["name"],
  webhook: [],
  runnable: [],
};

/** `keelson add`. */
export const command = defineCommand({
  usage:
    "api|controller|webhook KIND [FLAG…]\n       keelson add version KIND VERSION\n       keelson add runnable NAME",
  description:
    "Writes a new file and its test, and wires it into src/operator.ts.\n\n" +
    "  api         A kind, with a sample object\n" +
    "  version     Another version of a kind, served and not yet stored, with its conversion\n" +
    "  controller  A controller for one of the project's kinds, or a built-in one\n" +
    "  webhook     A mutating and a validating webhook for such a kind\n" +
    "  runnable    A task that runs beside the controllers",
  maxOperands: 3,
  flags: {
    group: { value: "GROUP", help: "api: its API group (default: that of the project's kinds)" },
    version: { value: "VERSION", help: "api: its version (default: v1alpha1)" },
    "cluster-scoped": { help: "api: its objects have no namespace" },
    name: { value: "NAME", help: "controller: its name (default: the kind's)" },
    dir: { value: "DIR", help: "The project (default: the current directory)" },
  },
  examples: [
    "keelson add api Backup",
    "keelson add version Backup v1",
    "keelson add controller Backup",
    "keelson add webhook Pod",
    "keelson add runnable janitor",
  ],
  async run({ flags: { dir: directory = ".", ...flags }, operands: [what = "", name, version] }) {
    if (!Object.hasOwn(parts, what)) {
      throw new UsageError(
        `Say what to add: api, version, controller, webhook or runnable.${suggestion(what, Object.keys(parts))}`,
      );
    }
    const part = what as keyof typeof parts;
    if (!name)
      throw new UsageError(`Give a name, such as: keelson add ${part} ${part === "runnable" ? "janitor" : "Backup"}`);
    if (part === "version" && !version)
      throw new UsageError(`Give the new version, such as: keelson add version ${name} v2`);
    if (part !== "version" && version) throw new UsageError(`${JSON.stringify(version)} is one argument too many.`);
    const stray = Object.keys(flags).find((flag) => !(parts[part] as string[]).includes(flag));
    if (stray) throw new UsageError(`--${stray} is not a flag of keelson add ${part}.`);

    const path = operatorFile(directory);
    const operator = await readFile(path, "utf8");
    const sources = new Sources(directory);
    const {
      files,
      identifier,
      wiring,
      byHand,
      edited = {},
      notes = [],
    } = {
      api: () => newApi(sources, name, { ...flags, clusterScoped: flags["cluster-scoped"] }),
      version: () => newVersion(sources, name, version!, operator),
      controller: () => newController(sources, name, flags.name),
      webhook: () => newWebhook(sources, name, operator),
      runnable: () => newRunnable(sources, name),
    }[part]();
    checkFree(directory, Object.keys(files), "Choose another name.");
    for (const file of ["src/operator.ts", ...Object.keys(edited)]) checkUtf8(join(directory, file));
    if (usesName(operator, identifier))
      throw new Error(`${path} uses the name ${identifier} already. Choose another name.`);

    // A kind may be defined in src/operator.ts itself.
    const wired = byHand ? undefined : wire(edited["src/operator.ts"] ?? operator, wiring);
    await create(directory, files);
    for (const file of Object.keys(files)) console.error(`Made ${join(directory, file)}`);
    for (const [file, text] of Object.entries(edited)) {
      await writeFile(join(directory, file), text);
      console.error(`Changed ${join(directory, file)}`);
    }
    if (wired === undefined) {
      throw new Error(
        `${path} is unchanged, since there is no sure place for this in it. Add:\n${instructions(wiring)}`,
      );
    }
    await writeFile(path, wired);
    console.error(`Wired it into ${path}`);
    for (const note of notes) console.error(note);
  },
});
