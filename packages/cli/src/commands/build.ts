import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { bundle } from "../build/bundle.ts";
import { contentsOf } from "../build/contents.ts";
import { examine, write } from "../build/output.ts";
import { installedPackageOf, nearestManifest } from "../build/packages.ts";
import { Plan } from "../build/plan.ts";
import { defineCommand, shellWord, UsageError } from "../command.ts";

/** `keelson build`. */
export const command = defineCommand({
  usage: "[DIR] --out OUT [FLAG…]",
  description:
    "Bundles the operator in DIR/src/main.ts, so that node OUT/main.js runs it with nothing else installed.\n" +
    "The files, workers and native modules that it uses go along. DIR may also be the file to start from.",
  maxOperands: 1,
  flags: {
    out: { value: "OUT", short: "o", help: "A folder that is new, empty or holds an earlier bundle" },
    include: { value: "PATH", repeats: true, help: "A file or folder that the code reads by a path that it computes" },
  },
  examples: ["keelson build --out dist && node dist/main.js", "keelson build --out dist --include templates"],
  async run({ flags: { out, include = [] }, operands: [source = "."] }) {
    if (out === undefined) throw new UsageError("Say where to put the bundle, such as: keelson build --out dist");
    const isFile = existsSync(source) && statSync(source).isFile();
    const main = isFile ? source : join(source, "src", "main.ts");
    if (!existsSync(main)) {
      throw new Error(`There is no ${main}. Run this in an operator's directory, or name the file to start from.`);
    }
    const project = realpathSync(isFile ? dirname(nearestManifest(resolve(dirname(main))) ?? main) : source);
    const included = include.map((path) => {
      if (!existsSync(path)) throw new UsageError(`--include names ${path}, which does not exist.`);
      return resolve(project, relative(isFile ? project : source, path));
    });
    examine(out);

    const plan = new Plan(project, realpathSync(main), included);
    const contents = contentsOf(plan, await bundle(plan), existsSync(out) ? realpathSync(out) : resolve(out));
    write(out, contents);

    for (const warning of plan.warnings) console.error(`Warning: ${warning}`);
    for (const path of plan.files) console.error(`Copied ${relative(project, path) || "."}`);
    for (const [folder, reason] of plan.packages.folders) {
      const name = installedPackageOf(folder)?.name ?? relative(project, folder);
      if (reason) console.error(`Copied the package ${name} and its dependencies, since ${reason}`);
    }
    if ([...contents.keys()].some((path) => path.endsWith(".node"))) {
      console.error(
        `Its native code is for ${process.platform} on ${process.arch}: build where it will run, as in the image.`,
      );
    }
    const sizes = [...contents].map(([path, item]) =>
      item === "folder" || "link" in item || path.endsWith(".map") ? 0 : statSync(join(out, path)).size,
    );
    const megabytes = (sizes.reduce((sum, size) => sum + size) / 1e6).toFixed(1);
    console.error(
      `${out} holds ${megabytes} MB, and source maps. Run it with: node ${shellWord(join(out, "main.js"))}`,
    );
  },
});
