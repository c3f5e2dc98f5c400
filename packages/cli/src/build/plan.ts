// Decides what a bundle holds beside its code. Whatever it cannot be sure of is a problem, which fails the build.
import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import type { Metafile } from "esbuild";
import { codeFile, originOf } from "./modules.ts";
import type { Module, Modules } from "./modules.ts";
import {
  installedPackageOf,
  isWithin,
  nearestManifest,
  packageNameOf,
  readManifest,
  upFrom,
  WholePackages,
} from "./packages.ts";
import type { PathUse } from "./paths.ts";
import { nameOf } from "./syntax.ts";

/** Dependencies of keelson that take their own location, but do without it in the way that keelson uses them. */
const harmless = ["undici", "pino", "thread-stream"];

/** What goes into a bundle. All paths are real and absolute. It only grows, as passes of the bundler find more. */
export class Plan {
  readonly project: string;
  /** The main module, and then those that workers and child processes run. */
  readonly entries: Set<string>;
  /** Files and folders that are copied. */
  readonly files: Set<string>;
  /** Folders that the code writes into. They are made, and what they hold is left out. */
  readonly folders = new Set<string>();
  /** The modules that take their own location. */
  readonly located = new Set<string>();
  /** The modules that are run by their path. */
  readonly workers = new Set<string>();
  readonly packages = new WholePackages();
  /** The folders of those among them that may be asked for by name, on behalf of bundled code. */
  readonly plugins = new Map<string, string>();
  readonly problems = new Set<string>();
  readonly warnings = new Set<string>();
  /** The user has named the files that the code reads. */
  readonly #isTold: boolean;
  /** The names of the packages that some module imports. */
  readonly #imported = new Set<string>();
  /** Something other than keelson makes pino loggers, and so may start a transport's worker. */
  #usesPino = false;

  constructor(project: string, main: string, included: readonly string[]) {
    this.project = project;
    this.entries = new Set([main]);
    this.files = new Set(included);
    this.#isTold = included.length > 0;
  }

  /** Changes when the bundler has to run again. */
  get revision(): number {
    return this.entries.size + this.packages.folders.size;
  }

  /** Adds what the modules of one pass need. */
  async survey({ inputs }: Metafile, modules: Modules): Promise<void> {
    const graph = new Map(Object.entries(inputs).map(([path, input]) => [resolve(this.project, path), input.imports]));
    const strings = new Set<string>();
    for (const [file, imports] of graph) {
      const names = imports.map(({ original = "" }) => packageNameOf(original));
      for (const name of names) this.#imported.add(name);
      const name = installedPackageOf(file)?.name ?? "";
      if (originOf(file) !== "keelson" && !["fastify", "pino"].includes(name)) {
        this.#usesPino ||= names.some((each) => ["fastify", "pino", "thread-stream"].includes(each));
      }
    }

    for (const [file, imports] of graph) {
      if (!existsSync(file) || this.packages.holds(file)) continue;
      const isNative = file.endsWith(".node") || imports.some(({ original }) => original === "bindings");
      const module = codeFile.test(file) ? await modules.get(file).catch(() => "unreadable" as const) : undefined;
      if (originOf(file) === "dependency") {
        const { name, folder } = installedPackageOf(file)!;
        if (isNative) this.packages.add(folder, "it has native code");
        else if (harmless.includes(name) && (name === "undici" || !this.#usesPino)) continue;
        else if (module !== "unreadable" && module?.needs[0]?.type === "sloppy")
          this.packages.add(folder, "it would fail in strict mode");
        else if (module === "unreadable" || module?.needs.length)
          this.packages.add(folder, "it finds files as it runs");
      } else if (file.endsWith(".node")) this.files.add(file);
      else if (isNative) this.#refuse(file, "finds native code with bindings. Require the .node file by its path.");
      else if (module === "unreadable") this.#refuse(file, "has syntax that Node cannot run.");
      else if (module) {
        this.#surveyOwn(file, module);
        if (originOf(file) === "project") for (const text of module.strings()) strings.add(packageNameOf(text));
      }
    }

    // A package may import what it does not declare.
    for (const [file, imports] of graph) {
      if (!this.packages.holds(file)) continue;
      for (const { original } of imports) {
        if (original && !/^[.#/]/.test(original)) this.packages.addByName(packageNameOf(original), dirname(file));
      }
    }
    if (this.packages.folders.size > 0) this.#addPlugins(strings);
  }

  /** A package that finds files as it runs may load the project's dependencies by name, as pino does its transports. */
  #addPlugins(strings: ReadonlySet<string>): void {
    const { dependencies, optionalDependencies, devDependencies } = readManifest(nearestManifest(this.project));
    const needed = { ...dependencies, ...optionalDependencies };
    for (const name of Object.keys({ ...needed, ...devDependencies })) {
      if (name === "keelson" || name.startsWith("@types/")) continue;
      if (!strings.has(name) && (!(name in needed) || this.#imported.has(name))) continue;
      const folder = this.packages.addByName(name, this.project, "it may be loaded by name");
      if (folder) this.plugins.set(name, folder);
    }
  }

  #surveyOwn(file: string, module: Module): void {
    const probed = module.needs.flatMap((need) =>
      need.type === "path" && (need.purpose === "probe" || need.purpose === "write") ? [resolve(need.text)] : [],
    );
    for (const need of module.needs) {
      const place = `${file}:${module.lineOf(need.node)}`;
      this.located.add(file);
      if (need.type === "path") this.#addPath(file, place, need, probed);
      else if (need.type === "package") this.#addResolved(file, place, need.specifier);
      else if (need.type === "sloppy")
        this.#refuse(
          place,
          "would fail in strict mode. Declare each variable, write globalThis for the global this, and do without arguments.callee.",
        );
      else {
        this.#refuse(
          place,
          "loads a module whose name is computed. Write out each name, as in " +
            '{ s3: () => import("./s3.ts") }[name], or begin with a folder, as in import(`./stores/${name}.ts`).',
        );
      }
    }
    if (originOf(file) !== "project") return;
    const uses = module.relativePaths();
    const makesFolders = uses.some((use) => calleeOf(use).startsWith("mkdir"));
    for (const use of uses) {
      const path = resolve(this.project, knownPart(use));
      const folder = use.open ? path : dirname(path);
      const needsFolder = use.purpose === "write" && !makesFolders && !calleeOf(use).startsWith("rm");
      if (needsFolder && folder !== this.project && isWithin(folder, this.project) && existsSync(folder)) {
        this.#refuse(
          `${file}:${module.lineOf(use.node)}`,
          `writes into ${this.#shown(folder)} by a relative path, which leads elsewhere in a bundle. Make the folder ` +
            `first with mkdir, or begin with join(import.meta.dirname, ${JSON.stringify(relative(dirname(file), folder))}).`,
        );
      }
      const besideModule = this.#usesPino && use.purpose === "run" && existsSync(resolve(dirname(file), use.text));
      if (!besideModule && (path === this.project || !isWithin(path, this.project) || !existsSync(path))) continue;
      const place = `${file}:${module.lineOf(use.node)}`;
      const better = JSON.stringify(besideModule ? use.text : relative(dirname(file), path));
      const text =
        `names ${JSON.stringify(knownPart(use))} by a relative path, which leads elsewhere in a bundle. ` +
        `To have it bundled, write join(import.meta.dirname, ${better}).`;
      if (use.purpose === "read" || use.purpose === "run") this.#refuse(place, text);
      else if (use.purpose !== "write" && use.text.includes("/")) this.warnings.add(`${this.#shown(place)} ${text}`);
    }
  }

  #addPath(file: string, place: string, use: PathUse, optional: readonly string[]): void {
    const { purpose, open } = use;
    const path = resolve(knownPart(use));
    if (purpose === "write") {
      const folder = upFrom(path).find((each) => existsSync(each) && statSync(each).isDirectory())!;
      if (!isWithin(this.project, folder)) this.folders.add(folder);
      return;
    }
    if (purpose === "compare") {
      if (path === file) this.#refuse(place, "compares its own path, which differs in a bundle. Use import.meta.main.");
      return;
    }
    if (purpose === "run" && open) {
      return this.#refuse(place, 'runs a file whose name is computed. Write new URL("./worker.ts", import.meta.url).');
    }
    // From its own place, code that cannot be followed could reach any file. And a whole project may hold secrets.
    if (isWithin(this.project, path) || (purpose === "unknown" && isWithin(file, path))) {
      if (this.#isTold) return;
      return this.#refuse(
        place,
        "makes a path that the build cannot follow. Name the file or its folder there, as in " +
          'join(import.meta.dirname, "../templates", name), or give --include PATH for each one that it reads.',
      );
    }
    if (!existsSync(path)) {
      if (optional.some((each) => isWithin(path, each))) return;
      return this.#refuse(place, `needs ${this.#shown(path)}, which does not exist. Add it, or correct the path.`);
    }
    const isCode = codeFile.test(path) && statSync(path).isFile();
    if (isCode && purpose === "run") {
      this.entries.add(path);
      this.workers.add(path);
    } else if (isCode && purpose === "unknown" && hasImports(path)) {
      this.#refuse(
        place,
        `passes on the path of ${this.#shown(path)}, and the build cannot tell whether that is run or read. ` +
          "Give it straight to new Worker, fork or readFile.",
      );
    } else this.files.add(path);
  }

  #addResolved(file: string, place: string, specifier: string): void {
    try {
      createRequire(file).resolve(specifier);
      if (this.packages.addByName(packageNameOf(specifier), dirname(file), "the operator asks for its path")) return;
    } catch {
      // Refused below.
    }
    this.#refuse(place, `asks for the path of ${specifier}, which require cannot find. Install it, or import it.`);
  }

  #refuse(place: string, text: string): void {
    this.problems.add(`${this.#shown(place)} ${text}`);
  }

  #shown(path: string): string {
    return relative(this.project, path);
  }
}

/** The file, or else the folder that is known to hold it. */
function knownPart({ text, open }: PathUse): string {
  return open ? join(text.replace(/[^/]*$/, "")) : text;
}

function calleeOf({ node }: PathUse): string {
  return node.type === "CallExpression" ? nameOf(node.callee) : "";
}

function hasImports(file: string): boolean {
  const names = readFileSync(file, "utf8").matchAll(/\b(?:require|import|from)\s*\(?\s*["']([^"']+)/g);
  return [...names].some(([, name]) => !isBuiltin(name!));
}
