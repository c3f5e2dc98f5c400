// The layout of a bundle:
//
//   main.js      Starts the operator
//   compile.js   Fills the compile cache, and runs nothing
//   lib/         The bundled code and its source maps
//   files/       What the code reads, and the packages that are carried whole, laid out as they were on disk
//   node_modules/  Only where packages are loaded by name: links to them
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { asUrlPath, runtimeFile } from "./bundle.ts";
import type { Bundle } from "./bundle.ts";
import { codeFile } from "./modules.ts";
import type { Contents, Item } from "./output.ts";
import { isWithin, nearestManifest } from "./packages.ts";
import type { Plan } from "./plan.ts";

/** Everything that goes into the folder `out`, which is a real path. */
export function contentsOf(plan: Plan, { chunks, entries, steps, root }: Bundle, out: string): Contents {
  const contents = new Map<string, Item>();
  const inFiles = (path: string): string => join("files", relative(root, path));
  const specifier = (from: string, chunk: string): string =>
    JSON.stringify(`./${asUrlPath(relative(dirname(from), join("lib", chunk)))}`);
  const traces = entries.get(runtimeFile("stack-traces"))!.chunk;

  /** Its package.json says whether a .js file is an ES module. */
  const addScopeOf = (file: string): void => {
    const manifest = nearestManifest(dirname(file));
    if (manifest && isWithin(manifest, root)) contents.set(inFiles(manifest), { copy: manifest });
  };
  const copy = (path: string, above: readonly string[] = []): void => {
    if (!existsSync(path)) return;
    const real = realpathSync(path);
    if (real === out || above.includes(real)) return;
    const stats = statSync(path);
    if (stats.isFile()) {
      contents.set(inFiles(path), { copy: path });
      if (codeFile.test(path)) addScopeOf(path);
    } else if (stats.isDirectory()) {
      contents.set(inFiles(path), "folder");
      const names = readdirSync(path).filter((name) => name !== "node_modules" && name !== ".git");
      for (const name of names) copy(join(path, name), [...above, real]);
    }
  };
  for (const folder of plan.folders) contents.set(inFiles(folder), "folder");
  for (const file of plan.located) contents.set(inFiles(dirname(file)), "folder");
  for (const path of [...plan.files, ...plan.packages.folders.keys()]) copy(path);
  for (const [path, target] of plan.packages.links)
    contents.set(inFiles(path), { link: relative(dirname(path), target) });

  for (const [name, folder] of plan.plugins) {
    const path = join("node_modules", name);
    contents.set(path, { link: relative(dirname(path), inFiles(folder)) });
  }

  for (const file of plan.workers) {
    const { chunk, exports, isEsm } = entries.get(file)!;
    const [path, code] = [inFiles(file), specifier(inFiles(file), chunk)];
    const lines = isEsm
      ? [
          `import { mapStackTraces } from ${specifier(path, traces)};`,
          ...steps.get(file)!.map((step) => `import ${specifier(path, step)};`),
          `export * from ${code};`,
          ...(exports.includes("default") ? [`export { default } from ${code};`] : []),
          "mapStackTraces();",
        ]
      : [`require(${specifier(path, traces)}).mapStackTraces();`, `module.exports = require(${code}).default;`];
    contents.set(path, { text: `${lines.join("\n")}\n` });
    addScopeOf(file);
  }

  for (const [name, text] of chunks) contents.set(join("lib", name), { text });
  const [main] = plan.entries;
  const start = [
    'import { enableCompileCache } from "node:module";',
    `import { mapStackTraces } from ${specifier("main.js", traces)};`,
    "enableCompileCache();",
    "mapStackTraces();",
    ...steps.get(main!)!.map((step) => `await import(${specifier("main.js", step)});`),
    `await import(${specifier("main.js", entries.get(main!)!.chunk)});`,
  ];
  const imports = [...chunks.keys()].filter((name) => name.endsWith(".js")).map((name) => specifier("lib/a", name));
  const compile = [
    "// Fills the compile cache that NODE_COMPILE_CACHE names. Run it as the user who will run main.js.",
    'import { enableCompileCache } from "node:module";',
    "enableCompileCache();",
    'await import("./lib/all.js").catch((error) => {',
    '  if (!error.message.includes("runNothing")) throw error;',
    "});",
  ];
  const all = [
    "// Node compiles every module before it finds that the last import fails, and so runs none.",
    ...imports.map((each) => `import ${each};`),
    'import { runNothing } from "node:os";',
  ];
  const scripts = {
    "main.js": start,
    "compile.js": compile,
    "lib/all.js": all,
    "package.json": ['{ "type": "module" }'],
  };
  for (const [path, lines] of Object.entries(scripts)) contents.set(path, { text: `${lines.join("\n")}\n` });
  return contents;
}
