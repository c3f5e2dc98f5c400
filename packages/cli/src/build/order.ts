// Keeps an import for the effect, such as `import "dotenv/config"`, in its place. esbuild runs shared chunks and whole
// packages before the module that imports them, wherever the import stands. So all that Node would run up to the last
// such import is cut into steps, each a chunk of its own, and whatever loads a module loads its steps first.
import { dirname, relative, resolve } from "node:path";
import type { Metafile, Plugin } from "esbuild";
import type { StaticImport } from "./inspect.ts";
import { codeFile, originOf } from "./modules.ts";
import type { Modules } from "./modules.ts";
import type { Plan } from "./plan.ts";

/** The steps of a bundle. */
export interface Order {
  /** What to import, in turn, before a module that is an entry or is loaded with `import()`. */
  readonly steps: ReadonlyMap<string, readonly string[]>;
  /** Gives the steps' code. */
  readonly plugin: Plugin;
}

interface Step extends StaticImport {
  readonly importer: string;
}

/** Finds the steps among the modules that an earlier pass found. What cannot be kept in order is a problem of the plan. */
export async function orderOf(plan: Plan, { inputs }: Metafile, modules: Modules): Promise<Order> {
  const graph = new Map(Object.entries(inputs).map(([path, { imports }]) => [resolve(plan.project, path), imports]));
  const isOwn = (file: string): boolean => graph.has(file) && codeFile.test(file) && originOf(file) === "project";

  async function stepsOf(root: string): Promise<Step[]> {
    const steps: Step[] = [];
    const [seen, settled, open] = [new Set([root]), new Set<string>(), new Set<string>()];
    /** What the modules that have run import. While one of those is open, to load them alone would run it too early. */
    const needed = new Set<string>();
    async function visit(importer: string): Promise<void> {
      const module = await modules.get(importer);
      const targets: string[] = [];
      open.add(importer);
      for (const each of module?.imports() ?? []) {
        const found = graph.get(importer)!.find(({ original, external }) => !external && original === each.specifier);
        const target = found ? resolve(plan.project, found.path) : each.specifier;
        targets.push(target);
        if (open.has(target) || (each.isBare ? settled : seen).has(target)) continue;
        const [start, isNew] = [steps.length, !seen.has(target)];
        seen.add(target);
        if (isNew && isOwn(target)) await visit(target);
        // The step for a module runs its imports too.
        steps.length = Math.max(start, steps.findLastIndex(({ isBare }) => isBare) + 1);
        if (each.isBare) settled.add(target);
        const pending = [...open].find((file) => needed.has(file));
        if (pending === undefined) steps.push({ ...each, importer });
        else if (each.isBare) {
          plan.problems.add(
            `${relative(plan.project, importer)}:${module!.lineOf(each.node)} imports ${JSON.stringify(each.specifier)} ` +
              `for its effect within a cycle of imports, whose order a bundle cannot keep. Move what other modules ` +
              `import from ${relative(plan.project, pending)} to a file of its own.`,
          );
        }
      }
      open.delete(importer);
      for (const target of targets) needed.add(target);
    }
    await visit(root);
    return steps.slice(0, steps.findLastIndex(({ isBare }) => isBare) + 1);
  }

  const loadedLate = [...graph.values()]
    .flat()
    .filter(({ kind, external }) => kind === "dynamic-import" && !external)
    .map(({ path }) => resolve(plan.project, path));
  const namespace = "keelson-step";
  const all: Step[] = [];
  const steps = new Map<string, string[]>();
  for (const root of new Set([...plan.entries, ...loadedLate].filter(isOwn))) {
    const names = (await stepsOf(root)).map((step) => `${namespace}:${all.push(step) - 1}`);
    steps.set(root, names);
  }

  const plugin: Plugin = {
    name: "order",
    setup(build) {
      build.onResolve({ filter: /^keelson-step:/ }, ({ path }) => ({ namespace, path: path.split(":")[1]! }));
      build.onLoad({ filter: /^/, namespace }, ({ path }) => {
        const { specifier, isBare, importer } = all[Number(path)]!;
        // The export keeps a module whose package claims to have no side effects.
        const contents = `${isBare ? "export * as all from" : "import"} ${JSON.stringify(specifier)};`;
        return { contents, resolveDir: dirname(importer) };
      });
    },
  };
  return { steps, plugin };
}
