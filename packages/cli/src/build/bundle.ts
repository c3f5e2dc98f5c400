// Runs esbuild until the plan is whole, and once more for the code.
import { dirname, extname, join, relative } from "node:path";
import { build } from "esbuild";
import type { BuildFailure, BuildOptions, Message, Metafile, OutputFile, Plugin } from "esbuild";
import { lazyBuiltIns } from "./built-ins.ts";
import { codeFile, Modules, originOf, tsconfigRaw } from "./modules.ts";
import { wholeNamespaces } from "./namespaces.ts";
import { orderOf } from "./order.ts";
import { installedPackageOf, isWithin, upFrom } from "./packages.ts";
import type { Plan } from "./plan.ts";
import { withoutUnused } from "./unused.ts";

/** The bundled code. */
export interface Bundle {
  /** The text of each chunk and source map, by its name in `lib/`. */
  readonly chunks: ReadonlyMap<string, string>;
  /** The chunk of each entry, and what kind of module that was. */
  readonly entries: ReadonlyMap<
    string,
    { readonly chunk: string; readonly exports: string[]; readonly isEsm: boolean }
  >;
  /** The chunks that must run, in turn, before that of an entry. */
  readonly steps: ReadonlyMap<string, readonly string[]>;
  /** The folder that `files/` is a sparse copy of. */
  readonly root: string;
}

/** The path of one of the modules that run in the bundle. */
export function runtimeFile(name: string): string {
  return join(import.meta.dirname, "runtime", name + extname(import.meta.filename));
}

/** Completes the plan, and bundles by it. */
export async function bundle(plan: Plan): Promise<Bundle> {
  const modules = new Modules();
  const found: Metafile = { inputs: {}, outputs: {} };
  for (let revision = -1; revision !== plan.revision;) {
    revision = plan.revision;
    try {
      const { metafile } = await run(plan, [adapter(plan, modules)], {});
      Object.assign(found.inputs, metafile.inputs);
      await plan.survey(metafile, modules);
    } catch (error) {
      // What esbuild cannot follow in a dependency, such as an optional import, Node may never come to.
      for (const { location } of (error as Partial<BuildFailure>).errors ?? []) {
        const file = join(plan.project, location?.file ?? "");
        if (originOf(file) === "dependency")
          plan.packages.add(installedPackageOf(file)!.folder, "it cannot be bundled");
      }
      if (revision === plan.revision) throw explained(error);
    }
  }
  const order = await orderOf(plan, found, modules);
  if (plan.problems.size > 0) throw refusal([...plan.problems]);

  const { files, folders, located, workers, packages } = plan;
  const paths = [...files, ...folders, ...located, ...workers, ...packages.folders.keys(), ...packages.links.keys()];
  // The root stays above any node_modules, by whose name Node finds what lies in it.
  const root = upFrom(plan.project).find((folder) => paths.every((path) => isWithin(path, folder)))!;
  const plugins = [
    order.plugin,
    await withoutUnused(plan.project, found),
    lazyBuiltIns(),
    wholeNamespaces(plan.project, order.steps),
    adapter(plan, modules, root),
  ];
  const stepsOf = (entry: string): readonly string[] => order.steps.get(entry) ?? [];
  const steps = [...plan.entries].flatMap(stepsOf).map((step, at) => ({ in: step, out: `step${at}` }));
  const { metafile, outputFiles } = await run(plan, plugins, {
    entryPoints: [...plan.entries, runtimeFile("stack-traces"), ...steps],
    inject: [runtimeFile("location")],
    minify: true,
    keepNames: true,
    // Node prints the whole line of an uncaught error.
    lineLimit: 400,
    sourcemap: "linked",
    sourcesContent: false,
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  }).catch((error: unknown) => Promise.reject(explained(error)));

  const lib = join(plan.project, "lib");
  const entries = Object.entries(metafile.outputs).flatMap(([path, { entryPoint, exports }]) => {
    if (entryPoint === undefined) return [];
    const entry = { chunk: relative("lib", path), exports, isEsm: metafile.inputs[entryPoint]?.format !== "cjs" };
    return [[join(plan.project, entryPoint), entry] as const];
  });
  const chunks = outputFiles.map(({ path, text }) => [
    relative(lib, path),
    path.endsWith(".map") ? rebased(text) : text,
  ]);
  const byPath = new Map(entries);
  const chunkOf = (step: string): string => byPath.get(join(plan.project, step))!.chunk;
  return {
    chunks: new Map(chunks as [string, string][]),
    entries: byPath,
    steps: new Map([...plan.entries].map((entry) => [entry, stepsOf(entry).map(chunkOf)])),
    root,
  };
}

async function run(
  plan: Plan,
  plugins: Plugin[],
  options: BuildOptions,
): Promise<{ metafile: Metafile; outputFiles: OutputFile[] }> {
  return build({
    absWorkingDir: plan.project,
    entryPoints: [...plan.entries],
    entryNames: "[name]-[hash]",
    // Nothing is written there.
    outdir: "lib",
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    target: "node22",
    // Resolve as Node does.
    conditions: ["node-addons", "module-sync"],
    mainFields: ["main"],
    tsconfigRaw,
    logLevel: "silent",
    logOverride: { "empty-glob": "error" },
    plugins,
    ...options,
    write: false,
    metafile: true,
  });
}

/** Points modules at their place in `files/`, and leaves to Node what lies there. Without a `root` it only explores. */
function adapter(plan: Plan, modules: Modules, root?: string): Plugin {
  const inFiles = (path: string): string => relative(root ?? plan.project, path);
  return {
    name: "keelson",
    setup(build) {
      const filter = plan.packages.folders.size > 0 ? /^/ : root ? /\.node$/ : /^$/;
      build.onResolve({ filter }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData === build || kind === "entry-point") return undefined;
        const { path: file } = await build.resolve(path, { kind, resolveDir, importer, pluginData: build });
        if (!plan.packages.holds(file) && !(root && file.endsWith(".node"))) return undefined;
        const copy = `../files/${inFiles(file)}`;
        return { path: kind === "require-call" ? copy : asUrlPath(copy), external: true };
      });
      build.onLoad({ filter: /\.node$/ }, () => ({ contents: "" }));
      build.onLoad({ filter: codeFile, namespace: "file" }, async ({ path }) => {
        // Dependencies are inspected after a pass, when those that are carried whole can be skipped.
        if (dirname(path) === dirname(runtimeFile("")) || (!root && originOf(path) === "dependency")) return undefined;
        // esbuild reports a syntax error better.
        const module = await modules.get(path).catch(() => undefined);
        const location = `keelson$locate(${JSON.stringify(asUrlPath(inFiles(path)))})`;
        return module && { contents: module.rewrite(location, plan.entries.has(path)), loader: "js" };
      });
    },
  };
}

/** A relative path as an `import` or a URL must spell it. */
export function asUrlPath(path: string): string {
  return path.replaceAll(/[%#?\\\t\r\n]/g, encodeURIComponent);
}

/** A source map whose sources are paths from the project, wherever the bundle is put. */
function rebased(text: string): string {
  const map = JSON.parse(text) as { sources: string[] };
  return JSON.stringify({ ...map, sources: map.sources.map((source) => source.replace(/^\.\.\//, "")) });
}

function explained(error: unknown): Error {
  const { errors } = error as Partial<BuildFailure>;
  const describe = ({ location, text }: Message): string => {
    if (location?.lineText.includes("\0")) return `${location.file} is not UTF-8 text. Save it as UTF-8.`;
    const advice = /^Could not resolve "[^.]/.test(text) ? ". Install it, as with npm install." : "";
    return `${location ? `${location.file}:${location.line} ` : ""}${text}${advice}`;
  };
  return errors ? refusal(errors.map(describe)) : (error as Error);
}

function refusal(problems: readonly string[]): Error {
  return new Error(
    `Nothing was written, since the bundle would not work:\n${problems.map((p) => `  ${p}`).join("\n")}`,
  );
}
